"""BUS-UCLM (Vallez et al., doi:10.17632/7fvgj4jsp7.3)."""

from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.published import PublishedSet, table_with
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.io.images import read_header

NAME = "BUS-UCLM"
TABLES = r"info\.csv"
_KEPT = ("Doppler", "Marks", "Combined")
_SPELLINGS = {"Y": "Yes", "N": "No"}


def read(listing: Listing, tables: list[Path], reading: Reading) -> list[Case] | None:
    table = table_with(("Image", "Label", *_KEPT), tables, reading)
    if table is None:
        return None
    files = PublishedSet(listing, reading)

    def make(row: dict[str, str], label: str) -> Case:
        name, image = files.require(row["Image"], "images")
        masks = files.masks(row["Image"], "masks")
        if masks and read_header(masks[0]).size != read_header(image).size:
            message = f"{masks[0]} is not the size of its image, as published. The image is used without it."
            reading.note(name, "mask does not fit", message)
            masks = None
        columns = {column: _SPELLINGS.get(row[column], row[column]) for column in _KEPT}
        patient = image.stem.partition("_")[0]
        return Case(image, label, patient, masks=masks, columns=columns, name=name, dataset=NAME)

    return files.cases(table, "Label", make)
