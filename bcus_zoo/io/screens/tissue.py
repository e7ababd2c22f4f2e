"""Pick the scan from among the things drawn on a screen."""

import cv2
import numpy as np

from bcus_zoo.io.geometry import Mask, Pixels, Rect

# Letters, rulers and calipers leave background showing in any square of this many samples.
SOLID = np.ones((5, 5), np.uint8)
SMALLEST_SCAN = 0.01
SMALLEST_PIECE = 0.002
SPECKLED = 0.35


def find_tissue(grey: Pixels, background: Mask) -> Mask | None:
    """The largest speckled patch, with the patches that line up with it; `None` if there is none."""
    drawn = (~background).astype(np.uint8)
    solid = cv2.morphologyEx(drawn, cv2.MORPH_OPEN, SOLID, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)

    # Buttons, grey bars and colour bars are constant along one direction at least.
    speckle = np.zeros(grey.shape, bool)
    speckle[1:, 1:] = (grey[1:, 1:] != grey[:-1, 1:]) & (grey[1:, 1:] != grey[1:, :-1])
    pieces = []
    for label in range(1, count):
        x, y, width, height, area = stats[label].tolist()
        if area >= SMALLEST_PIECE * grey.size:
            rect = Rect(x, y, x + width, y + height)
            speckled = np.count_nonzero(speckle[rect.slices] & (labels[rect.slices] == label))
            pieces.append((speckled, area, label, rect))
    if not pieces or max(pieces)[0] < SMALLEST_SCAN * grey.size:
        return None

    (_, _, label, main), *others = sorted(pieces, reverse=True)
    tissue = np.asarray(labels == label)
    for speckled, area, label, rect in others:
        if speckled >= SPECKLED * area and _lines_up(rect, main):
            tissue |= labels == label
    # A scan starts at the probe, towards the middle. What rises higher at the very side is a blurred header.
    side = main.width * 15 // 100
    tissue[: np.argmax(tissue[:, main.left + side : main.right - side].any(axis=1))] = False
    return tissue


def _lines_up(piece: Rect, main: Rect) -> bool:
    """Whether `piece` is a second panel, or cut off by a shadow or an implant. Thumbnails fail on size."""
    shared_rows = min(piece.bottom, main.bottom) - max(piece.top, main.top)
    shared_columns = min(piece.right, main.right) - max(piece.left, main.left)
    beside = shared_rows >= 0.5 * main.height and piece.width >= 0.12 * main.width
    stacked = (
        shared_columns >= max(0.3 * main.width, 0.7 * piece.width) and piece.height >= 0.12 * main.height
    )
    return beside or stacked
