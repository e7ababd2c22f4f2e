"""Decides whether two thumbnails show the same picture, by laying one over the other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.landmarks import SIDE
from bcus_zoo.io.geometry import Pixels

SCALES = 1.06 ** np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7])  # the likeliest first
SLACK = 2.0  # pixels by which a landmark may miss its place
TILE = 12
EDGE = 3  # where blurring and cropping disturb the detail
FLAT = 0.5  # grey levels of detail, under which a tile shows nothing
FEWEST_TILES = 12
WORST_SHARE = 0.3
HOPELESS = 0.15
REFINEMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)

Warp = NDArray[np.float32]
"""2×3: takes a position in the first thumbnail to the same spot in the second."""


def fit_warp(first: NDArray[np.float64], second: NDArray[np.float64]) -> tuple[Warp, int]:
    """The shift and the stretch of each axis that most of these K×2 matched points obey, and how many do."""
    shifts = second.T[:, None] - SCALES[:, None] * first.T[:, None]
    obeys = np.abs(shifts[..., None] - shifts[..., None, :]) <= SLACK
    counts = np.einsum("aij,bij->abi", *obeys.astype(np.float32))
    across, down, anchor = np.unravel_index(counts.argmax(), counts.shape)
    inliers = obeys[0, across, anchor] & obeys[1, down, anchor]
    first, second = first[inliers], second[inliers]
    a, b = first - first.mean(axis=0), second - second.mean(axis=0)
    # The ridge keeps the stretch near 1 when the points are too close together to measure it.
    ridge = 10 * SLACK**2
    scale = ((a * b).sum(axis=0) + ridge) / ((a * a).sum(axis=0) + ridge)
    shift = second.mean(axis=0) - scale * first.mean(axis=0)
    return np.column_stack([np.diag(scale), shift]).astype(np.float32), int(inliers.sum())


def likeness(first: Pixels, second: Pixels, warp: Warp) -> float:
    """The correlation of fine detail that most tiles of the overlap reach, once the warp is refined.

    Going tile by tile means that calipers spoil only their own tiles, and that a shared screen frame, however
    bright, cannot speak for the scan inside it.
    """
    one, other = _detail(first), _detail(second)
    if np.mean(_tile_correlations(one, other, warp)) < HOPELESS:
        return 0.0
    try:
        _, refined = cv2.findTransformECC(
            _level(one), _level(other), warp.copy(), cv2.MOTION_AFFINE, REFINEMENT, None, 3
        )
    except cv2.error:  # how OpenCV says that the pictures do not converge
        return 0.0
    tiles = _tile_correlations(one, other, np.asarray(refined, np.float32))
    # Unrelated tissue can be made to agree over a small overlap, so fewer tiles have to agree better.
    return float(np.quantile(tiles, WORST_SHARE) * np.sqrt(len(tiles)) * TILE / SIDE)


def even_detail(thumbnail: Pixels) -> NDArray[np.float32]:
    """The fine detail, at the same contrast everywhere."""
    return _level(_detail(thumbnail))


def _detail(thumbnail: Pixels) -> NDArray[np.float32]:
    values = thumbnail.astype(np.float32)
    return np.subtract(cv2.GaussianBlur(values, (0, 0), 0.8), cv2.GaussianBlur(values, (0, 0), 2.5))


def _level(detail: NDArray[np.float32]) -> NDArray[np.float32]:
    """Evens out the contrast, so that bright lettering does not steer the alignment."""
    return detail / np.sqrt(cv2.blur(detail * detail, (TILE, TILE)) + np.float32(4 * FLAT**2))


def _tile_correlations(
    one: NDArray[np.float32], other: NDArray[np.float32], warp: Warp
) -> NDArray[np.float32]:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shared = _INSIDE * cv2.warpAffine(_INSIDE, warp, (SIDE, SIDE), flags=flags)
    a, b = one * shared, cv2.warpAffine(other, warp, (SIDE, SIDE), flags=flags) * shared
    cover, ab, aa, bb = (
        cv2.resize(values, (SIDE // TILE, SIDE // TILE), interpolation=cv2.INTER_AREA)
        for values in (shared, a * b, a * a, b * b)
    )
    telling = (cover > 0.5) & (np.maximum(aa, bb) > FLAT**2 * cover)
    if telling.sum() < FEWEST_TILES:
        return np.zeros(1, np.float32)
    return (ab / np.sqrt(aa * bb + 1e-6))[telling]


_INSIDE = np.pad(np.ones((SIDE - 2 * EDGE,) * 2, np.float32), EDGE)
