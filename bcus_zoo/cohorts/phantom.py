"""Simulated scans for demos and tests. A score on them says nothing about patients."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.simulation.bmode import SCANNERS, Scanner, scan
from bcus_zoo.cohorts.simulation.elastogram import overlay_stiffness, place_colour_box
from bcus_zoo.cohorts.simulation.lesion import Lesion, cut_lesion, draw_lesion
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.io.tables import write_csv

DATASET = "phantom"
TABLE = "labels.csv"
SIZES = range(48, 2049)
TWO_LESIONS = 0.15

# Labels go by turns, not by chance, so that even a few patients hold every class.
_TURNS = ("benign", "malignant", "benign", "malignant", "benign")


def make_phantom(
    patients: int = 60, *, seed: int = 0, normal: bool = False, views: int | None = None, size: int = 160
) -> Cohort:
    """A simulated cohort in memory, with masks and paired elastograms.

    Args:
        patients: How many. A larger cohort begins with the patients of a smaller one.
        seed: One seed gives one cohort.
        normal: Whether every fourth patient has no lesion.
        views: Images of each lesion; `None` takes two or three.
        size: Each side of an image lies within 20% of this many pixels.

    Example:
        >>> make_phantom(4, normal=True).classes
        ('benign', 'malignant', 'normal')
    """
    return Cohort(_simulate(patients, seed, normal, views, size))


def write_phantom(
    folder: str | Path,
    patients: int = 60,
    *,
    seed: int = 0,
    normal: bool = False,
    views: int | None = None,
    size: int = 160,
    overwrite: bool = False,
) -> Path:
    """Write the cohort of `make_phantom` as PNG files and a table, and return the table's path.

    A folder with anything in it is refused unless `overwrite`, which replaces files of the same names and
    deletes nothing.
    """
    import pandas as pd

    folder = Path(folder)
    cases = _simulate(patients, seed, normal, views, size)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder for the phantom.")
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise InputError(f"{folder} is not empty. Name a new folder, or write into it with --overwrite.")

    for kind in ("images", "masks", "elastograms"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    # The table goes first and comes back last: an interrupted run must not pair old labels with new images.
    (folder / TABLE).unlink(missing_ok=True)
    write_csv(folder / TABLE, pd.DataFrame([_write_case(folder, case) for case in cases]))
    return folder / TABLE


def _write_case(folder: Path, case: Case) -> dict[str, str | None]:
    file = Path(case.name).name
    row = {
        "image": case.name,
        "label": case.label,
        "patient": case.patient,
        "lesion": case.lesion,
        "mask": f"masks/{file}",
        "elastogram": f"elastograms/{file}",
        "dataset": DATASET,
    }
    mask = case.masks[0] if case.masks else np.zeros_like(np.asarray(case.image), bool)
    for column, pixels in (("image", case.image), ("mask", mask), ("elastogram", case.elastogram)):
        Image.fromarray(np.asarray(pixels)).save(folder / str(row[column]), compress_level=1)
    return {**row, **case.columns}


def _simulate(patients: int, seed: int, normal: bool, views: int | None, size: int) -> Iterator[Case]:
    if patients < 1 or (views is not None and views < 1):
        raise InputError("The phantom needs at least one patient and one view. Ask for 1 or more of each.")
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Use 0 or more.")
    if size not in SIZES:
        raise InputError(f"The phantom cannot be drawn at {size} px. Use {SIZES[0]} to {SIZES[-1]}.")
    return (case for number in range(patients) for case in _patient(number, seed, normal, views, size))


def _patient(number: int, seed: int, normal: bool, views: int | None, size: int) -> Iterator[Case]:
    rng = np.random.default_rng([seed, number])
    # Phantoms of two seeds can be combined without their patients or file names colliding.
    patient = f"sim{seed}-{number + 1:04d}"
    scanner = SCANNERS[rng.integers(len(SCANNERS))]
    labels = ["normal" if normal and number % 4 == 3 else _TURNS[number % len(_TURNS)]]
    if labels[0] != "normal" and rng.random() < TWO_LESIONS:
        labels.append("benign")

    for letter, label in zip("ab", labels, strict=False):
        lesion = None if label == "normal" else draw_lesion(rng, label == "malignant")
        for view in range(views or rng.integers(2, 4)):
            image, mask, elastogram = _view(rng, scanner, lesion, size)
            yield Case(
                image,
                label,
                patient,
                lesion=letter if lesion else None,
                masks=(mask,) if lesion else (),
                elastogram=elastogram,
                columns={"Device": scanner.name, "BIRADS": str(lesion.birads if lesion else 1)},
                name=f"images/{patient}-{letter}{view + 1}.png",
                dataset=DATASET,
            )


def _view(
    rng: np.random.Generator, scanner: Scanner, lesion: Lesion | None, size: int
) -> tuple[Pixels, Mask, Pixels]:
    height, width = (size * rng.uniform(0.8, 1.2, 2)).astype(int).tolist()
    mask, suspicion, stiffness = np.zeros((height, width), bool), 0.0, 0.0
    if lesion:
        suspicion = float(np.clip(lesion.suspicion + rng.normal(scale=0.05), 0, 1))
        stiffness = lesion.stiffness
        mask = cut_lesion(rng, (height, width), lesion.radius, suspicion)
    image = scan(rng, scanner, mask, suspicion)
    return image, mask, overlay_stiffness(rng, image, mask, stiffness, place_colour_box(rng, mask))
