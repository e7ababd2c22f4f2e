"""What the training contenders are given, and what they report."""

import csv
import os
import shutil
from pathlib import Path
from typing import NamedTuple

BATCH, SIDE = 16, 224
WORKERS = min(4, os.cpu_count() or 1)


class Epoch(NamedTuple):
    """When its validation ended, as a Unix time; how many images it trained on; its validation AUC."""

    ended: float
    images: int
    auc: float


class Scan(NamedTuple):
    image: str
    mask: str
    label: int


class Files(NamedTuple):
    train: list[Scan]
    val: list[Scan]


def last_rate(epochs: list[Epoch]) -> float:
    """Training images a second, from the end of the last epoch but one to the end of the last."""
    return epochs[-1].images / (epochs[-1].ended - epochs[-2].ended)


def files_of(run: Path, busbra: Path) -> Files:
    """A run's split, so that the alternatives train and validate on the same images."""
    malignant = {row["ID"]: row["Pathology"] == "malignant" for row in read_rows(busbra / "bus_data.csv")}
    parts: dict[str, list[Scan]] = {"train": [], "val": [], "test": []}
    for row in read_rows(run / "split.csv"):
        name = Path(row["image"]).stem
        parts[row["part"]].append(Scan(*(str(busbra / file) for file in _pair(name)), int(malignant[name])))
    return Files(parts["train"], parts["val"])


def part_of(busbra: Path, every: int, folder: Path) -> Path:
    """A copy of BUS-BRA with one patient in `every`."""
    rows = [row for row in read_rows(busbra / "bus_data.csv") if int(row["Case"]) % every == 0]
    for file in (file for row in rows for file in _pair(row["ID"])):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(busbra / file, folder / file)
    with (folder / "bus_data.csv").open("w", newline="") as table:
        writer = csv.DictWriter(table, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def read_rows(table: Path) -> list[dict[str, str]]:
    with table.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _pair(name: str) -> tuple[str, str]:
    return f"Images/{name}.png", f"Masks/{name.replace('bus', 'mask')}.png"
