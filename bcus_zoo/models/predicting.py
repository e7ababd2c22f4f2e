"""From cases to `Predictions`, a part at a time, for any model. Each file is decoded once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import map_cases, progress
from bcus_zoo.cohorts.opening import bytes_held, in_parts, opened
from bcus_zoo.cohorts.seen import SeenImages, image_hash
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.flags import error_flag
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.io.guard.flags import picture_flag

if TYPE_CHECKING:
    from bcus_zoo.models.zoo_model import ZooModel

WORTH_STREAMLINING = 48
"""From this many images on, a faster copy of a network saves more than making it costs."""


class Part(NamedTuple):
    """Some consecutive cases, with their pixels in memory, and their rows."""

    cohort: Cohort
    predictions: Predictions


class _Opened(NamedTuple):
    case: Case
    flag: str
    hash: NDArray[np.uint8] | None = None
    failed: bool = False


def predict_in_parts(
    model: "ZooModel", cohort: Cohort, batch_size: int, raised: set[str], seen: SeenImages, strict: bool
) -> Iterator[Part]:
    """The rows in bounded memory. `raised` holds the picture flags that apply."""
    if batch_size < 1:
        raise InputError(f"The batch size is {batch_size}. Make it 1 or more.")
    for runner, cases, items in _opened_parts(model, cohort, raised, hashed=len(seen) > 0, strict=strict):
        yield Part(cases, _finished(_rows(runner, cases, items, batch_size, strict), items, seen))


def raw_probabilities(model: "ZooModel", cohort: Cohort, batch_size: int = 32) -> NDArray[Any]:
    parts = _opened_parts(model, cohort, set(), hashed=False, strict=True)
    each = [runner.raw_output(cases, batch_size).probabilities for runner, cases, _ in parts]
    return np.concatenate([np.zeros((0, len(model.classes))), *each])


def _opened_parts(
    model: "ZooModel", cohort: Cohort, raised: set[str], *, hashed: bool, strict: bool
) -> Iterator[tuple["ZooModel", Cohort, list[_Opened]]]:
    """Each part with the model to run on it. Threads open the next part meanwhile."""
    reader = partial(_open, model, raised, hashed=hashed, strict=strict)
    runner = None if len(cohort) >= WORTH_STREAMLINING else model
    start = 0
    with progress("Predicting", len(cohort)) as advance:
        for items in in_parts(map_cases(reader, cohort), lambda item: bytes_held(item.case)):
            groups = cohort.groups and cohort.groups[start : start + len(items)]
            runner = runner or _streamlined(model, items)
            yield runner or model, Cohort((item.case for item in items), groups=groups), items
            start += len(items)
            advance(len(items))


def _open(model: "ZooModel", raised: set[str], case: Case, *, hashed: bool, strict: bool) -> _Opened:
    companions = model.companions()
    needs_masks = bool(case.masks) and model.lacks(replace(case, masks=None)) is not None
    try:
        ready = opened(
            case,
            masks=needs_masks or "masks" in companions,
            needs_masks=needs_masks,
            elastogram="elastogram" in companions,
        )
    except InputError as error:
        if strict:
            raise
        return _Opened(case, error_flag(error), failed=True)
    assert ready.crop is not None
    pixels = np.asarray(ready.image)[ready.crop.slices]
    flag = picture_flag(pixels, case.has_image) if raised else ""
    return _Opened(ready, flag if flag in raised else "", image_hash(pixels) if hashed else None)


def _streamlined(model: "ZooModel", items: list[_Opened]) -> "ZooModel | None":
    example = next((item.case for item in items if not item.flag), None)
    try:
        return example and model.streamlined(Cohort([example]))
    except InputError:  # the example's own fault, which its row will tell
        return None


def _rows(
    model: "ZooModel", cases: Cohort, items: list[_Opened], batch_size: int, strict: bool
) -> Predictions:
    def scored(rows: list[int]) -> list[tuple[list[int], Predictions]]:
        """Where the model refuses the rows, halving them finds those at fault."""
        chosen = cases.select(rows)
        try:
            raw = model.raw_output(chosen, batch_size)
        except InputError as error:
            if len(rows) > 1 and (not strict or any(items[row].flag for row in rows)):
                return scored(rows[: len(rows) // 2]) + scored(rows[len(rows) // 2 :])
            if strict and not items[rows[0]].flag:
                raise
            return [without_result(rows[0], items[rows[0]].flag or error_flag(error))]
        more = {"flags": [items[row].flag for row in rows], **raw.findings(chosen)}
        return [(rows, rows_of(chosen, model.calibrated(raw.probabilities), **more))]

    def without_result(row: int, flag: str) -> tuple[list[int], Predictions]:
        nothing = np.zeros((1, len(model.classes)))
        return [row], rows_of(cases.select([row]), nothing, flags=[flag])

    def rows_of(chosen: Cohort, probabilities: NDArray[Any], **more: Any) -> Predictions:
        return Predictions.for_cohort(chosen, probabilities, model.classes, threshold=model.threshold, **more)

    readable = [row for row, item in enumerate(items) if not item.failed]
    pieces = scored(readable) if readable else []
    pieces += [without_result(row, item.flag) for row, item in enumerate(items) if item.failed]
    order = np.argsort([row for rows, _ in pieces for row in rows])
    return Predictions.concatenate(found for _, found in pieces).select(order)


def _finished(found: Predictions, items: list[_Opened], seen: SeenImages) -> Predictions:
    known = np.zeros(len(items), bool)
    if hashes := {row: item.hash for row, item in enumerate(items) if item.hash is not None}:
        known[list(hashes)] = seen.contains(list(hashes.values()))
    # Dice has been taken already: it judges the region, whatever the image is called.
    outlines = found.outlines and [
        [] if call == "normal" else own for call, own in zip(found.predicted, found.outlines, strict=True)
    ]
    return found.replace(seen=known, outlines=outlines)
