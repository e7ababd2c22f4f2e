"""From a run's predictions.csv, or another tool's table of scores, to `Predictions`."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import CLASSES
from bcus_zoo.cohorts.layouts.cells import is_nothing, is_placeholder, without_point
from bcus_zoo.cohorts.layouts.columns import its_columns, open_table
from bcus_zoo.cohorts.layouts.reading import Reading, how_to_map
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.prediction_table import CORNERS, SOURCE_PREFIX
from bcus_zoo.evaluation.predictions import IMAGE_ALONE, Predictions, improper_rows
from bcus_zoo.evaluation.score_columns import score_columns
from bcus_zoo.io.geometry import Box
from bcus_zoo.io.tables import Table, unescaped

_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_predictions(
    path: Path,
    *,
    threshold: float | None = None,
    labels: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Predictions:
    """Reads a CSV file or a workbook with a row for each image.

    Args:
        path: It needs `p_malignant`, with or without `p_benign` and `p_normal`; or one column such as
            `score` or `probability`, which is taken as the probability of malignant.
        threshold: Makes the diagnoses, in place of any that the table has.
        labels: Other spellings of the classes, such as `{"0": "benign", "1": "malignant"}`.
        columns: The table's name for a role, such as `{"score": "output"}`; "" means that it has none.
        encoding: That of a CSV file, if not UTF-8.
    """
    reading = Reading(ReadOptions(labels or {}, columns or {}, encoding), labelled=False)
    table = open_table(path, reading)
    roles = score_columns(table, columns or {}, labels or {})
    if not table.rows:
        raise InputError(f"{path} has no rows under its header. Add one for each image.")
    cells = _Cells(table, roles)

    def class_name(text: str) -> str:
        if (name := reading.label(text)) not in CLASSES:
            raise ValueError(how_to_map(text) if name is None else "cannot be skipped here. Remove the row.")
        return str(name)

    truth = cells.read("label", class_name)
    classes, probabilities = _probabilities(cells, set(truth or ()))
    calls = cells.read("predicted", class_name) if threshold is None else None
    if strange := set(calls or ()) - {None, *classes}:
        raise InputError(
            f"{path} predicts {min(strange)} but has no probability for it. Add a p_{min(strange)} column."
        )
    if "score" in roles and calls and "benign" in calls and probabilities[:, 1].min() >= 0.5:
        raise InputError(
            f'{path}: "{roles["score"]}" is 0.5 or more for benign calls too, '
            "so it may be the confidence in each "
            "call. Give the probability of malignant, in a column named p_malignant."
        )
    predictions = Predictions(
        probabilities,
        classes,
        images=cells.read("image", str, required=True, if_flagged="?"),
        labels=truth,
        patients=cells.read("patient", _patient),
        groups=cells.read("group", str),
        lesions=cells.read("lesion", without_point),
        folds=cells.read("fold", without_point),
        columns={
            unescaped(name).removeprefix(SOURCE_PREFIX): [unescaped(row[name]) for row in table.rows.values()]
            for name in table.columns
            if name not in roles.values()
        },
        threshold=cells.read("threshold", _share) if threshold is None else threshold,
        flags=cells.read("flag", str),
        seen=cells.read("seen", _truth),
        boxes=cells.read("boxes", lambda text: _found_boxes(text, classes), required=True, if_flagged="[]"),
        true_boxes=cells.read("true_boxes", _true_boxes),
        dice=cells.read("dice", _share),
        simulated=any(cells.read("simulated", _truth) or ()),
        given=next(filter(None, cells.read("given", str) or ()), IMAGE_ALONE),
    )
    return (
        predictions
        if calls in (None, [call or None for call in predictions.predicted])
        else predictions.replace(predicted=calls)
    )


class _Cells:
    """Reads a column at a time, and names the row of a cell that it cannot."""

    def __init__(self, table: Table, roles: dict[str, str]) -> None:
        self.table, self.roles = table, roles

    def read(
        self, role: str, parse: Callable[[str], Any], required: bool = False, if_flagged: str = ""
    ) -> list[Any] | None:
        if role not in self.roles:
            return None
        values, column = [], self.roles[role]
        for number, row in self.table.rows.items():
            text = unescaped(row[column]) or (if_flagged if row.get(self.roles.get("flag", "")) else "")
            try:
                if required and not text:
                    raise ValueError("is empty. Fill it in, or remove the row.")
                values.append(None if is_nothing(text) and not required else parse(text))
            except ValueError as error:
                raise InputError(f'{self.table.path}, row {number}: {column} "{text[:60]}" {error}') from None
        return values


def _probabilities(cells: _Cells, labels: set[str]) -> tuple[tuple[str, ...], NDArray[np.float64]]:
    table, roles = cells.table, cells.roles
    classes = sorted(
        (name for name in CLASSES if f"p_{name}" in roles),
        key=lambda name: table.columns.index(roles[f"p_{name}"]),
    )
    if len(classes) > 1:
        even = str(1 / len(classes))
        probabilities = np.array([cells.read(f"p_{name}", _share, True, even) for name in classes]).T
        for row in improper_rows(probabilities):
            raise InputError(
                f"{table.path}, row {list(table.rows)[row]}: "
                f"the probabilities sum to {probabilities[row].sum():.3g}. "
                "Give a column for every class, so that they sum to 1."
            )
        return tuple(classes), probabilities
    scores = cells.read("p_malignant" if classes else "score", _share, required=True)
    if scores is None:
        raise InputError(
            f"{table.path} has no probability of malignant. {its_columns(table)} "
            "Name it p_malignant, or choose it with --column score=NAME."
        )
    other = "normal" if "normal" in labels and "benign" not in labels else "benign"
    return (other, "malignant"), np.column_stack([1 - np.array(scores), scores])


def _share(text: str) -> float:
    """A decimal comma is safe here: no value reaches a thousands' separator."""
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise ValueError("is not a number. Correct it.")
    if not -1e-6 <= value <= 1 + 1e-6:
        raise ValueError(
            "is not between 0 and 1. Divide percentages by 100, and pass logits through a sigmoid."
        )
    return value


def _patient(text: str) -> str | None:
    return None if is_placeholder(text) else without_point(text)


def _truth(text: str) -> bool:
    if text.casefold() not in _TRUTHS:
        raise ValueError("is not true or false. Correct it.")
    return _TRUTHS[text.casefold()]


def _boxes(text: str, build: Callable[[list[float], dict[str, Any]], Any]) -> list[Any]:
    try:
        return [build([float(box[corner]) for corner in CORNERS], box) for box in json.loads(text)]
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            "is not a list of boxes as bcus writes them. Use the unedited file, or rename the column."
        ) from None


def _found_boxes(text: str, classes: tuple[str, ...]) -> list[Any]:
    return _boxes(text, lambda corners, box: [*corners, float(box["score"]), classes.index(box["label"])])


def _true_boxes(text: str) -> tuple[Box, ...]:
    return tuple(_boxes(text, lambda corners, box: Box._make([*corners, box["label"]])))
