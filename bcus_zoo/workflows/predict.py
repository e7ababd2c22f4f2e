"""From files to a table of predictions, and overlays."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.models.zoo_model import ZooModel
from bcus_zoo.workflows.folders import PLAN
from bcus_zoo.workflows.reading import tell_problems
from bcus_zoo.workflows.scoring import heatmap_of, running

log = logging.getLogger("bcus_zoo")


def predict_files(
    model: ZooModel,
    paths: Sequence[Path],
    out: Path | None = None,
    *,
    overlays: Path | None = None,
    reading: Mapping[str, Any] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Predictions:
    if out is not None:
        _check_replaceable(out, paths)
    cohort = read_cohort(paths, labelled=False, **{**model.reading_options, **(reading or {})})
    tell_problems(cohort)
    with running(model, device, precision):
        found = model.predict(cohort)
    if found.seen is not None and found.seen.any():
        log.warning("The model has seen %d of these images; the column `seen` marks them.", found.seen.sum())
    if out is not None:
        found.to_csv(out)
    if overlays is not None:
        from bcus_zoo.visuals.overlays import write_overlays

        write_overlays(overlays, cohort, found, heatmap_of([model]))
    return found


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
