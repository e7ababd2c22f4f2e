"""Decides whether two thumbnails show the same picture, by laying one over the other."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bcus_zoo.cohorts.copies.landmarks import SIDE
from bcus_zoo.io.geometry import Pixels

SCALES = 1.06 ** np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7])  # the likeliest first
SLACK = 2.0  # pixels by which a landmark may miss its place

BAND = (0.8, 2.5)  # the blurs whose difference is a picture's detail
TILE = 12
EDGE = 3  # where blurring and cropping disturb the detail
FLAT = 0.5  # grey levels of detail, under which a tile shows nothing
FEWEST_TILES = 12
WORST_SHARE = 0.3
HOPELESS = 0.15
REFINEMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
SAME_PIXELS = 0.97
UNRELATED = 0.7
PATCH_TILES = 3  # in a block of nine

Plane = NDArray[np.float32]
Warp = NDArray[np.float32]
"""2×3: takes a position in the first thumbnail to the same spot in the second."""


class Likeness(NamedTuple):
    """How two pictures compare.

    Attributes:
        score: The correlation that most tiles reach, up to 1.
        middle: The median correlation in the middle of the picture.
        patchy: Whether they are the same in places but unrelated in one patch. That is a copy with writing
            on it, or two scans in one screen frame.
    """

    score: float
    middle: float = 0.0
    patchy: bool = False


def fit_warp(first: NDArray[np.float64], second: NDArray[np.float64]) -> Warp | None:
    """The shift and the stretch of each axis that most of these K×2 matched points obey, if two do."""
    shifts = second.T[:, None] - SCALES[:, None] * first.T[:, None]
    obeys = np.abs(shifts[..., None] - shifts[..., None, :]) <= SLACK
    counts = np.einsum("aij,bij->abi", *obeys.astype(np.float32))
    if counts.max() < 2:
        return None
    across, down, anchor = np.unravel_index(counts.argmax(), counts.shape)
    inliers = obeys[0, across, anchor] & obeys[1, down, anchor]
    first, second = first[inliers], second[inliers]
    a, b = first - first.mean(axis=0), second - second.mean(axis=0)
    # The ridge keeps the stretch near 1 when the points are too close together to measure it.
    ridge = 10 * SLACK**2
    scale = ((a * b).sum(axis=0) + ridge) / ((a * a).sum(axis=0) + ridge)
    shift = second.mean(axis=0) - scale * first.mean(axis=0)
    return np.column_stack([np.diag(scale), shift]).astype(np.float32)


def likeness(first: Pixels, second: Pixels, warp: Warp) -> Likeness:
    """Refines the warp, then compares detail tile by tile, so that calipers spoil only their own tiles."""
    one, other = _detail(first), _detail(second)
    tiles = _tile_correlations(one, other, warp)
    if np.isfinite(tiles).sum() < FEWEST_TILES or np.nanmean(tiles) < HOPELESS:
        return Likeness(0.0)
    try:
        _, refined = cv2.findTransformECC(  # type: ignore[call-overload]  # the stubs lack None
            _level(one), _level(other), warp.copy(), cv2.MOTION_AFFINE, REFINEMENT, None, 3
        )
    except cv2.error:  # how OpenCV says that the pictures do not converge
        return Likeness(0.0)
    tiles = _tile_correlations(one, other, np.asarray(refined, np.float32))
    telling = tiles[np.isfinite(tiles)]
    if len(telling) < FEWEST_TILES:
        return Likeness(0.0)
    low, high = np.quantile(telling, [WORST_SHARE, 1 - WORST_SHARE / 2])
    # A frame's edges agree with those of any other, so the middle, where the scan is, has to agree as well.
    inner = tiles[2:-2, 2:-2]
    middle = float(np.nanmedian(inner) if np.isfinite(inner).any() else low)
    unrelated = sliding_window_view(tiles < UNRELATED, (3, 3)).sum(axis=(2, 3))
    patchy = high >= SAME_PIXELS and unrelated.max() >= PATCH_TILES
    # Unrelated tissue can be made to agree over a small overlap, so fewer tiles have to agree better.
    return Likeness(float(min(low, middle) * np.sqrt(len(telling) / tiles.size)), middle, bool(patchy))


def even_detail(thumbnail: Pixels) -> Plane:
    """The detail, at the same contrast everywhere."""
    return _level(_detail(thumbnail))


def _detail(thumbnail: Pixels) -> Plane:
    sharp, smooth = (cv2.GaussianBlur(thumbnail.astype(np.float32), (0, 0), sigma) for sigma in BAND)
    return np.asarray(sharp - smooth, np.float32)


def _level(detail: Plane) -> Plane:
    """Evens out the contrast, so that bright lettering does not steer the alignment."""
    return np.asarray(detail / np.sqrt(cv2.blur(detail * detail, (TILE, TILE)) + 4 * FLAT**2), np.float32)


def _tile_correlations(one: Plane, other: Plane, warp: Warp) -> Plane:
    """NaN where the pictures do not overlap, or both are flat."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shared = _INSIDE * cv2.warpAffine(_INSIDE, warp, (SIDE, SIDE), flags=flags)
    a, b = one * shared, cv2.warpAffine(other, warp, (SIDE, SIDE), flags=flags) * shared
    cover, ab, aa, bb = (
        np.asarray(cv2.resize(values, (SIDE // TILE,) * 2, interpolation=cv2.INTER_AREA), np.float32)
        for values in (shared, a * b, a * a, b * b)
    )
    telling = (cover > 0.5) & (np.maximum(aa, bb) > FLAT**2 * cover)
    return np.where(telling, ab / np.sqrt(aa * bb + 1e-6), np.nan).astype(np.float32)


_INSIDE = np.pad(np.ones((SIDE - 2 * EDGE,) * 2, np.float32), EDGE)
