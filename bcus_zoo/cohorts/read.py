"""`read_cohort`: from paths to a `Cohort`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.cropping import cropped
from bcus_zoo.cohorts.headers import with_headers
from bcus_zoo.cohorts.layouts.listing import OTHER_TABLE_SUFFIXES, TABLE_SUFFIXES, absolute
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.cohorts.layouts.recognise import part_in_name, read_folder, read_table_file
from bcus_zoo.cohorts.layouts.single_files import paired_by_options, read_single_file
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.cohorts.patients import with_patients
from bcus_zoo.errors import InputError, listing

Source = str | os.PathLike[str] | Case | Iterable["Source"]


@dataclass
class _Found:
    """One source's cases. Only a folder or table has a `root` that their names start from."""

    cases: list[Case] = field(default_factory=list)
    root: Path | None = None


def read_cohort(*sources: Source, labelled: bool = True, strict: bool = True, **options: Any) -> Cohort:
    """Read one or more sources into one cohort. Only the images' headers are read here, not their pixels.

    Args:
        sources: Folders, CSV or XLSX tables, COCO files, image files, cohorts or cases.
        labelled: Whether every image needs a label. Without, a loop gives a case for every frame.
        strict: Whether faults raise an `InputError` that lists them. Without, they become the cohort's
            `problems`, and it holds whatever could be read.
        options: See `ReadOptions`.

    Example:
        >>> read_cohort("scans/labels.csv", labels={"0": "benign", "1": "malignant"})  # doctest: +SKIP
        Cohort(412 images, {'benign': 260, 'malignant': 152})
    """
    reading = Reading(_checked_options(options), labelled)
    found = [_read_source(source, reading) for source in _flattened(sources, reading)]
    cases = _once_each(with_headers(_combined(found), reading), reading)
    used = {file for case in cases for file in (case.image, case.elastogram) if isinstance(file, Path)}
    for path, name in reading.unlisted.items():
        if path not in used:
            reading.note(
                name, "not in the table", f"{path} is not in the table. Add a row to use it.", excluded=True
            )
    cases = with_patients(cases, reading)
    if not cases and not reading.faults:
        causes = listing([problem.message for problem in reading.problems if problem.excluded], 5)
        where = ", ".join(str(source.root) for source in found if source.root) or "what was given"
        reading.fault(
            "", "no images", f"There is no usable image in {where}. Give the scans' folder.\n{causes}".strip()
        )
    if strict:
        reading.raise_faults()

    given = sources[0] if len(sources) == 1 and isinstance(sources[0], Cohort) else None
    # Groups, and what is remembered about each case, stay valid for a cohort that has not changed.
    unchanged = given is not None and given.cases == tuple(cases)
    cohort = given if given and unchanged else Cohort(cases, dict.fromkeys(reading.problems))
    return cropped(cohort, reading.options)


def _checked_options(options: dict[str, Any]) -> ReadOptions:
    names = [option.name for option in fields(ReadOptions)]
    if unknown := sorted(set(options) - set(names)):
        raise InputError(f"{unknown[0]} is not a reading option. They are {', '.join(names)}.")
    return ReadOptions(**{name: value for name, value in options.items() if value is not None})


def _flattened(sources: Iterable[Source], reading: Reading) -> Iterator[Path | Case]:
    for source in sources:
        if isinstance(source, Cohort):
            reading.problems += source.problems
        if isinstance(source, Case):
            yield source
        elif isinstance(source, str | os.PathLike):
            yield Path(source).expanduser()
        elif isinstance(source, Iterable) and not hasattr(source, "shape"):
            yield from _flattened(source, reading)
        else:
            raise InputError(
                f"A {type(source).__name__} is not a source. Give a path, or Case objects, which also take arrays."
            )


def _read_source(source: Path | Case, reading: Reading) -> _Found:
    if isinstance(source, Case):
        if source.label is None and reading.labelled:
            name = source.name or str(source.image if isinstance(source.image, Path) else "An array")
            reading.unlabelled(name, f"{name} has no label. Give each case one, or leave it out.")
            return _Found()
        return _Found([source])
    path = absolute(source)
    with reading.catching("", "unreadable source"):
        if not path.exists():
            raise InputError(f"{source} does not exist. Check the path.")
        if path.is_dir():
            return _Found(_with_b_mode(read_folder(path, reading), reading), path)
        if path.suffix.lower() in (*TABLE_SUFFIXES, *OTHER_TABLE_SUFFIXES, ".txt"):
            return _Found(_with_b_mode(read_table_file(path, reading), reading), path)
        if path.suffix.lower() in (".json", ".yaml", ".yml", ".xml"):
            raise InputError(
                f"{source} is not an image or a table. Give the folder that holds the images; "
                "if the annotations lie elsewhere, add --annotations."
            )
        return _Found(paired_by_options(read_single_file(source, reading), reading))
    return _Found()


def _with_b_mode(cases: list[Case], reading: Reading) -> list[Case]:
    if reading.options.lone_elastograms:
        return cases
    for case in cases:
        if not case.has_image:
            message = (
                f"{case.image} is an elastogram with no B-mode image. Only a two-modality model can use it."
            )
            reading.note(case.name, "elastogram without an image", message, excluded=True)
    return [case for case in cases if case.has_image]


def _combined(found: list[_Found]) -> list[Case]:
    """Sources named train and test are those parts. If names clash, each gains its source's folder."""
    rooted = [(source, source.root) for source in found if source.root]
    if len(rooted) > 1 and all(part_in_name(root) for _, root in rooted):
        if len({part_in_name(root) for _, root in rooted}) > 1:
            for source, root in rooted:
                source.cases = [replace(case, part=case.part or part_in_name(root)) for case in source.cases]
    files: dict[str, Any] = {}
    if any(
        files.setdefault(case.name, case.image) != case.image for source, _ in rooted for case in source.cases
    ):
        folders = [root if root.is_dir() else root.parent for _, root in rooted]
        for (source, _), prefix in zip(rooted, _distinct_endings(folders), strict=True):
            source.cases = [replace(case, name=f"{prefix}/{case.name}") for case in source.cases]
    return [case for source in found for case in source.cases]


def _distinct_endings(folders: list[Path]) -> list[str]:
    length = 1
    while len({folder.parts[-length:] for folder in folders}) < len(set(folders)):
        length += 1
    return ["/".join(folder.parts[-length:]) for folder in folders]


def _once_each(cases: list[Case], reading: Reading) -> list[Case]:
    """Sources that overlap would count an image twice."""
    kept: dict[object, Case] = {}
    for position, case in enumerate(cases):
        key = (case.image, case.frame, case.crop) if isinstance(case.image, Path) else position
        first = kept.get(key)
        if first is None or not reading.labelled:
            kept[position if first else key] = case
        elif (first.label, first.part) != (case.label, case.part):
            message = f"{case.image} is given twice, with another label or split. Keep one of them."
            reading.fault(case.name, "listed twice", message)
        else:
            reading.note(case.name, "listed twice", f"{case.image} is given twice. It counts once.")
    return list(kept.values())
