"""Times decoding against Pillow and OpenCV, and read_cohort on large generated folders.

python benchmarks/reading.py DATA
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.images import read_image

DECODERS = {
    "read_image": read_image,
    "Pillow": lambda path: np.asarray(Image.open(path)),
    "OpenCV": lambda path: cv2.imread(str(path), cv2.IMREAD_UNCHANGED),
}


def seconds(function, items):
    start = time.process_time()
    for item in items:
        function(item)
    return time.process_time() - start


def patient_folders(root, images):
    """Every patient has the same file names, the hardest case for matching masks to images."""
    png = cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes()
    for number in range(images):
        label, file = ("benign", "malignant")[number // 4 % 2], f"P{number // 4}/{number % 4}.png"
        for path in (root / label / file, root / "masks" / file):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(png)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for name in ("BUSBRA", "BUSI-sample"):
        files = [case.image for case in read_cohort(Path(sys.argv[1]) / name)][:100]
        for decoder, function in DECODERS.items():
            best = min(seconds(function, files) for _ in range(3))
            print(f"{name}, {decoder}: {1000 * best / len(files):.2f} ms an image")
    for images in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            patient_folders(Path(folder), images)
            print(f"read_cohort, {images:,} images with masks: {seconds(read_cohort, [folder]):.1f} s")
