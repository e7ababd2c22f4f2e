"""BrEaST (Pawłowska et al., doi:10.1038/s41597-024-02984-z)."""

from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.published import PublishedSet, table_with
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.errors import InputError

NAME = "BrEaST"
TABLES = r"breast-lesions.usg.*\.(xlsx|csv)"
_READ = (
    "CaseID",
    "Image_filename",
    "Mask_tumor_filename",
    "Mask_other_filename",
    "Pixel_size",
    "Classification",
)


def read(listing: Listing, tables: list[Path], reading: Reading) -> list[Case] | None:
    table = table_with(_READ, tables, reading)
    if table is None:
        return None
    files = PublishedSet(listing, reading)

    def make(row: dict[str, str], label: str) -> Case:
        name, image = files.require(row["Image_filename"])
        drawn = [row["Mask_tumor_filename"], *row["Mask_other_filename"].split("&")]
        masks = tuple(files.require(mask)[1] for mask in drawn if mask)
        try:
            millimetres = 10 * float(row["Pixel_size"].replace(",", "."))
        except ValueError:
            raise InputError(f'Pixel_size "{row["Pixel_size"]}" is not a number. Correct it.') from None
        return Case(
            image,
            label,
            patient=row["CaseID"],
            masks=masks if masks or label == "normal" else None,
            spacing=(millimetres, millimetres),
            columns={column: text for column, text in row.items() if column not in _READ},
            name=name,
            dataset=NAME,
        )

    return files.cases(table, "Classification", make)
