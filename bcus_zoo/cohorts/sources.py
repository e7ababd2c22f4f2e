"""Reads each source, and joins their cases."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.layouts.listing import OTHER_TABLE_SUFFIXES, TABLE_SUFFIXES, absolute, is_system_file
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.cohorts.layouts.recognise import part_in_name, read_folder, read_table_file
from bcus_zoo.cohorts.layouts.single_files import read_single_files
from bcus_zoo.errors import InputError
from bcus_zoo.io.formats import file_format

Source = str | os.PathLike[str] | Case | Iterable["Source"]
_TABLES = (*TABLE_SUFFIXES, *OTHER_TABLE_SUFFIXES, ".txt")
_NOT_IMAGES = (*_TABLES, ".json", ".xml", ".yaml", ".yml")


@dataclass
class _Found:
    """One source's cases. Only a folder or table has a `root` that their names start from."""

    cases: list[Case]
    root: Path | None = None


def read_sources(sources: Iterable[Source], reading: Reading) -> list[Case]:
    found: list[_Found] = []
    for are_files, run in groupby(_without_clutter(list(_flattened(sources, reading))), _is_single_file):
        if are_files:
            found.append(_Found(read_single_files([file for file in run if isinstance(file, Path)], reading)))
        else:
            found += [_read_source(source, reading) for source in run]
    rooted = [(source, source.root) for source in found if source.root]
    for option in ("masks", "elastograms", "annotations"):
        if len(rooted) > 1 and getattr(reading.options, option):
            raise InputError(
                f"--{option} goes with one folder or table. Give one that covers all the images."
            )
    _mark_parts(rooted)
    _keep_names_apart(rooted)
    return [case for source in found for case in source.cases]


def once_each(cases: list[Case], reading: Reading) -> list[Case]:
    """Sources that overlap would count an image twice."""
    kept: dict[object, Case] = {}
    for position, case in enumerate(cases):
        key = (case.image, case.frame, case.crop) if isinstance(case.image, Path) else position
        first = kept.get(key)
        if first is None:
            kept[key] = case
        elif (first.label, first.part) != (case.label, case.part):
            message = f"{case.image} is given twice, with another label or split. Keep one of them."
            reading.fault(case.name, "listed twice", message)
        else:
            kept[key] = replace(first, patient=first.patient or case.patient)
            reading.note(case.name, "listed twice", f"{case.image} is given twice. It counts once.")
    return list(kept.values())


def _flattened(sources: Iterable[Source], reading: Reading) -> Iterator[Path | Case]:
    for source in sources:
        if isinstance(source, Cohort):
            reading.problems += source.problems
        if isinstance(source, Case):
            yield source
        elif isinstance(source, str | os.PathLike):
            if not os.fspath(source):  # an unset shell variable, which Path would take for "."
                raise InputError("The path to the data is empty. Give a folder, a table or an image.")
            yield Path(source).expanduser()
        elif isinstance(source, Iterable) and not hasattr(source, "shape"):
            yield from _flattened(source, reading)
        else:
            raise InputError(
                f"{type(source).__name__} is not a source. Give a path, or a Case, which takes arrays."
            )


def _without_clutter(sources: list[Path | Case]) -> list[Path | Case]:
    """`scans/*` names `Thumbs.db` and `DICOMDIR` too. A `DICOMDIR` given alone means its folder."""
    folders = Counter(source.parent for source in sources if isinstance(source, Path))
    kept: list[Path | Case] = []
    for source in sources:
        if not (isinstance(source, Path) and is_system_file(source.name) and source.is_file()):
            kept.append(source)
        elif folders[source.parent] == 1:
            kept.append(source.parent if source.name.lower() == "dicomdir" else source)
        elif source.name.startswith(".") and not source.name.startswith("._") and file_format(source):
            kept.append(source)
    return kept


def _is_single_file(source: Path | Case) -> bool:
    return isinstance(source, Path) and source.is_file() and source.suffix.lower() not in _NOT_IMAGES


def _read_source(source: Path | Case, reading: Reading) -> _Found:
    if isinstance(source, Case):
        if source.label is None and reading.labelled:
            name = source.name or str(source.image if isinstance(source.image, Path) else "An array")
            reading.unlabelled(name, f"{name} has no label. Give each case one, or leave it out.")
            return _Found([])
        return _Found([source])
    path = absolute(source)
    with reading.catching("", "unreadable source"):
        if path.is_dir():
            return _Found(_with_b_mode(read_folder(path, reading), reading), path)
        if not path.is_file():
            raise InputError(f"{source} does not exist. Check the path.")
        if path.suffix.lower() in _TABLES:
            return _Found(_with_b_mode(read_table_file(path, reading), reading), path)
        raise InputError(
            f"{source} is not an image or a table. Give the folder that holds the images; "
            "if the annotations lie elsewhere, add --annotations."
        )
    return _Found([])


def _with_b_mode(cases: list[Case], reading: Reading) -> list[Case]:
    if reading.options.lone_elastograms:
        return cases
    for case in cases:
        if not case.has_image:
            message = f"{case.image} is an elastogram with no B-mode image, which only dual-modal can use."
            reading.note(case.name, "elastogram without an image", message, excluded=True)
    return [case for case in cases if case.has_image]


def _mark_parts(rooted: list[tuple[_Found, Path]]) -> None:
    """Sources named like `train`, `test.csv` or `val/benign` are those parts, if there are several."""
    if len({root.anchor for _, root in rooted}) == 1:
        shared = Path(os.path.commonpath([root for _, root in rooted]))
        parts = [part_in_name(root, shared) for _, root in rooted]
    else:
        parts = [part_in_name(root, root.parent) for _, root in rooted]
    if len(set(parts) - {None}) > 1:
        for (source, _), part in zip(rooted, parts, strict=True):
            source.cases = [replace(case, part=case.part or part) for case in source.cases]


def _keep_names_apart(rooted: list[tuple[_Found, Path]]) -> None:
    """If two sources use one name, every name gains as much of its source's folder as tells them apart."""
    named = {(case.name, case.image) for source, _ in rooted for case in source.cases}
    if len({name for name, _ in named}) == len(named):
        return
    folders = [root if root.is_dir() else root.parent for _, root in rooted]
    length = 1
    while len({folder.parts[-length:] for folder in folders}) < len(set(folders)):
        length += 1
    for (source, _), folder in zip(rooted, folders, strict=True):
        prefix = "/".join(folder.parts[-length:])
        source.cases = [replace(case, name=f"{prefix}/{case.name}") for case in source.cases]
