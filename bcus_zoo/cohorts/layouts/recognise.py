"""Decides which layout a folder or table is in, and reads it."""

import re
from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case, part_named
from bcus_zoo.cohorts.layouts import breast, bus_uclm, busbra, busi, udiat
from bcus_zoo.cohorts.layouts.columns import has_image_column, its_columns, open_table
from bcus_zoo.cohorts.layouts.folders import class_of_folder, read_folders
from bcus_zoo.cohorts.layouts.listing import OTHER_TABLE_SUFFIXES, Listing, entries, list_files
from bcus_zoo.cohorts.layouts.names import (
    IMAGE_SUFFIXES,
    folded,
    folder_meaning,
    natural_order,
    path_parts,
    stem_of,
)
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.cohorts.layouts.table import read_user_table, unlisted_cases
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import Table

_PUBLISHED = (busbra, breast, bus_uclm, udiat)
_PAPERWORK = re.compile(r"(readme|licen[cs]e|citation).*|.*\.(zip|pdf|md)")


def read_folder(folder: Path, reading: Reading) -> list[Case]:
    listing = list_files(_unwrapped(folder, reading))
    _note_unread(listing, reading)
    if not listing.pictures and not listing.tables:
        raise InputError(
            f"{folder} holds no PNG, JPEG, BMP, TIFF or DICOM images. Give the scans' folder, unpacked."
        )
    if (cases := _read_published(listing, reading)) is not None:
        return cases
    tables = _tables_of_images(listing, reading)
    parts = [part_in_name(table.path, listing.root) for table in tables]
    if len(tables) == 1 or (tables and all(parts)):
        cases = [
            replace(case, part=case.part or part) if len(tables) > 1 else case
            for table, part in zip(tables, parts, strict=True)
            for case in read_user_table(table, reading, listing)
        ]
        return cases if reading.labelled else cases + unlisted_cases(cases, listing, reading)
    if tables and reading.labelled:
        names = ", ".join(str(table.path.relative_to(listing.root)) for table in tables)
        raise InputError(
            f"{folder} holds several tables of images: {names}. Give the path of the one to use."
        )
    return [busi.credited(case) for case in read_folders(listing, reading)]


def read_table_file(path: Path, reading: Reading) -> list[Case]:
    if path.suffix.lower() in OTHER_TABLE_SUFFIXES:
        raise _other_table(path)
    if any(re.fullmatch(layout.TABLES, folded(path.name)) for layout in _PUBLISHED):
        cases = _read_published(list_files(path.parent), reading, path)
        if cases is not None:
            return cases
    return read_user_table(open_table(path, reading), reading)


def part_in_name(path: Path, root: Path) -> str | None:
    """The part that a path like `train`, `test_labels.xlsx` or `val/benign` stands for, below `root`."""
    for name in reversed(path.relative_to(root).parts[-2:]):
        parts = set(filter(None, map(part_named, re.findall("[a-z]+", folded(name)))))
        if parts:
            return parts.pop() if len(parts) == 1 else None
    return None


def _note_unread(listing: Listing, reading: Reading) -> None:
    for name, path in listing.unsupported.items():
        message = f"{path} is not read: convert it to PNG, JPEG, BMP, TIFF or DICOM to use it."
        reading.note(name, "unsupported format", message, excluded=True)
    # At the top they are the download and its paperwork, unless scans lie there too.
    scans_at_top = any("/" not in name for name in listing.pictures)
    for name, path in listing.containers.items():
        if scans_at_top or "/" in name:
            reading.note(name, "file not opened", f"{path} is not opened. If it holds scans, extract them.")


def _unwrapped(folder: Path, reading: Reading) -> Path:
    """Unpacking an archive often adds a folder, which must not change the cases' names."""
    inside = [entry for entry in entries(folder) if not _PAPERWORK.fullmatch(folded(entry.name))]
    if len(inside) != 1 or not inside[0].is_dir() or class_of_folder(folder.name, reading):
        return folder
    meaning, role = folder_meaning(inside[0].name)
    telling = role != "scan" or class_of_folder(inside[0].name, reading) or part_named(meaning)
    if telling or inside[0].is_symlink() or not any(entry.is_dir() for entry in entries(Path(inside[0]))):
        return folder
    return _unwrapped(Path(inside[0]), reading)


def _read_published(listing: Listing, reading: Reading, named: Path | None = None) -> list[Case] | None:
    for layout in _PUBLISHED:
        tables = [path for path in listing.tables.values() if re.fullmatch(layout.TABLES, folded(path.name))]
        tables = [path for path in tables if path.parent == listing.root]
        tables.sort(key=lambda path: (path != named, natural_order(path.name)))
        if (
            tables
            and named in (None, *tables)
            and (cases := layout.read(listing, tables, reading)) is not None
        ):
            return list(cases)
    return None


def _tables_of_images(listing: Listing, reading: Reading) -> list[Table]:
    tables = []
    for name, path in listing.tables.items():
        if name.count("/") > 1:
            continue
        try:
            if path.suffix.lower() in OTHER_TABLE_SUFFIXES:
                raise _other_table(path)
            table = open_table(path, reading)
        except InputError as error:
            # It may hold the patient ids, without which a split would leak.
            if reading.labelled:
                raise
            reading.note("", "table not used", str(error))
            continue
        if {"predicted", "p_malignant"} <= set(table.columns):  # written by `bcus predict`
            continue
        if has_image_column(table, reading) and _lists_images(table, listing):
            tables.append(table)
        else:
            message = f"{path} is not used, as it lists no images. {its_columns(table)}"
            reading.note("", "table not used", f"{message} To use it, give its path and --column image=NAME.")
    deep = [path for name, path in listing.tables.items() if name.count("/") > 1]
    if deep and not tables and reading.labelled:
        message = f"{len(deep)} table(s) deep in the folder, such as {deep[0]}, are not used."
        reading.note("", "table not used", f"{message} To use one, give its path and --images.")
    return tables


def _lists_images(table: Table, listing: Listing) -> bool:
    """A column named `id` or `name` may list patients or scanners instead."""
    stems = {stem_of(path.name) for path in listing.pictures.values()}
    cells = (cell for row in table.rows.values() for cell in row.values())
    return any(
        folded(cell).endswith(IMAGE_SUFFIXES) or stem_of("/".join(path_parts(cell)[-1:])) in stems
        for cell in cells
    )


def _other_table(path: Path) -> InputError:
    return InputError(f"{path} is a kind of table that is not read. Save it as XLSX or CSV.")
