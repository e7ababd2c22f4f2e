"""A region's edge as a smooth closed curve, which measures lengths without the bias of a pixel staircase."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Mask

Points = NDArray[np.complex128]
"""Points as x + iy."""


@dataclass(frozen=True)
class Outline:
    """A closed curve that runs anticlockwise on the screen."""

    points: Points

    @classmethod
    def of(cls, region: Mask) -> "Outline":
        """The outer edge of the region's largest piece."""
        if not region.any():
            raise InputError("The region is empty, so there is no lesion to measure.")
        # Tracing the pixels' corners, not their centres, gives even one pixel an area.
        corners = cv2.dilate(np.pad(region, (0, 1)).astype(np.uint8), np.ones((2, 2), np.uint8))
        pieces, _ = cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        x, y = max(pieces, key=cv2.contourArea)[:, 0].T
        return cls(x + 1j * y).smoothed(1)

    def smoothed(self, sigma: float) -> "Outline":
        """Blurred along its length, by `sigma` points."""
        return Outline(gaussian_filter1d(self.points, sigma, mode="wrap"))

    def resampled(self, count: int) -> "Outline":
        """The same curve through `count` evenly spaced points."""
        closed = np.append(self.points, self.points[0])
        walked = np.append(0, np.cumsum(np.abs(np.diff(closed))))
        stops = np.linspace(0, walked[-1], count, endpoint=False)
        return Outline(np.asarray(np.interp(stops, walked, closed), np.complex128))

    @cached_property
    def xy(self) -> NDArray[np.float32]:
        return np.column_stack([self.points.real, self.points.imag]).astype(np.float32)

    @cached_property
    def _moments(self) -> dict[str, float]:
        return cv2.moments(self.xy)

    @property
    def area(self) -> float:
        return self._moments["m00"]

    @property
    def perimeter(self) -> float:
        return cv2.arcLength(self.xy, True)

    @property
    def centre(self) -> complex:
        return complex(self._moments["m10"], self._moments["m01"]) / self.area

    @property
    def hull(self) -> "Outline":
        x, y = cv2.convexHull(self.xy, clockwise=True)[:, 0].astype(np.float64).T
        return Outline(x + 1j * y)

    @cached_property
    def normals(self) -> Points:
        """Unit vectors that point out of the region."""
        return np.exp(1j * (np.angle(np.roll(self.points, -1) - np.roll(self.points, 1)) + np.pi / 2))

    @property
    def ellipse(self) -> tuple[float, float, float]:
        """The ellipse with the same second moments: its long and short half axes, and its angle."""
        xx, xy, yy = (self._moments[name] / self.area for name in ("mu20", "mu11", "mu02"))
        spread = np.hypot(xx - yy, 2 * xy)
        long, short = np.sqrt(2 * np.array([xx + yy + spread, xx + yy - spread]))
        return float(long), float(short), float(np.arctan2(2 * xy, xx - yy) / 2)
