"""BUS-BRA (Gómez-Flores, Gregorio-Calas and Pereira, doi:10.1002/mp.16812)."""

from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.published import PublishedSet, table_with
from bcus_zoo.cohorts.layouts.reading import Reading

NAME = "BUS-BRA"
TABLES = r"bus_data\.csv|(5|10)-fold-cv\.csv"
# Width, Height and BBOX are wrong in places, and the valid_k columns split patients.
_KEPT = ("BIRADS", "Device", "Histology", "Side")


def read(listing: Listing, tables: list[Path], reading: Reading) -> list[Case] | None:
    table = table_with(("ID", "Case", "Pathology"), tables, reading)
    if table is None or not all(row["ID"].startswith("bus_") for row in table.rows.values()):
        return None
    # The first table is the one that the user named, if any: 10-fold-cv.csv chooses those folds.
    splits = table_with(("ID", "kFold"), tables, reading)
    folds = {row["ID"]: row["kFold"] for row in splits.rows.values()} if splits else {}
    files = PublishedSet(listing, reading)

    def make(row: dict[str, str], label: str) -> Case:
        name, image = files.require(row["ID"])
        fold = folds.get(row["ID"], "")
        return Case(
            image,
            label,
            patient=row["Case"],
            lesion=row["Case"],  # Side marks two views of one lesion, not the breast
            masks=files.masks(row["ID"].replace("bus_", "mask_")),
            columns={column: row[column] for column in _KEPT if column in row},
            name=name,
            fold=int(fold) if fold.isdecimal() else None,
            dataset=NAME,
        )

    return files.cases(table, "Pathology", make)
