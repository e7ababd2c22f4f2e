"""Does an exported file say what `predict` says?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import LoadedCase, load_case
from bcus_zoo.evaluation.diagnosis import decide
from bcus_zoo.io.geometry import Mask, Rect
from bcus_zoo.io.regions import outlines_of
from bcus_zoo.models.zoo_model import ZooModel

TOLERANCE = 1e-3
"""For probabilities and box scores; and for corners, as a share of the scan's longer side."""
TIE = 1e-5
STRAY_BOXES = 0.1
"""Rounding can tip a box over the lowest score, or change which of two overlapping ones is kept."""
STRAY_PIXELS = 0.01
"""The share of a lesion that may differ, since rounding moves pixels of its rim across the threshold."""
STRAY_MASKS = 0.01
"""Of two regions that are equally sure, rounding decides which is the lesion."""
CHUNK = 8


@dataclass
class Agreement:
    """How a file compares with `predict` on some images.

    Attributes:
        images: How many were compared.
        largest_difference: Between two probabilities.
        cut: How many of them `predict` cut to a scan area. The file was given that area.
        faults: Each disagreement, in words.
    """

    images: int = 0
    largest_difference: float = 0.0
    cut: int = 0
    faults: list[str] = field(default_factory=list)


def compare_with_predict(session: onnxruntime.InferenceSession, model: ZooModel, cohort: Cohort) -> Agreement:
    result, stray_boxes, stray_masks = Agreement(), [], []
    for name, loaded, found, wanted in _pairs(session, model, cohort):
        difference = float(np.abs(found["probabilities"] - wanted.probabilities[0]).max())
        result.images += 1
        result.cut += loaded.pixels.shape[:2] != loaded.size
        result.largest_difference = max(result.largest_difference, difference)
        diagnosis = decide(found["probabilities"][None].astype(float), model.classes, model.threshold)[0]
        if not difference <= TOLERANCE:
            result.faults.append(f"{name}: the probabilities differ by {difference:.2g}")
        elif found["predicted"].item() != model.classes[diagnosis]:
            result.faults.append(f"{name}: the diagnosis does not follow the threshold")
        if "boxes" in found:
            stray_boxes += _stray_boxes(found["boxes"], wanted.boxes[0], loaded.area)
        if "lesion_mask" in found and not _same_region(found["lesion_mask"], wanted.outlines[0], loaded.area):
            stray_masks.append(f"{name}: the masks differ")
    if len(stray_masks) > STRAY_MASKS * result.images:
        result.faults += stray_masks
    if sum(stray_boxes) > max(2, STRAY_BOXES * len(stray_boxes)):
        result.faults.append(f"{sum(stray_boxes)} of {len(stray_boxes)} boxes have no counterpart")
    return result


def inputs_for(session: onnxruntime.InferenceSession, loaded: LoadedCase) -> dict[str, NDArray[np.uint8]]:
    """A case's scan area as the file takes it. What the case lacks is an empty array."""
    absent = np.zeros((0, 0), np.uint8)
    arrays = {
        "image": np.atleast_3d(loaded.pixels if loaded.has_image else absent),
        "elastogram": np.atleast_3d(absent if loaded.elastogram is None else loaded.elastogram),
        "mask": absent if loaded.mask is None else loaded.mask.astype(np.uint8),
    }
    return {value.name: arrays[value.name] for value in session.get_inputs()}


def _pairs(
    session: onnxruntime.InferenceSession, model: ZooModel, cohort: Cohort
) -> Iterator[tuple[str, LoadedCase, dict[str, Any], Any]]:
    """For each case: its name, its pixels, the file's outputs, and its row from `predict`."""
    inputs = {value.name for value in session.get_inputs()}
    outputs = [value.name for value in session.get_outputs()]
    for start in range(0, len(cohort), CHUNK):
        cases = cohort.select(range(start, min(start + CHUNK, len(cohort))))
        wanted = model.predict(cases, guard=False)
        for row, case in enumerate(cases):
            loaded = load_case(case, annotations="mask" in inputs, elastogram="elastogram" in inputs)
            found = dict(zip(outputs, session.run(outputs, inputs_for(session, loaded)), strict=True))
            yield case.name, loaded, found, wanted.select([row])


def _stray_boxes(found: NDArray[Any], wanted: NDArray[Any], area: Rect) -> list[bool]:
    """For each box of either side, whether the other has none like it. Of tied boxes any may be kept."""
    side = max(area.width, area.height)
    scale = np.array([side, side, side, side, 1, 1])
    sides = (found + np.array([*area[:2], *area[:2], 0, 0])) / scale, np.reshape(wanted, (-1, 6)) / scale
    return [
        not (np.abs(others - box).max(1) <= TOLERANCE).any()
        for own, others in (sides, sides[::-1])
        for box in own
        if np.count_nonzero(np.abs(own[:, 4] - box[4]) < TIE) == 1
    ]


def _same_region(found: Mask, wanted: Sequence[NDArray[Any]], area: Rect) -> bool:
    # `predict` keeps only outlines, which know nothing of holes, so both go through them.
    ours, theirs = _filled(outlines_of(found, area), area), _filled(wanted, area)
    allowed = max(STRAY_PIXELS * np.count_nonzero(theirs), TOLERANCE * theirs.size)
    return bool(np.count_nonzero(ours != theirs) <= allowed)


def _filled(outlines: Sequence[NDArray[Any]], area: Rect) -> NDArray[np.uint8]:
    canvas = np.zeros((area.height, area.width), np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, [(np.asarray(outline) - area[:2]).astype(np.int32)], (1,))
    return canvas
