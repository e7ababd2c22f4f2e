"""Find the box within which an elastogram is coloured."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels, Rect

LEAST_CHROMA = 14
SMALLEST_SIDE = 12
# JPEG smears colour over about this many pixels.
SMEAR = 6
STRAIGHT = 0.45


def find_colour_box(panel: Pixels, b_mode: Pixels | None = None) -> Rect | None:
    """The coloured rectangle in an elastogram's panel, or `None` if there is no clear one.

    The map may have holes where the scanner got no signal, but each of its four edges must show.

    Args:
        panel: The elastogram's panel.
        b_mode: The plain panel of the same screen. With it, a tinted grey map is not taken for colour.
    """
    if panel.ndim == 2 or min(panel.shape[:2]) < SMALLEST_SIDE:
        return None
    chroma = _chroma(panel, b_mode)
    rough = _coloured_patch(chroma > LEAST_CHROMA)
    if rough is None:
        return None
    rows, columns = rough.slices
    height, width = chroma.shape
    left = _edge(chroma[rows].T, rough.left)
    top = _edge(chroma[:, columns], rough.top)
    right = _edge(chroma[rows].T[::-1], width - rough.right)
    bottom = _edge(chroma[::-1, columns], height - rough.bottom)
    if left is None or top is None or right is None or bottom is None:
        return None
    box = Rect(left, top, width - right, height - bottom)
    return box if min(box.width, box.height) >= SMALLEST_SIDE else None


def _chroma(panel: Pixels, b_mode: Pixels | None) -> NDArray[np.float32]:
    """Each pixel's distance from grey, or, if that is less, from B-mode's tint at that brightness."""
    luma, red, blue = np.asarray(cv2.cvtColor(panel, cv2.COLOR_RGB2YCrCb), np.uint8).transpose(2, 0, 1)
    red, blue = red.astype(np.float32), blue.astype(np.float32)
    chroma = np.hypot(red - 128, blue - 128)
    if b_mode is not None and b_mode.ndim == 3:
        plain = cv2.cvtColor(b_mode, cv2.COLOR_RGB2YCrCb)[::2, ::2].reshape(-1, 3)
        counts = np.bincount(plain[:, 0], minlength=256)
        seen = np.flatnonzero(counts)
        red_tint, blue_tint = (
            np.interp(np.arange(256), seen, np.bincount(plain[:, 0], plain[:, channel])[seen] / counts[seen])
            for channel in (1, 2)
        )
        chroma = np.minimum(chroma, np.hypot(red - red_tint[luma], blue - blue_tint[luma]))
    return np.asarray(chroma, np.float32)


def _coloured_patch(is_coloured: NDArray[np.bool_]) -> Rect | None:
    """The rectangle round the large patches of colour, which leaves out calipers, text and the colour bar."""
    solid = cv2.morphologyEx(is_coloured.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    x, y, width, height, area = cv2.connectedComponentsWithStats(solid, connectivity=4)[2][1:].T
    is_bar = np.minimum(width, height) < np.maximum(np.maximum(width, height) / 4, SMALLEST_SIDE)
    is_bar &= np.minimum(width, height) < max(0.12 * min(solid.shape), SMALLEST_SIDE)
    if is_bar.all():
        return None
    kept = ~is_bar & (area >= 0.15 * area[~is_bar].max())
    rect = Rect(
        int(x[kept].min()), int(y[kept].min()), int((x + width)[kept].max()), int((y + height)[kept].max())
    )
    return rect if area[kept].sum() >= 0.4 * rect.width * rect.height else None


def _edge(chroma: NDArray[np.float32], rough: int) -> int | None:
    """The row near `rough` at which colour sets in, or `None` if it does not do so along a straight line."""
    # Grey is assumed above the panel, so that a box which touches the panel's edge has a step there too.
    strip = np.pad(chroma[: rough + 3 * SMEAR], ((SMEAR, 0), (0, 0)))[rough:]
    inside = strip[2 * SMEAR : 3 * SMEAR].mean(axis=0)
    is_coloured = inside > LEAST_CHROMA
    # Half of each column's own chroma marks the true edge, however far it is smeared and whatever its hue.
    starts = np.argmax(strip >= 0.5 * inside, axis=0)[is_coloured]
    if not len(starts):
        return None
    row = int(np.convolve(np.bincount(starts, minlength=3), [1, 2, 1], "same").argmax())
    is_straight = np.count_nonzero(np.abs(starts - row) <= 1) >= STRAIGHT * len(inside)
    return max(rough + row - SMEAR, 0) if is_straight else None
