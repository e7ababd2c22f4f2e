"""From files to a table of predictions, and overlays, written as they come."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError, listing
from bcus_zoo.evaluation.flags import count_flags, is_error
from bcus_zoo.evaluation.predictions import Predictions, either
from bcus_zoo.evaluation.unread import UNREAD, with_unread
from bcus_zoo.io.tables import csv_appender
from bcus_zoo.models.inputs import read_for_prediction
from bcus_zoo.models.predicting import Part
from bcus_zoo.models.zoo_model import ZooModel
from bcus_zoo.workflows.folders import PLAN
from bcus_zoo.workflows.reading import tell_problems
from bcus_zoo.workflows.scoring import heatmap_of, running

log = logging.getLogger("bcus_zoo")


@dataclass
class Tally:
    """What became of the images. `errors` has the flag of each that could not be read or measured."""

    rows: int = 0
    seen: int = 0
    given: str = ""
    flags: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)

    def counting(self, parts: Iterable[Predictions]) -> Iterator[Predictions]:
        for found in parts:
            self.rows += len(found)
            self.seen += 0 if found.seen is None else int(found.seen.sum())
            self.flags += count_flags(found.flags)
            self.errors += filter(is_error, found.flags)
            if not found.flagged.all() or not (self.given or found.failed.all()):
                self.given = either(self.given, found.given)
            yield found


def predict_files(
    model: ZooModel,
    paths: Sequence[Path],
    out: Path | None = None,
    *,
    overlays: Path | None = None,
    show: Callable[[Iterable[Predictions]], None] | None = None,
    guard: bool = True,
    reading: Mapping[str, Any] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Tally:
    """Writes the rows to `out`, or hands them to `show`. An image that fails is reported in its row.

    Nothing is written until one image has succeeded, so a command that fails at once keeps an earlier `out`.
    """
    if out is not None:
        _check_replaceable(out, paths)
    cohort = read_for_prediction(paths, {**model.reading_options, **(reading or {})}, strict=False)
    tell_problems(Cohort((), (problem for problem in cohort.problems if problem.reason not in UNREAD)))
    tally = Tally()
    with running(model, device):
        parts = model.predict_in_parts(cohort, guard=guard, strict=False, precision=precision)
        if overlays is not None:
            parts = _drawn(parts, overlays, cohort, model)
        rows = with_unread(cohort, (part.predictions for part in parts))
        first, rows = _first_success(tally.counting(rows))
        if out is not None:
            with csv_appender(out, _columns(cohort, first)) as append:
                for found in rows:
                    append(found.to_frame())
        elif show is not None:
            show(rows)
        deque(rows, maxlen=0)
    if tally.seen:
        log.warning("The model has seen %d of these images; the column `seen` marks them.", tally.seen)
    return tally


def _drawn(parts: Iterable[Part], folder: Path, cohort: Cohort, model: ZooModel) -> Iterator[Part]:
    """A model that outlines lesions gets no heat map, which would hide the very margin that it draws."""
    from bcus_zoo.visuals.overlays import overlay_paths, write_overlay

    paths, heatmap = iter(overlay_paths(folder, list(cohort), cohort)), heatmap_of([model])
    for part in parts:
        for row, (case, path) in enumerate(zip(part.cohort, paths, strict=False)):
            if not (one := part.predictions.select([row])).failed[0]:
                write_overlay(path, case, one, None if one.outlines else heatmap)
        yield part


def _first_success(rows: Iterator[Predictions]) -> tuple[Predictions, Iterator[Predictions]]:
    """The first part in which an image did not fail, and all the parts again."""
    held = []
    for found in rows:
        held.append(found)
        if not found.failed.all():
            return found, chain(held, rows)
    raise InputError(f"No image could be predicted:\n{listing([f for each in held for f in each.flags], 10)}")


def _columns(cohort: Cohort, example: Predictions) -> list[str]:
    """The header comes first, so it needs every column that a later row may fill."""
    count = len(cohort)
    everything = Predictions.for_cohort(
        cohort,
        np.tile(example.probabilities[0], (count, 1)),
        example.classes,
        threshold=example.threshold,
        seen=np.zeros(count),
        given=example.given,
        boxes=[()] * count if example.boxes else None,
        true_boxes=[None] * count if example.boxes else None,
        dice=np.zeros(count) if example.outlines and any(case.masks for case in cohort) else None,
    )
    return list(everything.to_frame())


def _check_replaceable(out: Path, inputs: Sequence[Path]) -> None:
    """Earlier predictions may be replaced; a table of labels, or a run's test result, may not."""
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out}: predictions are written as CSV. Give --out a file name that ends in .csv.")
    if not out.exists():
        return
    with out.open("rb") as file:
        header = file.readline()
    earlier_predictions = b"predicted" in header and b",p_" in header
    is_input = any(path.exists() and out.samefile(path) for path in inputs)
    in_a_run = out.name == "predictions.csv" and (out.parent / PLAN).exists()
    if is_input or in_a_run or (header and not earlier_predictions):
        raise InputError(f"{out} holds data that writing would lose. Choose another --out.")
