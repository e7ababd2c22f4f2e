"""Reading and an epoch with a tiny backbone, so that what grows with the data is all that shows."""

import time
from pathlib import Path

import cv2
import numpy as np

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.cohorts.survey import check_cohort
from bcus_zoo.datamodules.ultrasound import UltrasoundDataModule
from benchmarks.speed.timed_fit import timed_fit

TEXTURE = 32


def write_images(folder: Path, count: int, side: int) -> None:
    """Random textures, since no public set is this large."""
    random = np.random.default_rng(0)
    for number in range(count):
        file = folder / ("benign", "malignant")[number % 2] / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        texture = cv2.resize(random.integers(30, 200, (TEXTURE, TEXTURE), np.uint8), (side, side))
        cv2.imwrite(file, texture + random.integers(0, 16, (side, side), np.uint8))


def timed_run(folder: Path, count: int, side: int) -> tuple[float, float]:
    """The seconds to read and check the images, and then to resize them and train for an epoch.

    The split is given, which leaves out the search for copies: benchmarks/copies_scale.py times that.
    """
    write_images(folder, count, side)
    model = bz.BackboneClassifier(backbone="test_resnet", pretrained=False, image_size=TEXTURE)
    start = time.time()
    cohort = bz.read_cohort(folder)
    check_cohort(cohort)
    parts = tuple("train" if number % 5 else "val" for number in range(count))
    data = UltrasoundDataModule(Split(cohort, parts, "every fifth image validates"), batch_size=64)
    read = time.time()
    (epoch,) = timed_fit(model, 1, "32-true", data)
    return read - start, epoch.ended - read
