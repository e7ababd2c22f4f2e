"""A whole run with a tiny backbone, so that what grows with the data is all that shows."""

import time
from pathlib import Path

import cv2
import numpy as np

import bcus_zoo.workflows.network_fitting  # noqa: F401  (torch and Lightning, before the clock starts)
from bcus_zoo.workflows.folders import EPOCHS
from bcus_zoo.workflows.train import train
from benchmarks.speed.epochs import read_rows

TEXTURE = 32


def write_images(folder: Path, count: int, side: int) -> None:
    """Random textures, since no public set is this large and repeated scans would be grouped as copies."""
    random = np.random.default_rng(0)
    for number in range(count):
        file = folder / ("benign", "malignant")[number % 2] / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        texture = cv2.resize(random.integers(30, 200, (TEXTURE, TEXTURE), np.uint8), (side, side))
        cv2.imwrite(file, texture + random.integers(0, 16, (side, side), np.uint8))


def timed_run(folder: Path, count: int, side: int) -> tuple[float, float]:
    """The seconds of a run of one epoch, without its imports, and those of the epoch."""
    write_images(folder / "images", count, side)
    options = {"backbone": "test_resnet", "pretrained": False, "image_size": TEXTURE}
    start = time.perf_counter()
    train("backbone", folder / "images", folder / "run", epochs=1, batch_size=64, device="cpu", **options)
    return time.perf_counter() - start, float(read_rows(folder / "run" / EPOCHS)[0]["seconds"])
