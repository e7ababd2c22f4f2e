"""From a case to its lesion's region: the one place that decides what the method is told."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.loading import LoadedCase, load_case
from bcus_zoo.errors import InputError, listing
from bcus_zoo.io.geometry import Mask, Pixels, Rect
from bcus_zoo.io.images import as_grey
from bcus_zoo.io.regions import dice_of, outlines_of
from bcus_zoo.models.slic_svm.seeds import SEEDS, deepest_point, largest_lesion, seed_kind
from bcus_zoo.models.slic_svm.segmentation import Segmentation, Segmenter

Result = TypeVar("Result")

GIVEN = {"click": "a click", "mask": "one point of the drawn mask", "box": "a box", "drawn": "the drawn mask"}


class NoLesionError(InputError):
    """Nothing points at a lesion in this image."""


@dataclass(frozen=True)
class Finding:
    """One lesion. Arrays cover the scan area.

    Attributes:
        grey: The scan area.
        area: Where that lies in the whole picture.
        region: The lesion, grown or drawn.
        given: What the method was told, in words.
        stages: How the region was grown; `None` if it was drawn.
        truth: The drawn mask, if a grown region has one to be compared with.
    """

    grey: Pixels
    area: Rect
    region: Mask
    given: str
    stages: Segmentation | None = None
    truth: Mask | None = None

    @property
    def dice(self) -> float:
        """The overlap with all drawn lesions; NaN without them, or if the region is itself drawn."""
        return dice_of(self.region, self.truth)

    @property
    def outlines(self) -> list[NDArray[np.float64]]:
        """The region's edge as (x, y) corners in the whole picture."""
        return outlines_of(self.region, self.area)


def drawn_lesion(case: Case) -> Finding:
    """The largest drawn lesion."""
    loaded = load_case(case)
    return Finding(as_grey(loaded.pixels), loaded.area, _drawn(case, loaded), GIVEN["drawn"])


def grown_lesion(case: Case, segmenter: Segmenter, seed_from: str = "auto") -> Finding:
    """The region grown from the case's seed. Of a mask, only its deepest point is passed on."""
    kind = seed_kind(case, seed_from)
    if kind is None:
        raise NoLesionError(f"{_name(case)} lacks {SEEDS[seed_from]}.")
    loaded = load_case(case)
    box = None
    if kind == "click":
        point = _click(case, loaded.area)
    elif kind == "mask":
        point = deepest_point(_drawn(case, loaded))
    elif loaded.boxes:
        box = max(loaded.boxes, key=lambda each: (each.right - each.left) * (each.bottom - each.top))
        point = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    else:
        raise NoLesionError(f"{_name(case)} has no box within its scan area.")
    stages = segmenter(as_grey(loaded.pixels), point, box)
    return Finding(stages.grey, loaded.area, stages.region, GIVEN[kind], stages, loaded.mask)


def attempt(function: Callable[[Case], Result], case: Case) -> Result | NoLesionError:
    """The result or its fault, so that `all_found` can name every image without a lesion at once."""
    try:
        return function(case)
    except NoLesionError as fault:
        return fault


def all_found(attempts: Iterable[Result | NoLesionError]) -> list[Result]:
    outcomes = list(attempts)
    if faults := [str(outcome) for outcome in outcomes if isinstance(outcome, NoLesionError)]:
        raise InputError(
            f"{len(faults)} of {len(outcomes)} images have no lesion to measure:\n{listing(faults)}\n"
            "Give each its seed or mask, and leave out normal images."
        )
    return [outcome for outcome in outcomes if not isinstance(outcome, NoLesionError)]


def _drawn(case: Case, loaded: LoadedCase) -> Mask:
    if loaded.mask is None:
        raise NoLesionError(f"{_name(case)} has no mask.")
    if not loaded.mask.any():
        raise NoLesionError(f"{_name(case)} has no lesion drawn within its scan area.")
    return largest_lesion(loaded.mask)


def _click(case: Case, area: Rect) -> tuple[float, float]:
    x, y = case.click or (np.nan, np.nan)
    if not (area.left <= x < area.right and area.top <= y < area.bottom):
        raise InputError(
            f"{_name(case)}: the click ({x:g}, {y:g}) is outside the scan area, where x runs from "
            f"{area.left} to {area.right} and y from {area.top} to {area.bottom}. "
            "Give it as (x, y), in pixels from the top left corner."
        )
    return x - area.left, y - area.top


def _name(case: Case) -> str:
    return case.name or "An image"
