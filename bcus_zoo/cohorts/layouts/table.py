"""A user's CSV or XLSX table, with a row for each image."""

import os
from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case, part_named
from bcus_zoo.cohorts.layouts.annotated import Annotations
from bcus_zoo.cohorts.layouts.columns import its_columns
from bcus_zoo.cohorts.layouts.companions import find_companions, is_stray_mask
from bcus_zoo.cohorts.layouts.folders import (
    cases_in_folders,
    class_of_folder,
    note_patient_folders,
    place_of,
    with_companions,
)
from bcus_zoo.cohorts.layouts.listing import Listing, absolute, list_files
from bcus_zoo.cohorts.layouts.names import folder_meaning
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading
from bcus_zoo.cohorts.layouts.rows import RowReader
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import Table


def read_user_table(table: Table, reading: Reading, listing: Listing | None = None) -> list[Case]:
    """The table's cases. `listing` is the folder that the table was found in, if the user named a folder."""
    folder = absolute(reading.options.images or (listing.root if listing else table.path.parent))
    rows = RowReader(table, folder, reading)
    cases = rows.cases()
    if not cases:
        return []
    if listing is None or not all(listing.root in _path(case).parents for case in cases):
        listing = _surroundings(folder, [_path(case) for case in cases], reading)
    root = listing.root
    cases = [replace(case, name=_name(_path(case), root)) for case in cases]
    cases = [case for case in cases if not is_stray_mask(case.name, _path(case), reading)]

    listed = {case.name: _path(case) for case in cases if case.has_image}
    found = find_companions(listing, reading, listed, _companion_files(cases))
    annotations = Annotations(listing, found.scans, reading)
    # Where the table has a column, an empty cell means that there is no such file.
    if "mask" in rows.roles and reading.options.masks is None:
        found.masks.clear()
    if "elastogram" in rows.roles and reading.options.elastograms is None:
        found.elastograms.clear()
    cases = [annotations.added_to(with_companions(case, found)) for case in _placed(cases, rows, root)]
    if reading.labelled and (bare := next((case for case in cases if case.label is None), None)):
        raise InputError(
            f"{table.path} has no label column, and {bare.name} is in no class folder. {its_columns(table)} "
            "Name it with --column label=NAME."
        )

    unlisted = {name: path for name, path in found.scans.items() if name not in listed}
    reading.unlisted |= {path: name for name, path in (unlisted | found.lone_elastograms).items()}
    if "patient" not in rows.roles:
        note_patient_folders(cases, root, reading)
    return cases


def unlisted_cases(cases: list[Case], listing: Listing, reading: Reading) -> list[Case]:
    """The folder's scans that its tables leave out. A prediction is wanted for them too."""
    listed = {_path(case) for case in cases}
    found = find_companions(
        listing,
        reading,
        {name: path for name, path in listing.pictures.items() if path in listed},
        _companion_files(cases),
    )
    unlisted = {name: path for name, path in found.scans.items() if path not in listed}
    return cases_in_folders(replace(found, scans=unlisted), listing.root, reading)


def _companion_files(cases: list[Case]) -> frozenset[Path]:
    files = (file for case in cases for file in (*(case.masks or ()), case.elastogram))
    return frozenset(file for file in files if isinstance(file, Path))


def _placed(cases: list[Case], rows: RowReader, root: Path) -> list[Case]:
    """With the label and part that the folders give, where the table has no such column."""
    places = [place_of(case.name, root, rows.reading) for case in cases]
    parts = {place.part for place in places}
    split_by_folder = "split" not in (*rows.roles, *rows.reading.options.columns) and (
        None not in parts or len(parts) > 2
    )
    # Folds count from 1 here, and from 0 in scikit-learn.
    shift = any(case.fold == 0 for case in cases)
    placed = []
    for case, place in zip(cases, places, strict=True):
        label = case.label if "label" in rows.roles else place.label
        if label == SKIP:
            rows.reading.skipped(case.name)
            continue
        if place.label not in (None, SKIP, label) and label:
            message = f"{case.name} is {label} in {rows.table.path}, but its folder says {place.label}."
            rows.reading.note(case.name, "table and folder disagree", f"{message} The table is followed.")
        fold = None if case.fold is None else case.fold + shift
        placed.append(
            replace(case, label=label, part=place.part if split_by_folder else case.part, fold=fold)
        )
    return placed


def _surroundings(folder: Path, images: list[Path], reading: Reading) -> Listing:
    """The folders with the images and those that go with them. A table may lie in a huge folder."""

    def is_explained(name: str) -> bool:
        meaning, role = folder_meaning(name)
        return role != "scan" or not meaning or bool(class_of_folder(name, reading) or part_named(meaning))

    parents = {image.parent for image in images}
    if not all(parent.is_relative_to(folder) for parent in parents):
        if len({parent.anchor for parent in parents}) > 1:
            raise InputError(
                "The table's images lie on several drives. Make a table for each, and give both."
            )
        folder = Path(os.path.commonpath(list(parents)))
        while folder.name and is_explained(folder.name):
            folder = folder.parent
    used = {_name(image, folder).partition("/")[0] for image in images}
    return list_files(folder, lambda name: name in used or folder_meaning(name)[1] != "scan")


def _path(case: Case) -> Path:
    assert isinstance(case.image, Path)
    return case.image


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()
