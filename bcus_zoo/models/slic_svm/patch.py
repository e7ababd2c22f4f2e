"""The lesion and its surroundings at a standard size, so that features do not depend on the zoom."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.models.slic_svm.outline import Outline

RADIUS = 24
"""In the patch, the lesion has the area of a disc of this radius."""

OUTLINE_POINTS = 128
MOST_ENLARGED = 8
NORMAL_REACH = 10

Field = NDArray[Any]


@dataclass(frozen=True)
class Patch:
    """A cut-out with one radius to spare above and beside the lesion, and two below."""

    grey: Pixels
    outline: Outline

    @classmethod
    def of(cls, grey: Pixels, region: Mask) -> "Patch":
        outline = Outline.of(region).resampled(OUTLINE_POINTS)
        radius = max(math.sqrt(outline.area / math.pi), RADIUS / MOST_ENLARGED)
        left, top = np.maximum(outline.xy.min(axis=0) - radius, 0).astype(int)
        right, bottom = np.ceil(outline.xy.max(axis=0) + np.array([radius, 2 * radius])).astype(int)
        cut = grey[top:bottom, left:right]
        scale = RADIUS / radius
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        resized = np.asarray(cv2.resize(cut, None, fx=scale, fy=scale, interpolation=method), np.uint8)
        return cls(resized, Outline((outline.points - complex(left, top)) * scale))

    @cached_property
    def region(self) -> Mask:
        last = np.array(self.grey.shape[::-1]) - 1
        corners = np.clip(self.outline.xy, 0, last).astype(np.int32)
        return cv2.fillPoly(np.zeros(self.grey.shape, np.uint8), [corners], 1).astype(bool)

    @cached_property
    def _distance(self) -> Field:
        """From the edge: negative inside."""
        outside, inside = (
            cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3)
            for side in (~self.region, self.region)
        )
        return (outside - inside).astype(np.float32)

    @cached_property
    def interior(self) -> Mask:
        """The lesion without its margin."""
        return _or_else(self._distance < -RADIUS / 8, self.region)

    @cached_property
    def surroundings(self) -> Mask:
        """A ring of tissue half a radius wide."""
        return _or_else((self._distance > 2) & (self._distance < RADIUS / 2), self.region)

    @cached_property
    def levels(self) -> Field:
        """Echo in standard deviations of the neighbourhood, which takes out the scanner's gain."""
        # The root spreads the dark levels, where lesions lie.
        roots = np.sqrt(self.grey.astype(np.float32))
        return roots / max(float(roots[self._distance < RADIUS / 2].std()), 0.05)

    def across_margin(self, field: Field) -> Field:
        """A row for each point of the outline: the field along its normal, from inside to outside."""
        offsets = np.arange(-NORMAL_REACH, NORMAL_REACH + 1)
        places = self.outline.points[:, None] + self.outline.normals[:, None] * offsets - (0.5 + 0.5j)
        x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
        return np.asarray(cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _or_else(wanted: Mask, fallback: Mask) -> Mask:
    """A sliver has no interior, and a region that fills the picture has no surroundings."""
    return wanted if wanted.any() else fallback
