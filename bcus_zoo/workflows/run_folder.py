"""Writes what a run found: tables, figures and the report."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.splits import EXCLUDED, Split
from bcus_zoo.evaluation.calibration import Calibration
from bcus_zoo.evaluation.evaluate import evaluate, scorable_rows
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.shortcuts import check_shortcuts
from bcus_zoo.io.files import atomic_write
from bcus_zoo.io.tables import write_csv
from bcus_zoo.visuals.mistakes import worst_mistakes
from bcus_zoo.visuals.overlays import Heatmap
from bcus_zoo.visuals.plots import evaluation_plots
from bcus_zoo.visuals.report import render_report
from bcus_zoo.visuals.training_curves import training_plots
from bcus_zoo.workflows.provenance import data_hash, versions

FIRST_ROW = 2  # as a spreadsheet counts, under the header


def write_results(
    out: str | Path,
    predictions: Predictions,
    cohort: Cohort,
    *,
    settings: Mapping[str, Any],
    splits: Sequence[Split] = (),
    history: pd.DataFrame | None = None,
    calibrations: Iterable[Calibration | None] = (),
    by: str | Iterable[str] = (),
    show_images: bool = False,
    heatmap: Heatmap | None = None,
) -> Evaluation:
    """Scores the predictions and fills the run folder. The report comes last, so it marks a finished run.

    Args:
        out: The run folder. The files written here replace any of the same name.
        predictions: For the test images, named as in the cohort.
        cohort: All the run's cases.
        settings: Recorded whole in run.json. Only numbers and a few plain words reach the report.
        splits: The run's split, or its folds. Without any, every image is a test image.
        history: A row for each epoch: `stage`, `fold`, `epoch`, and `train_*` and `val_*` columns.
        calibrations: The model's, or each fold's.
        by: Columns to break the figures down by.
        show_images: Show private scans in the report. Those of the phantom and of public sets always are.
        heatmap: Gives the heat maps for the mistakes that are shown.
    """
    out = Path(out)
    cohort = with_groups(splits[0].cohort if splits and cohort.groups is None else cohort)
    fitted = [calibration for calibration in calibrations if calibration is not None]
    if predictions.groups is None:
        group_of = dict(zip((case.name for case in cohort), cohort.groups or (), strict=True))
        predictions = predictions.replace(groups=[group_of.get(name) for name in predictions.images])
    simulated = any(case.dataset == "phantom" for case in cohort)
    predictions = predictions.replace(simulated=simulated)
    scored, _ = scorable_rows(predictions)

    # What took hours to make is saved before anything is worked out from it.
    out.mkdir(parents=True, exist_ok=True)
    predictions.to_csv(out / "predictions.csv")
    write_csv(out / "split.csv", _split_table(splits or [_all_tested(cohort, predictions.images[scored])]))
    if history is not None and len(history):
        write_csv(out / "history.csv", history)
    run = {
        "settings": dict(settings),
        "seed": settings.get("seed"),
        "versions": versions(),
        "data": {"hash": data_hash(cohort), "images": len(cohort), "classes": cohort.counts},
        "held_out": {str(split.fold): split.held_out for split in splits if split.held_out is not None},
        "calibrations": [calibration.to_dict() for calibration in fitted],
    }
    _write(out / "run.json", json.dumps(run, indent=2, default=_plain).encode())

    evaluation = evaluate(predictions, by=by)
    evaluation = evaluation.extended(shortcuts=check_shortcuts(cohort, evaluation["positive"]))
    _write(out / "metrics.json", json.dumps(evaluation.to_dict(), indent=2, allow_nan=False).encode())

    footer = f"Input: {predictions.given}." + " Simulated scans: not a clinical result." * simulated
    plots = evaluation_plots(evaluation, footer)
    training = training_plots(history, footer) if history is not None and len(history) else []
    (out / "figures").mkdir(exist_ok=True)
    for plot in plots + training:
        _write(out / "figures" / f"{plot.name}.svg", plot.svg)
        _write(out / "figures" / f"{plot.name}.png", plot.png)

    rows = np.flatnonzero(scored) + FIRST_ROW
    mistakes = [(int(rows[m.row]), m) for m in worst_mistakes(evaluation, cohort, show_images, heatmap)]
    page = render_report(
        evaluation,
        cohort,
        run=run,
        plots=plots,
        training=training,
        mistakes=mistakes,
        splits=splits,
        calibrations=fitted,
    )
    _write(out / "report.html", page.encode())
    return evaluation


def _all_tested(cohort: Cohort, images: Iterable[str]) -> Split:
    tested = set(images)
    return Split(cohort, tuple("test" if case.name in tested else EXCLUDED for case in cohort), "")


def _split_table(splits: Sequence[Split]) -> pd.DataFrame:
    return pd.concat(
        [s.to_frame() if s.fold is None else s.to_frame().assign(fold=s.fold) for s in splits],
        ignore_index=True,
    )


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)
