"""UDIAT's Dataset B as `original/`, `GT/` and a workbook. Its other form is a folder for each class.

Its licence is personal, so its cases count as private scans, which reports do not show.
"""

from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.published import PublishedSet, table_with
from bcus_zoo.cohorts.layouts.reading import Reading

TABLES = r"dataset ?_?b\.(xlsx|csv)"


def read(listing: Listing, tables: list[Path], reading: Reading) -> list[Case] | None:
    table = table_with(("Image", "Type"), tables, reading)
    if table is None or not any(name.lower().startswith("original/") for name in listing.pictures):
        return None
    files = PublishedSet(listing, reading)

    def make(row: dict[str, str], label: str) -> Case:
        # The workbook holds 1 for 000001.png.
        file = row["Image"] if files.find(row["Image"], "original") else row["Image"].zfill(6)
        name, image = files.require(file, "original")
        columns = {column: text for column, text in row.items() if column not in ("Image", "Type")}
        return Case(image, label, masks=files.masks(file, "gt"), columns=columns, name=name)

    return files.cases(table, "Type", make)
