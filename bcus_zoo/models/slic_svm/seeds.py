"""What a user may give to point at a lesion, and the one point that it comes down to."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from bcus_zoo.cohorts.case import Case
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Mask
from bcus_zoo.models.inputs import as_cohort

Sample = Case | tuple[Any, Any]
"""A case, or a pair of an image (file or array) and its seed."""

SEEDS = {"auto": "a click, a box or a mask", "click": "a click", "mask": "a mask", "box": "a box"}


def as_case(sample: Sample) -> Case:
    if isinstance(sample, Case):
        return sample
    if not isinstance(sample, tuple | list) or len(sample) != 2:
        raise InputError(
            f"Each sample must be a Case or a pair (image, seed), not a {type(sample).__name__}. "
            "A seed is a click (x, y), a box (left, top, right, bottom) or a mask."
        )
    image, seed = sample
    case = as_cohort(Case(image), seeds=[seed])[0]
    # Alone in its cohort, every array would be called "array 0".
    return case if isinstance(case.image, Path) else replace(case, name="")


def seed_kind(case: Case, wanted: str = "auto") -> str | None:
    """Which of `click`, `mask` and `box` the case will be seeded by; `None` if it lacks what is wanted."""
    offers = {
        "click": case.click is not None,
        "mask": bool(case.masks),
        "box": bool(case.boxes or case.masks),
    }
    return next((kind for kind, offered in offers.items() if offered and wanted in ("auto", kind)), None)


def deepest_point(mask: Mask) -> tuple[float, float]:
    """The (x, y) point farthest from the mask's edge. A centroid can lie outside a bent lesion."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        raise InputError("The mask is empty, so it gives no seed.")
    cut = np.pad(mask[top : top + height, left : left + width], 1)
    # OpenCV's transform is faster, but breaks ties between deepest points differently from run to run.
    depth = distance_transform_edt(cut)
    # A bar has a whole ridge of deepest points: take the middle one.
    rows, columns = np.nonzero(depth == depth.max())
    middle = len(rows) // 2
    return float(left + columns[middle] - 0.5), float(top + rows[middle] - 0.5)


def largest_lesion(mask: Mask) -> Mask:
    _, pieces, found, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    return np.asarray(pieces == 1 + np.argmax(found[1:, cv2.CC_STAT_AREA]))
