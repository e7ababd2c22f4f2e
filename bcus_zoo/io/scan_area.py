"""Find the scan on a scanner's screen, among its text, menus and borders."""

import cv2
import numpy as np

from bcus_zoo.io.geometry import Mask, Pixels, Rect
from bcus_zoo.io.screens.background import Background, find_background
from bcus_zoo.io.screens.edges import first_tissue_row, past_faint_echoes, straight_edge
from bcus_zoo.io.screens.seams import has_seam
from bcus_zoo.io.screens.tissue import find_tissue

SAMPLES = 256
SMALLEST_SIDE = 32
NARROWEST_SIDE_BORDER = 0.06
SOUND_HINT = 0.9
JPEG_BLOCK = 8


def find_scan_area(pixels: Pixels, hint: Rect | None = None) -> Rect:
    """The part of a picture that shows tissue: all of it if it is already cropped, or if no scan is found.

    Args:
        pixels: A grey or RGB picture.
        hint: A DICOM header's region. It may only trim the area found in the pixels, and only a little, so
            a wrong header does no harm and a DICOM agrees with its screenshot.
    """
    area = Rect(0, 0, pixels.shape[1], pixels.shape[0])
    for _ in range(2):  # a window's frame may hold the screen, which holds the scan
        inner = _trim(pixels[area.slices])
        if inner is None:
            break
        area = moved(inner, area)
    return _within_hint(area, hint, pixels) if hint else area


def is_dual_panel(pixels: Pixels) -> bool:
    """Whether the scan area holds two panels, side by side or stacked."""
    grey = _grey(pixels[find_scan_area(pixels).slices])
    return has_seam(grey) or has_seam(grey.T)


def moved(inner: Rect, outer: Rect) -> Rect:
    """`inner`, which counts from the corner of `outer`, in the coordinates that `outer` is given in."""
    return Rect(
        inner.left + outer.left, inner.top + outer.top, inner.right + outer.left, inner.bottom + outer.top
    )


def _within_hint(area: Rect, hint: Rect, pixels: Pixels) -> Rect:
    # A region's far corner is inclusive, and some scanners write the picture's size there.
    fits = min(hint) >= 0 and hint.right <= pixels.shape[1] + 1 and hint.bottom <= pixels.shape[0] + 1
    shared = Rect(*map(max, area[:2], hint[:2]), *map(min, area[2:], hint[2:]))
    agrees = shared.width > 0 and shared.width * shared.height >= SOUND_HINT * area.width * area.height
    return shared if fits and agrees else area


def _trim(pixels: Pixels) -> Rect | None:
    """The scan inside one surround, or `None` if there is nothing to take away."""
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST_SIDE:
        return None
    # Sampled, not averaged: averaging would fill the gaps between letters, by which text is known.
    stride = -(-max(height, width) // SAMPLES)
    samples = _grey(pixels[::stride, ::stride])
    background = find_background(samples)
    tissue = None if background is None else find_tissue(samples, background.mask)
    if background is None or tissue is None:
        return None

    # Skin touches the top of a cropped scan. Black elsewhere in it is shadow unless it ends in a straight line.
    is_screen = first_tissue_row(tissue) >= 2 and background.mask[:2].mean() >= 0.3
    margins = []
    for side in range(4):
        margin, is_straight = _margin(pixels, samples, stride, background, tissue, side)
        extent = pixels.shape[side % 2]
        is_border = is_straight and margin >= NARROWEST_SIDE_BORDER * extent
        is_border = is_border and _turned(background.mask, side)[: margin // stride].mean() >= 0.7
        margins.append(margin if is_screen or is_border else 0)
    top, left, bottom, right = margins
    area = Rect(left, top, width - right, height - bottom)
    return area if any(margins) and min(area.width, area.height) >= SMALLEST_SIDE else None


def _margin(
    pixels: Pixels, samples: Pixels, stride: int, background: Background, tissue: Mask, side: int
) -> tuple[int, bool]:
    """The pixels to cut from one side (top, left, bottom, right), and whether the scan's edge is straight."""
    pixels, samples, fill, tissue = (
        _turned(each, side) for each in (pixels, samples, background.mask, tissue)
    )
    columns = np.flatnonzero(tissue.any(axis=0))
    span = slice(columns[0], columns[-1] + 1)
    row = first_tissue_row(tissue)
    nearby = slice(max(row - 3, 0), row + 1)
    levels = samples[nearby, span][fill[nearby, span]]
    if not len(levels):
        return max(row - 1, 0) * stride, False
    level = int(np.bincount(levels).argmax())

    start = max((row - 2) * stride - 3, 0)
    strip = pixels[
        start : (row + 2) * stride + JPEG_BLOCK, span.start * stride : span.stop * stride : 2 * stride
    ]
    edge = straight_edge(_contrast(_grey(strip), level), background.noise)
    if edge is not None:
        return start + edge, True
    row = past_faint_echoes(_contrast(samples[: row + 1, span], level), fill[:, span], row)
    return max((row - 1) * stride + 1, 0), False


def _turned(array: np.ndarray, side: int) -> np.ndarray:
    """A view with that side on top."""
    array = array.swapaxes(0, 1) if side % 2 else array
    return array[::-1] if side >= 2 else array


def _contrast(grey: Pixels, level: int) -> Pixels:
    return np.abs(grey.astype(np.int16) - level).astype(np.uint8)


def _grey(pixels: Pixels) -> Pixels:
    pixels = np.ascontiguousarray(pixels)
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
