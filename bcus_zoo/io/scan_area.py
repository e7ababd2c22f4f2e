"""Find the scan on a scanner's screen, among its text, menus and borders."""

import numpy as np

from bcus_zoo.io.geometry import Mask, Pixels, Rect
from bcus_zoo.io.images import as_grey
from bcus_zoo.io.screens.background import Background, find_background
from bcus_zoo.io.screens.edges import first_tissue_row, past_faint_echoes, straight_edge
from bcus_zoo.io.screens.rects import moved, overlap
from bcus_zoo.io.screens.seams import has_seam
from bcus_zoo.io.screens.tissue import find_tissue

SAMPLES = 256
SMALLEST_SIDE = 32
NARROWEST_SIDE_BORDER = 0.06
SOUND_HINT = 0.95
SHARP_STEP = 14
JPEG_BLOCK = 8


def find_scan_area(pixels: Pixels, hint: Rect | None = None) -> Rect:
    """The part of a picture that shows tissue: all of it if it is already cropped, or if no scan is found.

    Args:
        pixels: A grey or RGB picture.
        hint: A DICOM header's region. It may trim the area found in the pixels only a little, so a wrong
            header does no harm and a DICOM agrees with its screenshot. Where the pixels show no scan, the
            region holds if everything outside it is plain.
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
    grey = as_grey(pixels[find_scan_area(pixels).slices])
    return has_seam(grey) or has_seam(grey.T)


def _within_hint(area: Rect, hint: Rect, pixels: Pixels) -> Rect:
    height, width = pixels.shape[:2]
    # A region's far corner is inclusive, and some scanners write the picture's size there.
    fits = min(hint) >= 0 and hint.right <= width + 1 and hint.bottom <= height + 1
    shared = overlap(area, hint)
    if not fits or min(shared.width, shared.height) < SMALLEST_SIDE:
        return area
    if area == Rect(0, 0, width, height):
        return shared if _is_plain_outside(shared, as_grey(pixels)) else area
    return shared if shared.width * shared.height >= SOUND_HINT * area.width * area.height else area


def _is_plain_outside(rect: Rect, grey: Pixels) -> bool:
    """Whether `rect` has a header above it and no tissue round it."""
    is_plain = grey[:, 1:] == grey[:, :-1]
    outside = np.ones(is_plain.shape, bool)
    outside[rect.slices] = False
    return bool(rect.top and min(is_plain[: rect.top].mean(), is_plain[outside].mean()) >= 0.75)


def _trim(pixels: Pixels) -> Rect | None:
    """The scan inside one surround, or `None` if there is nothing to take away."""
    height, width = pixels.shape[:2]
    if min(height, width) < SMALLEST_SIDE:
        return None
    # Sampled, not averaged: averaging would fill the gaps between letters, by which text is known.
    stride = -(-max(height, width) // SAMPLES)
    samples = as_grey(np.ascontiguousarray(pixels[::stride, ::stride]))
    background = find_background(samples)
    tissue = None if background is None else find_tissue(samples, background.mask)
    if background is None or tissue is None:
        return None

    edges = [_margin(pixels, samples, stride, background, tissue, side) for side in range(4)]

    def plain_share(side: int) -> float:
        rows = edges[side][0] // stride
        return float(_turned(background.mask, side)[:rows].mean()) if rows >= 2 else 0

    def is_border(side: int) -> bool:
        margin, is_sharp = edges[side]
        return (
            is_sharp and margin >= NARROWEST_SIDE_BORDER * pixels.shape[side % 2] and plain_share(side) >= 0.7
        )

    # Skin touches the top of a cropped scan. Black elsewhere in it is shadow unless it has a sharp edge.
    is_screen = plain_share(0) >= 0.3
    top, left, bottom, right = margins = [
        edges[side][0] if is_screen or is_border(side) else 0 for side in range(4)
    ]
    area = Rect(left, top, width - right, height - bottom)
    return area if any(margins) and min(area.width, area.height) >= SMALLEST_SIDE else None


def _margin(
    pixels: Pixels, samples: Pixels, stride: int, background: Background, tissue: Mask, side: int
) -> tuple[int, bool]:
    """The pixels to cut from one side (top, left, bottom, right), and whether that edge is a sharp line."""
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
    contrast = _contrast(as_grey(strip), level)
    edge = straight_edge(contrast, background.noise + 2)
    if edge is not None:
        return start + edge, straight_edge(contrast, background.noise + SHARP_STEP) is not None
    row = past_faint_echoes(_contrast(samples[: row + 1, span], level), fill[:, span], row)
    return max((row - 1) * stride + 1, 0), False


def _turned(array: np.ndarray, side: int) -> np.ndarray:
    """A view with that side on top."""
    array = array.swapaxes(0, 1) if side % 2 else array
    return array[::-1] if side >= 2 else array


def _contrast(grey: Pixels, level: int) -> Pixels:
    return np.abs(grey.astype(np.int16) - level).astype(np.uint8)
