"""`read_cohort`: from paths to a `Cohort`."""

from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.cropping import cropped
from bcus_zoo.cohorts.headers import with_headers
from bcus_zoo.cohorts.layouts.names import stem_of
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.cohorts.patients import with_patients
from bcus_zoo.cohorts.sources import Source, once_each, read_sources
from bcus_zoo.errors import InputError, listing


def read_cohort(
    *sources: Source,
    labelled: bool = True,
    strict: bool = True,
    tolerated: Collection[str] = (),
    **options: Any,
) -> Cohort:
    """Read one or more sources into one cohort. This checks the images' headers, but not their pixels.

    Args:
        sources: Folders, CSV or XLSX tables, image files, cohorts or cases.
        labelled: Whether every image needs a label. Without, a loop gives a case for every frame.
        strict: Whether faults raise an `InputError` that lists them. Without, they become the cohort's
            `problems`, and it holds whatever could be read.
        tolerated: The reasons of faults that become `problems` even so.
        options: See `ReadOptions`.

    Example:
        >>> read_cohort("scans/labels.csv", labels={"0": "benign", "1": "malignant"})  # doctest: +SKIP
        Cohort(412 images, {'benign': 260, 'malignant': 152})
    """
    reading = Reading(_checked_options(options), labelled, tolerated)
    cases = read_sources(sources, reading)
    _note_unlisted(cases, reading)
    cases = with_headers(cases, reading)
    # Predictions answer the inputs one for one, repeated or not.
    cases = with_patients(once_each(cases, reading) if labelled else cases, reading)
    if not cases and not reading.faults:
        where = ", ".join(str(source) for source in sources if isinstance(source, str | Path)) or "the data"
        causes = listing([problem.message for problem in reading.problems], 5)
        reading.fault("", "no images", f"There is no usable image in {where}. Check it.\n{causes}".strip())
    if strict:
        reading.raise_faults()

    # A cohort that has not changed keeps its groups.
    given: object = sources
    while isinstance(given, list | tuple) and len(given) == 1:
        given = given[0]
    if isinstance(given, Cohort) and given.cases == tuple(cases):
        return cropped(given, reading.options)
    return cropped(Cohort(cases, dict.fromkeys(reading.problems)), reading.options)


def _checked_options(options: dict[str, Any]) -> ReadOptions:
    names = [option.name for option in fields(ReadOptions)]
    if unknown := sorted(set(options) - set(names)):
        raise InputError(f"{unknown[0]} is not a reading option. They are {', '.join(names)}.")
    return ReadOptions(**{name: value for name, value in options.items() if value is not None})


def _note_unlisted(cases: list[Case], reading: Reading) -> None:
    used = {file for case in cases for file in (case.image, case.elastogram) if isinstance(file, Path)}
    # A row that was refused or skipped has its own problem already.
    reported = {stem_of(problem.image) for problem in reading.problems if problem.excluded}
    for path, name in reading.unlisted.items():
        if path not in used and reported.isdisjoint((stem_of(name), stem_of(path.name))):
            message = f"{path} is not in the table. Add a row to use it."
            reading.note(name, "not in the table", message, excluded=True)
