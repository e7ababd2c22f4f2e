"""Other fields of view: a wider probe, a shallower setting, or the tissue beside the lesion alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels, Rect

Lines = NDArray[np.intp]

# Shares of the scan's width.
_CLEARANCE = 0.05
_NARROWEST_STRIP = 0.1


@dataclass(frozen=True)
class Field:
    """A new scan, as the columns of the old one that it shows, down to the row `bottom`."""

    columns: Lines
    bottom: int

    def fitted(self, size: tuple[int, ...]) -> Rect:
        """Where it lies in an input, scaled and placed as any scan is."""
        scale = min(size[0] / self.bottom, size[1] / len(self.columns))
        height, width = max(1, round(self.bottom * scale)), max(1, round(len(self.columns) * scale))
        left = (size[1] - width) // 2
        return Rect(left, 0, left + width, height)

    def of(self, picture: Pixels) -> Pixels:
        canvas, place = np.zeros_like(picture), self.fitted(picture.shape)
        shown = picture[: self.bottom].take(self.columns, axis=1)
        canvas[place.slices] = cv2.resize(shown, (place.width, place.height), interpolation=cv2.INTER_LINEAR)
        return canvas


def wider(rng: np.random.Generator, scan: Rect, mask: Pixels) -> Field:
    """The scan continued sideways with mirror images of the tissue beside the lesion, and cut shallower."""
    _, top, _, height = cv2.boundingRect(mask)
    shallowest = min(scan.bottom, max(0.65 * scan.bottom, top + 1.5 * height))
    bottom = round(rng.uniform(shallowest, scan.bottom))
    extra = max(0.0, rng.uniform(1.0, 1.8) * bottom - scan.width)
    left, right = _strips(scan, mask)
    before = extra * (rng.random() if len(left) and len(right) else bool(len(left)))
    columns = [
        _mirrored(left, round(before))[::-1],
        np.arange(scan.left, scan.right),
        _mirrored(right[::-1], round(extra - before)),
    ]
    return Field(np.concatenate(columns), bottom)


def without_lesion(rng: np.random.Generator, scan: Rect, mask: Pixels) -> Field | None:
    """A scan of the wider strip beside the lesion, which leaves out its shadow too; `None` without one."""
    strip = max(_strips(scan, mask), key=len)
    if len(strip) < 2 * _NARROWEST_STRIP * scan.width:
        return None
    return Field(_mirrored(strip, round(scan.width * rng.uniform(1, 1.6))), scan.bottom)


def _strips(scan: Rect, mask: Pixels) -> tuple[Lines, Lines]:
    """The columns left and right of all lesions. A strip too narrow to look like tissue is empty."""
    left, _, width, _ = cv2.boundingRect(mask)
    gap = round(_CLEARANCE * scan.width)
    # The outermost columns are often the screen's border.
    first, last = np.arange(scan.left + 2, left - gap), np.arange(left + width + gap, scan.right - 2)
    least = _NARROWEST_STRIP * scan.width
    return first if len(first) >= least else first[:0], last if len(last) >= least else last[:0]


def _mirrored(strip: Lines, count: int) -> Lines:
    """So many columns, walking the strip to and fro from its start."""
    return np.resize(np.concatenate([strip, strip[::-1]]), count) if len(strip) else strip
