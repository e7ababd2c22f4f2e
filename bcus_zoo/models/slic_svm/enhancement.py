"""Stage 1: the picture that superpixels are cut from."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels

Levels = NDArray[np.float32]
"""A grey picture from 0 to 1."""


def shrink(grey: Pixels, working_size: int | None) -> Pixels:
    """The picture in about `working_size`² pixels, with its proportions; `None` leaves it as it is."""
    if working_size is None:
        return grey
    scale = working_size / math.sqrt(grey.size)
    height, width = (max(1, round(side * scale)) for side in grey.shape)
    return np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA))


def equalise_and_sharpen(grey: Pixels) -> Levels:
    """The paper's three steps: histogram equalisation, denoising and sharpening."""
    denoised = cv2.medianBlur(cv2.equalizeHist(grey), 5).astype(np.float32) / 255
    detail = denoised - cv2.GaussianBlur(denoised, (0, 0), 2)
    return np.clip(denoised + detail, 0, 1).astype(np.float32)


def smooth_and_stretch(grey: Pixels) -> Levels:
    """Smooths speckle away, and spreads the dark levels, where lesions lie."""
    levels = cv2.GaussianBlur((cv2.medianBlur(grey, 3).astype(np.float32) / 255) ** 0.7, (0, 0), 1)
    low, high = np.percentile(levels, [1, 99])
    return np.clip((levels - low) / max(high - low, 1 / 255), 0, 1).astype(np.float32)


ENHANCEMENTS: dict[str, Callable[[Pixels], Levels]] = {
    "equalise": equalise_and_sharpen,
    "smooth": smooth_and_stretch,
}
