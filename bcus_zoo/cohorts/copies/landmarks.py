"""Short codes for a picture's strongest blobs, which survive rescaling, cropping and compression.

Saved models store these codes, so the arithmetic here is a file format. Every matrix product is of whole
numbers that floating point holds exactly, which gives the same bits on every platform and library version.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels

SIDE = 96
COUNT = 24
GRID = 8
CODE_BYTES = 2 * GRID * GRID // 8
SIGMAS = (1.9, 2.4, 3.0, 3.8, 4.8, 6.0)  # anything finer picks out calipers and lettering
SPACING = 1.1  # between a code's samples, in sigmas
MARGIN = 10
WEAKEST = 0.25  # in squared grey levels; below it a blob is rounding noise
BLUR_SUM = 2**16
LUMA = (77, 150, 29)  # in 256ths


class Landmarks(NamedTuple):
    """Up to `COUNT` blobs: their (x, y) in the thumbnail, and the signs of the slopes round each, packed."""

    points: NDArray[np.uint8]
    codes: NDArray[np.uint8]


def make_thumbnail(pixels: Pixels) -> Pixels:
    """The area average on a square, so that a copy stretched to another shape looks the same."""
    grey: Any = pixels
    if pixels.ndim == 3:
        # Libraries round their conversions to grey differently, and from one version to the next.
        grey = (
            sum(pixels[..., i] * np.uint16(weight) for i, weight in enumerate(LUMA)) + np.uint16(128)
        ) >> 8
    height, width = grey.shape
    # Whole numbers throughout, so that every platform gives the same thumbnail.
    depth = cv2.CV_32S if grey.size * 255 < 2**31 else cv2.CV_64F
    totals = cv2.integral(np.ascontiguousarray(grey, np.uint8), sdepth=depth)
    return np.rint(_bands(_bands(totals).T).T / (height * width)).astype(np.uint8)


def find_landmarks(thumbnail: Pixels) -> Landmarks:
    """The peaks of the Hessian's determinant over position and scale; it ignores the layers of tissue."""
    # In strips: OpenBLAS shares a larger product among threads, which spin on the cores that others need.
    strips = _BLURS.reshape(len(SIGMAS), 4, -1, SIDE) @ thumbnail.astype(np.float64)
    levels = (strips @ _BLURS.transpose(0, 2, 1)[:, None]).reshape(_BLURS.shape) / BLUR_SUM**2

    def moved(down: int, right: int) -> NDArray[np.float64]:
        first, last = MARGIN - 1, SIDE - MARGIN + 1
        return levels[:, first + down : last + down, first + right : last + right]

    xx = moved(0, -1) + moved(0, 1) - 2 * moved(0, 0)
    yy = moved(-1, 0) + moved(1, 0) - 2 * moved(0, 0)
    xy = (moved(1, 1) + moved(-1, -1) - moved(1, -1) - moved(-1, 1)) / 4
    strength = (xx * yy - xy * xy) * _SCALE_WEIGHTS

    highest = np.maximum(np.maximum(strength[:-2], strength[1:-1]), strength[2:])
    highest = np.maximum(np.maximum(highest[:, :-2], highest[:, 1:-1]), highest[:, 2:])
    highest = np.maximum(np.maximum(highest[..., :-2], highest[..., 1:-1]), highest[..., 2:])
    inner = strength[1:-1, 1:-1, 1:-1]
    peaks = np.argwhere((inner == highest) & (inner > WEAKEST))
    level, y, x = (peaks[np.argsort(-inner[tuple(peaks.T)], kind="stable")[:COUNT]] + (1, MARGIN, MARGIN)).T

    rows = np.clip(y[:, None] + _OFFSETS[level], 1, SIDE - 2)[:, :, None]
    columns = np.clip(x[:, None] + _OFFSETS[level], 1, SIDE - 2)[:, None, :]
    # Slopes of band-passed detail: those of the picture itself are alike in every shadow.
    detail, band = levels[:-1] - levels[1:], (level - 1)[:, None, None]
    across = detail[band, rows, columns + 1] > detail[band, rows, columns - 1]
    down = detail[band, rows + 1, columns] > detail[band, rows - 1, columns]
    bits = np.stack([across, down], axis=1).reshape(len(x), CODE_BYTES * 8)
    return Landmarks(np.stack([x, y], axis=1).astype(np.uint8), np.packbits(bits, axis=1))


def mirror_codes(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The codes that the picture would have if it were flipped left to right."""
    bits = np.unpackbits(codes, axis=1).reshape(len(codes), 2, GRID, GRID)[..., ::-1].copy()
    bits[:, 0] ^= 1
    return np.packbits(bits.reshape(len(codes), CODE_BYTES * 8), axis=1)


def _bands(totals: NDArray[Any]) -> NDArray[np.int64]:
    """From running totals down the rows to the sums of `SIDE` equal bands, in units of 1/SIDE of a row."""
    length = len(totals) - 1
    row, share = np.divmod(np.arange(SIDE + 1) * length, SIDE)
    before, after = (totals[rows].astype(np.int64) for rows in (row, np.minimum(row + 1, length)))
    return np.diff(SIDE * before + share[:, None] * (after - before), axis=0)


def _blur_matrix(sigma: float) -> NDArray[np.float64]:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / sigma) ** 2)
    whole = np.rint(BLUR_SUM * weights / weights.sum(axis=1, keepdims=True))
    return whole + np.diag(BLUR_SUM - whole.sum(axis=1))


_BLURS = np.stack([_blur_matrix(sigma) for sigma in SIGMAS])
_SCALE_WEIGHTS = np.array([sigma * sigma * sigma * sigma for sigma in SIGMAS])[:, None, None]
_OFFSETS = np.rint(np.outer(SIGMAS, SPACING * (np.arange(GRID) - (GRID - 1) / 2))).astype(np.intp)
