"""Simulated cases on which every export is checked."""

from dataclasses import replace

import numpy as np
from PIL import Image

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.io.geometry import Pixels, Rect

SIZES = ((113, 89), (224, 224), (389, 277), (470, 563), (131, 907), (907, 331), (1500, 2000))
"""Smaller and larger than a network's input, with odd sides and odd shapes."""
TINT = (1.0, 0.9, 0.7)


def simulated_cases() -> list[Case]:
    """Grey and tinted scans, each with a mask and with an elastogram of another size."""
    cases = []
    for number, (case, size) in enumerate(zip(make_phantom(len(SIZES), views=1), SIZES, strict=False)):
        image, elastogram = _resized(case.image, size), _resized(case.elastogram, SIZES[number % 4 + 1])
        changes = {
            "image": (image[..., None] * np.array(TINT)).astype(np.uint8) if number in (0, 3) else image,
            "masks": tuple(
                _resized(np.uint8(255) * np.asarray(mask), size) > 127 for mask in case.masks or ()
            ),
            "elastogram": elastogram,
            "crop": Rect(0, 0, *size[::-1]),
            "elastogram_crop": Rect(0, 0, *elastogram.shape[1::-1]),
            "name": f"a simulated scan of {size[1]}×{size[0]}",
        }
        cases.append(replace(case, **changes))  # type: ignore[arg-type]
    return cases


def _resized(pixels: object, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(np.asarray(pixels)).resize(size[::-1], Image.Resampling.BILINEAR))
