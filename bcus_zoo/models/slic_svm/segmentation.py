"""Stages 1 to 3 in a row: from a picture and one point to the lesion's region."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Mask, Pixels
from bcus_zoo.models.slic_svm.choices import require_choice
from bcus_zoo.models.slic_svm.enhancement import ENHANCEMENTS, Levels, shrink
from bcus_zoo.models.slic_svm.growth import grow_by_contrast, grow_by_threshold
from bcus_zoo.models.slic_svm.superpixels import Superpixels, find_superpixels

GROWTHS = ("threshold", "contrast")


@dataclass(frozen=True)
class Segmentation:
    """Every stage's result. `enhanced` and `superpixels` are at the working size."""

    grey: Pixels
    point: tuple[float, float]
    enhanced: Levels
    superpixels: Superpixels
    region: Mask


@dataclass(frozen=True)
class Segmenter:
    """Grows a region from a point. The defaults are the paper's.

    Attributes:
        working_size: Work in about this many pixels squared; `None` for the picture's own size.
        enhancement: `equalise` (the paper's) or `smooth`.
        n_segments: About how many superpixels.
        compactness: Higher gives squarer superpixels.
        iterations: Of SLIC's k-means.
        growth: `threshold` (the paper's) or `contrast`.
        threshold: For the paper's growth, from 0 to 1; `None` chooses one for each image.
    """

    working_size: int | None = None
    enhancement: str = "equalise"
    n_segments: int = 50
    compactness: float = 0.15
    iterations: int = 10
    growth: str = "threshold"
    threshold: float | None = None

    def __post_init__(self) -> None:
        require_choice("enhancement", self.enhancement, ENHANCEMENTS)
        require_choice("growth", self.growth, GROWTHS)
        for name in ("working_size", "n_segments", "compactness", "iterations"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")
        if self.threshold is not None and not (self.growth == "threshold" and 0 < self.threshold <= 1):
            raise InputError(
                f'threshold={self.threshold} needs growth="threshold" and a value above 0 and at most 1, '
                "as a share of the grey range. Leave it out to have one chosen for each image."
            )

    def __call__(self, grey: Pixels, point: tuple[float, float], box: Box | None = None) -> Segmentation:
        """Segments the lesion under an (x, y) point, staying within `box` if there is one."""
        height, width = grey.shape
        if not (0 <= point[0] < width and 0 <= point[1] < height):
            raise InputError(f"The seed {point} is outside the {width}×{height} picture. Give it as (x, y).")
        enhanced = ENHANCEMENTS[self.enhancement](shrink(grey, self.working_size))
        superpixels = find_superpixels(enhanced, self.n_segments, self.compactness, self.iterations)

        across, down = enhanced.shape[1] / width, enhanced.shape[0] / height
        start = (point[0] * across, point[1] * down)
        limit = box and Box(box.left * across, box.top * down, box.right * across, box.bottom * down)
        if self.growth == "threshold":
            membership = grow_by_threshold(superpixels, start, self.threshold, limit)
            votes = membership.astype(np.float32)[superpixels.labels]
        else:
            membership = grow_by_contrast(superpixels, start, limit)
            # Blurring takes the superpixels' corners off the outline.
            painted = membership.astype(np.float32)[superpixels.labels]
            votes = np.asarray(cv2.GaussianBlur(painted, (0, 0), 1.2), np.float32)
        return Segmentation(grey, point, enhanced, superpixels, _region(votes, grey.shape, point, box))


def _region(votes: Levels, shape: tuple[int, ...], point: tuple[float, float], box: Box | None) -> Mask:
    """The piece of the voted area that holds the seed, without holes."""
    enlarged = cv2.resize(votes, shape[::-1])
    x, y = int(point[0]), int(point[1])
    voted = enlarged >= min(0.45, 0.9 * enlarged[y, x])
    if box is not None:
        rows = slice(max(0, math.floor(box.top)), math.ceil(box.bottom))
        columns = slice(max(0, math.floor(box.left)), math.ceil(box.right))
        within = np.zeros_like(voted)
        within[rows, columns] = True
        voted &= within
    pieces, _ = cv2.findContours(voted.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    seeded = max(pieces, key=lambda piece: cv2.pointPolygonTest(piece, (x, y), False))
    return cv2.drawContours(np.zeros(shape, np.uint8), [seeded], 0, 1, cv2.FILLED).astype(bool)
