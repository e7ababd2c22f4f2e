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

PRECISIONS = ("32", "auto", "bf16")
MANY = 48
"""From this many images on, a faster copy of a network pays even if it cannot be kept for the next call."""


class Part(NamedTuple):
    """Some consecutive cases, with their pixels in memory, and their rows."""

    cohort: Cohort
    predictions: Predictions


class _Opened(NamedTuple):
    case: Case
    flag: str
    hash: NDArray[np.uint8] | None = None
    failed: bool = False


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise InputError(f'There is no precision "{precision}". Choose auto, 32 or bf16.')


def predict_in_parts(
    model: "ZooModel",
    cohort: Cohort,
    batch_size: int,
    raised: set[str],
    seen: SeenImages,
    strict: bool,
    precision: str,
) -> Iterator[Part]:
    """The rows in bounded memory. `raised` holds the picture flags that apply."""
    if batch_size < 1:
        raise InputError(f"The batch size is {batch_size}. Make it 1 or more.")
    check_precision(precision)
    runner = model.streamlined(precision, len(cohort) >= MANY)
    for cases, items in _opened_parts(model, cohort, raised, hashed=len(seen) > 0, strict=strict):
        yield Part(cases, _finished(_rows(runner, cases, items, batch_size, strict), items, seen))


def raw_probabilities(model: "ZooModel", cohort: Cohort, batch_size: int = 32) -> NDArray[Any]:
    runner = model.streamlined("32", len(cohort) >= MANY)
    parts = _opened_parts(model, cohort, set(), hashed=False, strict=True)
    each = [runner.raw_output(cases, batch_size).probabilities for cases, _ in parts]
    return np.concatenate([np.zeros((0, len(model.classes))), *each])


def _opened_parts(
    model: "ZooModel", cohort: Cohort, raised: set[str], *, hashed: bool, strict: bool
) -> Iterator[tuple[Cohort, list[_Opened]]]:
    """Threads open the next part while the caller works on this one."""
    reader = partial(_open, model, raised, hashed=hashed, strict=strict)
    start = 0
    with progress("Predicting", len(cohort)) as advance:
        for items in in_parts(map_cases(reader, cohort), lambda item: bytes_held(item.case)):
            groups = cohort.groups and cohort.groups[start : start + len(items)]
            yield Cohort((item.case for item in items), groups=groups), items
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


def _rows(
    model: "ZooModel", cases: Cohort, items: list[_Opened], batch_size: int, strict: bool
) -> Predictions:
    readable = [row for row, item in enumerate(items) if not item.failed]
    failed = [row for row, item in enumerate(items) if item.failed]
    pieces = _scored(model, cases.select(readable), [items[row].flag for row in readable], batch_size, strict)
    if failed:
        pieces.append(_without_result(model, cases.select(failed), [items[row].flag for row in failed]))
    return Predictions.concatenate(pieces).select(np.argsort(readable + failed))


def _scored(
    model: "ZooModel", cases: Cohort, flags: list[str], batch_size: int, strict: bool
) -> list[Predictions]:
    """The cases' rows, in order. Where the model refuses them, halving finds those at fault."""
    if not flags:
        return []
    try:
        raw = model.raw_output(cases, batch_size)
    except InputError as error:
        if strict and not any(flags):
            raise
        if len(flags) == 1:
            return [_without_result(model, cases, [flags[0] or error_flag(error)])]
        return [
            piece
            for half in np.array_split(np.arange(len(flags)), 2)
            for piece in _scored(model, cases.select(half), [flags[row] for row in half], batch_size, strict)
        ]
    more = {"flags": flags, "threshold": model.threshold, **raw.findings(cases)}
    return [Predictions.for_cohort(cases, model.calibrated(raw.probabilities), model.classes, **more)]


def _without_result(model: "ZooModel", cases: Cohort, flags: list[str]) -> Predictions:
    nothing = np.zeros((len(cases), len(model.classes)))
    return Predictions.for_cohort(cases, nothing, model.classes, flags=flags, threshold=model.threshold)


def _finished(found: Predictions, items: list[_Opened], seen: SeenImages) -> Predictions:
    known = np.zeros(len(items), bool)
    if hashes := {row: item.hash for row, item in enumerate(items) if item.hash is not None}:
        known[list(hashes)] = seen.contains(list(hashes.values()))
    # Dice has been taken already: it judges the region, whatever the image is called.
    outlines = found.outlines and [
        [] if call == "normal" else own for call, own in zip(found.predicted, found.outlines, strict=True)
    ]
    return found.replace(seen=known, outlines=outlines)
