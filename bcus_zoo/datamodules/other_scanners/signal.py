"""Other gains, grey maps, resolutions and speckle filters."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels


def other_signal(rng: np.random.Generator, image: Pixels) -> Pixels:
    unit = max(image.shape) / 384
    if rng.random() < 0.5:
        smooth = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.6, 1.6) * unit)
        detail = rng.uniform(0, 2)  # below 1 it smooths, and above it sharpens
        image = np.asarray(cv2.addWeighted(image, detail, smooth, 1 - detail, 0))
    if rng.random() < 0.25:
        grain = rng.uniform(1, 2.5) * unit * np.array([1, 2])  # speckle is wider than it is tall
        noise = rng.standard_normal(np.ceil(image.shape / grain).astype(int), np.float32)
        image = _amplified(image, 1 + rng.uniform(0.03, 0.14) * noise)
    if rng.random() < 0.8:
        grey_map = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.45, 0.35))
        by_depth = np.exp(rng.uniform(-0.25, 0.3) + rng.normal(0, 0.1, (4, 1)))  # the gain, and its sliders
        image = _amplified(np.asarray(cv2.LUT(image, grey_map.round().astype(np.uint8))), by_depth)
    return image


def _amplified(image: Pixels, gain: NDArray[np.floating]) -> Pixels:
    """The image times a coarse map that is stretched over it."""
    return np.asarray(cv2.convertScaleAbs(image * cv2.resize(gain.astype(np.float32), image.shape[::-1])))
