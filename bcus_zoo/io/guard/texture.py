"""What sets a scan apart: grain everywhere, echoes that lie level, thin bright lines, and little colour.

`scan_texture.json` is fitted to these numbers, so a change here needs `python -m benchmarks.guard.fit`.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels
from bcus_zoo.io.images import as_grey

CELL = 16
CELLS = 100
SCALES = 3
QUANTILES = (0.15, 0.5, 0.85)
DARK = 0.06
FAINT = 1e-3

Values = NDArray[Any]


def small_grey(pixels: Pixels) -> Pixels:
    """The picture at about `CELLS` cells, in its own shape: stretching would make any texture lie level."""
    aspect = np.clip(pixels.shape[1] / pixels.shape[0], 1 / 6, 6)
    width, height = (CELL * round(float(np.sqrt(CELLS * share))) for share in (aspect, 1 / aspect))
    stride = max(1, min(pixels.shape[0] // height, pixels.shape[1] // width) // 2)
    grey = as_grey(np.ascontiguousarray(pixels[::stride, ::stride]))
    method = cv2.INTER_AREA if grey.size > width * height else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (width, height), interpolation=method), np.uint8)


def describe(pixels: Pixels, small: Pixels) -> Values:
    """The features of a picture and its `small_grey`."""
    shares = np.bincount(small.ravel(), minlength=256).cumsum() / small.size
    tones = np.searchsorted(shares, (0.02, 0.25, 0.5, 0.75, 0.98))
    grey: Values = small.astype(np.float32) / np.float32(max(tones[-1], 16))  # gain is a scanner's setting
    grid = small.shape[1] // CELL, small.shape[0] // CELL
    brightness = _by_cell(grey, grid)
    maps = [brightness]
    strengths = []
    for _ in range(SCALES):
        strength, *shapes = _grain(grey, grid)
        strengths.append(strength)
        maps += shapes
        grey = _by_cell(grey, (grey.shape[1] // 2, grey.shape[0] // 2))
    maps += [np.log(strengths[0] / (brightness + DARK)), *np.diff(np.log(strengths), axis=0)]

    # Shadows and a screen's plain fills say nothing either way, so only their share counts.
    shows = (brightness > DARK) & (strengths[0] > 3 * FAINT)
    cells = np.sort(np.stack(maps)[:, shows if shows.sum() >= 4 else np.ones_like(shows)], axis=1)
    spread = cells[:, [round(share * (cells.shape[1] - 1)) for share in QUANTILES]]
    is_flat = (strengths[0] <= 3 * FAINT) & (brightness > DARK)
    top, bottom = np.array_split(brightness, 2)
    layout = [shows.mean(), is_flat.mean(), top.mean() - bottom.mean()]
    return np.concatenate([spread.ravel(), tones / 255, layout, _colour(pixels)])


def _grain(grey: Values, grid: tuple[int, int]) -> list[Values]:
    """For each cell: the strength of its detail, then that detail's shape."""
    down, across, bend_down, bend_across = (
        cv2.Sobel(grey, -1, *order, ksize=1) for order in ((0, 1), (1, 0), (0, 2), (2, 0))
    )
    slope_down, slope_across, curve_down, curve_across = (
        _by_cell(np.abs(values), grid) + FAINT for values in (down, across, bend_down, bend_across)
    )
    power = _by_cell(down * down + across * across, grid) + FAINT**2
    slope = slope_down + slope_across
    ridges = _by_cell(bend_down * np.abs(bend_down), grid) / (_by_cell(bend_down**2, grid) + FAINT**2)
    return [
        slope / 2,
        np.log(slope_down / slope_across),
        np.log(curve_down / curve_across),
        np.log(curve_down / slope_down),
        np.log(power / slope**2),  # an object's edge holds much of the power in few pixels; speckle does not
        np.abs(_by_cell(down * across, grid)) / power,
        ridges,
    ]


def _by_cell(values: Values, grid: tuple[int, int]) -> Values:
    return cv2.resize(values, grid, interpolation=cv2.INTER_AREA)


def _colour(pixels: Pixels) -> list[float]:
    """How much of the picture has a colour that no single tint explains."""
    if pixels.ndim == 2:
        return [0, 0]
    stride = max(1, round((pixels.size / 3000) ** 0.5))
    samples = pixels[::stride, ::stride].reshape(-1, 3) / 255
    grey = samples.mean(axis=1)
    curves = np.stack([grey, grey**2, grey**3], axis=1)
    left = np.abs(samples - curves @ np.linalg.lstsq(curves, samples)[0]).max(axis=1)
    return [float(np.mean(left > 0.02)), float(np.mean(left > 0.1))]
