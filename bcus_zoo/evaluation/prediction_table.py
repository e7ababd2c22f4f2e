"""Predictions as a table."""

import json
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from bcus_zoo.cohorts.case import CLASSES
from bcus_zoo.errors import printable
from bcus_zoo.evaluation.predictions import IMAGE_ALONE, SIMULATED, Predictions

OWN_COLUMNS = (
    *("image", "patient", "group", "fold", "label", "predicted"),
    *(f"p_{name}" for name in CLASSES),
    *("threshold", "lesion", "seen", "flag", "given", "simulated", "dice", "boxes", "true_boxes"),
)
SOURCE_PREFIX = "source."
"""Marks a column of the source's table whose name is one of ours."""

CORNERS = ("left", "top", "right", "bottom")


def prediction_frame(predictions: Predictions) -> pd.DataFrame:
    """Labelled predictions always have the columns of a run folder; others only those that say something."""
    p = predictions
    table: dict[str, Any] = {"image": p.images}
    for name, values in {
        "patient": p.patients,
        "group": p.groups,
        "fold": p.folds,
        "label": p.labels,
    }.items():
        table[name] = "" if values is None and p.labels is not None else values
    table["predicted"] = p.predicted
    probabilities = np.where(p.failed[:, None], np.nan, p.probabilities)
    table |= {f"p_{name}": probabilities[:, column] for column, name in enumerate(p.classes)}
    table |= {"threshold": p.threshold, "lesion": p.lesions, "seen": p.seen}
    table |= {
        "flag": p.flags if p.seen is not None or p.flagged.any() else None,
        "given": None if p.given == IMAGE_ALONE else p.given,
        "simulated": p.simulated or None,
        "dice": p.dice,
    }
    if p.boxes is not None:
        table["boxes"] = [
            json.dumps([_box(box[:4], p.classes[int(box[5])]) | {"score": box[4]} for box in found.tolist()])
            for found in p.boxes
        ]
    if p.true_boxes is not None:
        table["true_boxes"] = [
            "" if drawn is None else json.dumps([_box(box[:4], box.label) for box in drawn])
            for drawn in p.true_boxes
        ]
    for name, values in p.columns.items():
        clashes = name.casefold() in OWN_COLUMNS or name.startswith(SOURCE_PREFIX)
        table[SOURCE_PREFIX + name if clashes else name] = values
    return pd.DataFrame({name: values for name, values in table.items() if values is not None})


def printed_lines(parts: Iterable[Predictions]) -> Iterator[str]:
    """A table for the terminal, as the rows come. A flagged row says why in place of its figures."""
    width = 0
    for number, p in enumerate(parts):
        width = max(width, len("image"), *map(len, p.images))
        headings = [*(f"p_{name}" for name in p.classes), *["threshold"] * (p.threshold is not None)]
        if not number:
            yield f"{'image':{width}}  predicted  {'  '.join(headings)}  seen"
        for row in prediction_frame(p).to_dict("records"):
            figures = "  ".join(f"{row[name]:{len(name)}.3f}" for name in headings)
            said = (
                f"no diagnosis ({row['flag']})"
                if row["flag"]
                else f"{row['predicted']:9}  {figures}  {row['seen']}"
            )
            yield printable(f"{row['image']:{width}}  {said}")


def notebook_view(predictions: Predictions) -> str:
    frame = prediction_frame(predictions)
    shown = [
        name
        for name in frame
        if name in OWN_COLUMNS and name not in ("group", "given", "simulated", "boxes", "true_boxes")
    ]
    frame = frame[[name for name in shown if (frame[name] != "").any()]]
    calls = ", ".join(
        f"{count} {name or 'flagged'}"
        for name, count in pd.Series(predictions.predicted).value_counts().items()
    )
    heading = (
        f"<b>Predictions</b> for {len(predictions)} images ({calls}); input: {escape(predictions.given)}"
    )
    return f"<p>{heading}. {SIMULATED * predictions.simulated}</p>" + frame.to_html(
        max_rows=12, index=False, float_format="{:.3f}".format, border=0
    )


def _box(corners: Any, label: str | None) -> dict[str, Any]:
    return {name: round(float(value), 3) for name, value in zip(CORNERS, corners, strict=True)} | {
        "label": label
    }
