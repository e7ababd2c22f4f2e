"""Plain shapes, in pixels: x runs right, y runs down, and (0, 0) is the first pixel's top left corner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""A picture: H×W when grey, H×W×3 (RGB) otherwise."""

Mask = NDArray[np.bool_]


class Rect(NamedTuple):
    """A block of whole pixels; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index that cuts this block from an array."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Box(NamedTuple):
    """The box round one finding. Without a label of its own it takes its image's."""

    left: float
    top: float
    right: float
    bottom: float
    label: str | None = None


class Polygon(NamedTuple):
    """A drawn outline, as (x, y) corners."""

    points: tuple[tuple[float, float], ...]
