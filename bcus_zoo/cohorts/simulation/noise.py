"""Random fields."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], down: float, across: float) -> Field:
    """Noise of about unit variance whose blobs measure `down` by `across` pixels."""
    height, width = shape
    coarse = rng.standard_normal((int(height / down) + 2, int(width / across) + 2), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)


def blurred(field: NDArray[np.generic], down: float, across: float) -> Field:
    """`field` under a Gaussian with these standard deviations."""
    return np.asarray(cv2.GaussianBlur(field.astype(np.float32), (0, 0), across, sigmaY=down), np.float32)
