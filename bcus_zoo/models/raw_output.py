"""A model's answer before calibration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case, map_cases
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.io.geometry import Mask, Rect
from bcus_zoo.io.regions import dice_of, outlines_of


class LesionMap(NamedTuple):
    """The probability of a lesion over a network's input, and where the scan lies in that."""

    values: NDArray[np.float32]
    placement: Placement

    def region(self) -> Mask:
        """Where the map, laid over the scan area, exceeds a half. Only that part is resized."""
        values, area = self.values[self.placement.target.slices], self.placement.area
        region = np.zeros((area.height, area.width), bool)
        x, y, width, height = cv2.boundingRect((values > 0.5).astype(np.uint8))
        if not width:
            return region
        size = np.array([area.width, area.height])
        scale = size / values.shape[::-1]
        corners = np.array([[x - 1, y - 1], [x + width + 1, y + height + 1]]) * scale + [[-2], [2]]
        corners = corners.astype(int).clip(0, size)
        window, source = Rect(*corners.ravel().tolist()), np.minimum(corners / scale, values.shape[::-1])
        resized = Image.fromarray(values).resize(
            (window.width, window.height), Image.Resampling.BILINEAR, tuple(source.ravel())
        )
        region[window.slices] = np.asarray(resized) > 0.5
        return region


@dataclass
class RawOutput:
    """A model's answer for a cohort.

    Attributes:
        probabilities: N×classes.
        details: Further arguments of `Predictions`, such as `boxes`, `dice` or `given`.
        maps: For each image, if the model outlines lesions by a map.
    """

    probabilities: NDArray[np.floating[Any]]
    details: dict[str, Any] = field(default_factory=dict)
    maps: list[LesionMap] = field(default_factory=list)

    @classmethod
    def joined(cls, outputs: Iterable["RawOutput"]) -> "RawOutput":
        """Batches one after the other. Their details must have an entry for each image."""
        each = list(outputs)
        details = {name: [row for one in each for row in one.details[name]] for name in each[0].details}
        maps = [row for one in each for row in one.maps]
        return cls(np.concatenate([one.probabilities for one in each]), details, maps)

    def findings(self, cohort: Cohort) -> dict[str, Any]:
        """The `details`, with the outlines and Dice scores of the maps."""
        if not self.maps:
            return self.details
        outlines, dice = zip(*map_cases(_outlined, [*zip(cohort, self.maps, strict=True)]), strict=True)
        return self.details | {"outlines": outlines, "dice": None if np.isnan(dice).all() else dice}


def mean_maps(outputs: Sequence[RawOutput]) -> list[LesionMap]:
    """The mean over the models that make maps, and lay them out as the first of them does."""
    return [
        first._replace(
            values=np.mean([m.values for m in (first, *rest) if m.placement == first.placement], 0)
        )
        for first, *rest in zip(*(output.maps for output in outputs if output.maps), strict=True)
    ]


def _outlined(pair: tuple[Case, LesionMap]) -> tuple[list[NDArray[np.float64]], float]:
    case, found = pair
    region, drawn = found.region(), load_case(case).mask if case.masks else None
    return outlines_of(region, found.placement.area), dice_of(region, drawn)
