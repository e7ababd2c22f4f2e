"""The one result that every model gives."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bcus_zoo.cohorts.case import CLASSES
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.diagnosis import decide, positive_class
from bcus_zoo.evaluation.flags import is_error
from bcus_zoo.io.geometry import Box

if TYPE_CHECKING:
    import pandas as pd

IMAGE_ALONE = "the image alone"
SIMULATED = (
    "These scans are simulated. The scores show that the software works; they are not clinical results."
)
SUM_TOLERANCE = 0.02  # room for three probabilities rounded to two decimals

Text = NDArray[np.object_]

# Everything held for each row, with what stands in for it where one of several joined parts lacks it.
_PER_ROW: dict[str, Any] = {
    "images": "",
    "labels": "",
    "patients": "",
    "groups": "",
    "lesions": "",
    "folds": "",
    "threshold": np.nan,
    "predicted": "",
    "flags": "",
    "seen": False,
    "boxes": (),
    "true_boxes": None,
    "dice": np.nan,
    "outlines": (),
}


class Predictions:
    """Class probabilities for some images, with what is known about each.

    Ids and labels are held as text, with "" where one is unknown, and as `None` where all are.

    Args:
        probabilities: Images × classes. For two classes, the positive one's column alone will do.
        classes: Two or three of benign, malignant and normal, in the columns' order.
        images: A name for each image.
        labels: The true classes, by name or by index into `classes`.
        patients: Patient ids.
        groups: Ids that join the images of a patient and their copies. Intervals resample these.
        lesions: Tells apart the lesions of one patient.
        folds: The cross-validation fold that tested each image.
        columns: Further columns by name, for breakdowns.
        threshold: The operating point, one for all rows or one each. `None` takes the likeliest class.
        predicted: The diagnoses, where they were made by some other rule than the threshold.
        flags: Why an image gets no diagnosis, such as "blank"; "" for one that does. A flagged row has equal
            probabilities, no boxes or outlines and a Dice score of 0, whatever is given for it.
        seen: Whether the model was trained or calibrated on the image.
        boxes: For each image, K×6: left, top, right, bottom, score and index into `classes`.
        true_boxes: For each image, the annotated boxes, or `None` where nobody drew any.
        dice: For each image, the Dice score of the model's region; NaN without a drawn mask.
        outlines: For each image, the model's regions as K×2 polygons.
        given: What the model was given, such as "a click". It is shown beside every figure.
        simulated: Whether any image is of the phantom. Every result then says that it is not clinical.

    Positions are in the pixels of the original picture.

    >>> Predictions([0.1, 0.8], ["benign", "malignant"], threshold=0.3).predicted.tolist()
    ['benign', 'malignant']
    """

    def __init__(
        self,
        probabilities: ArrayLike,
        classes: Sequence[str],
        *,
        images: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
        patients: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        lesions: Iterable[Any] | None = None,
        folds: Iterable[Any] | None = None,
        columns: Mapping[str, Iterable[Any]] | None = None,
        threshold: ArrayLike | None = None,
        predicted: Iterable[Any] | None = None,
        flags: Iterable[str | None] | None = None,
        seen: ArrayLike | None = None,
        boxes: Iterable[ArrayLike] | None = None,
        true_boxes: Iterable[Sequence[Box] | None] | None = None,
        dice: ArrayLike | None = None,
        outlines: Iterable[Sequence[ArrayLike]] | None = None,
        given: str = IMAGE_ALONE,
        simulated: bool = False,
    ) -> None:
        self.classes = _checked_classes(classes)
        table = _as_table(probabilities, self.classes)
        self.flags = _text([""] * len(table) if flags is None else flags)
        if len(self.flags) == len(table):
            table[self.flagged] = 1 / len(self.classes)
        self.probabilities = _checked_probabilities(table)
        self.images = _text(map("row {}".format, range(len(self))) if images is None else images)
        self.labels = self._class_names(labels)
        self.patients = _text_if_any(patients)
        self.groups = _text_if_any(groups)
        self.lesions = _text_if_any(lesions)
        self.folds = _text_if_any(folds)
        self.columns = {name: _text(values) for name, values in (columns or {}).items()}
        self.threshold = _compact_threshold(threshold)
        self.seen = None if seen is None else np.asarray(seen, dtype=bool)
        self.boxes = (
            None if boxes is None else [np.asarray(found, dtype=float).reshape(-1, 6) for found in boxes]
        )
        self.true_boxes = None if true_boxes is None else list(true_boxes)
        self.dice = None if dice is None else np.asarray(dice, dtype=float)
        self.outlines = None if outlines is None else [list(found) for found in outlines]
        self.given, self.simulated = given, simulated
        self._calls = self._class_names(predicted)
        self._check_lengths()
        self._withhold_findings()

    @classmethod
    def for_cohort(
        cls, cohort: Cohort, probabilities: ArrayLike, classes: Sequence[str], **more: Any
    ) -> "Predictions":
        """Predictions with a row for each case, and the cohort's names, labels, ids and columns."""
        names = dict.fromkeys(name for case in cohort for name in case.columns)
        known: dict[str, Any] = {
            "images": [case.name for case in cohort],
            "labels": [case.label for case in cohort],
            "patients": [case.patient for case in cohort],
            "groups": cohort.groups,
            "simulated": any(case.dataset == "phantom" for case in cohort),
            "lesions": [case.lesion for case in cohort],
            "columns": {name: [case.columns.get(name) for case in cohort] for name in names},
        }
        return cls(probabilities, classes, **(known | more))

    @classmethod
    def concatenate(cls, parts: Iterable["Predictions"]) -> "Predictions":
        """The rows of all parts, each keeping its own threshold."""
        parts = list(parts)
        if len({part.classes for part in parts}) != 1:
            raise InputError("To be joined, predictions must have the same classes.")
        fields = [part._fields() for part in parts]

        def joined(pieces: list[Any], filler: Any) -> list[Any] | None:
            if all(piece is None for piece in pieces):
                return None
            filled = (
                [filler] * len(part) if piece is None else piece
                for part, piece in zip(parts, pieces, strict=True)
            )
            return [value for piece in filled for value in piece]

        rows: dict[str, Any] = {
            name: joined([field[name] for field in fields], filler) for name, filler in _PER_ROW.items()
        }
        names = dict.fromkeys(name for part in parts for name in part.columns)
        rows["columns"] = {name: joined([part.columns.get(name) for part in parts], "") for name in names}
        probabilities = np.concatenate([part.probabilities for part in parts])
        simulated = any(part.simulated for part in parts)
        given = either(*(part.given for part in parts if not part.flagged.all())) or parts[0].given
        return cls(probabilities, parts[0].classes, given=given, simulated=simulated, **rows)

    @classmethod
    def from_csv(cls, path: str | Path, **options: Any) -> "Predictions":
        """Reads a run's `predictions.csv`, or another tool's scores. `read_predictions` has the options."""
        from bcus_zoo.evaluation.read_predictions import read_predictions

        return read_predictions(Path(path), **options)

    def __len__(self) -> int:
        return len(self.probabilities)

    def __repr__(self) -> str:
        return f"Predictions({len(self)} images, classes {', '.join(self.classes)}, given {self.given})"

    def _repr_html_(self) -> str:
        from bcus_zoo.evaluation.prediction_table import notebook_view

        return notebook_view(self)

    @property
    def positive(self) -> str:
        """The class that the threshold applies to."""
        return positive_class(self.classes)

    @property
    def scores(self) -> NDArray[np.float64]:
        """The probability of the positive class."""
        return self.probabilities[:, self.classes.index(self.positive)]

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Which images have no diagnosis; `flags` says why."""
        return np.asarray(self.flags != "", dtype=bool)

    @property
    def failed(self) -> NDArray[np.bool_]:
        """Which of those could not be read or measured."""
        return np.array([is_error(flag) for flag in self.flags], dtype=bool)

    @property
    def predicted(self) -> Text:
        """The diagnosis of each image, by name; "" where it is flagged."""
        decided = np.array(self.classes, dtype=object)[
            decide(self.probabilities, self.classes, self.threshold)
        ]
        calls = decided if self._calls is None else np.where(self._calls == "", decided, self._calls)
        return np.where(self.flagged, "", calls)

    def select(self, rows: ArrayLike | slice) -> "Predictions":
        """The rows at these positions, or where this mask is true."""
        index = rows if isinstance(rows, slice) else np.asarray(rows, dtype=None if np.size(rows) else int)
        chosen = np.atleast_1d(np.arange(len(self))[index])
        fields: dict[str, Any] = {
            name: None if values is None else [values[row] for row in chosen]
            for name, values in self._fields().items()
        }
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Predictions(self.probabilities[chosen], columns=columns, **fields, **self._shared())

    def replace(self, **changes: Any) -> "Predictions":
        """A copy with some of the constructor's arguments changed."""
        kept: dict[str, Any] = self._fields() | {"probabilities": self.probabilities, "columns": self.columns}
        if changes.keys() & {"threshold", "probabilities"}:
            kept["predicted"] = None
        return Predictions(**(kept | self._shared() | changes))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each image."""
        from bcus_zoo.evaluation.prediction_table import prediction_frame

        return prediction_frame(self)

    def to_csv(self, path: str | Path) -> None:
        """Writes `to_frame()`. `from_csv` gives back everything but the outlines."""
        from bcus_zoo.io.tables import write_csv

        write_csv(Path(path), self.to_frame())

    def _shared(self) -> dict[str, Any]:
        return {"classes": self.classes, "given": self.given, "simulated": self.simulated}

    def _fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, "_calls" if name == "predicted" else name) for name in _PER_ROW}
        if isinstance(self.threshold, float):
            fields["threshold"] = np.full(len(self), self.threshold)
        return fields

    def _class_names(self, values: Iterable[Any] | None) -> Text | None:
        names = _text_if_any(values)
        if names is None:
            return None
        known = {str(index): name for index, name in enumerate(self.classes)} | {
            name: name for name in ("", *CLASSES)
        }
        if unknown := set(names) - known.keys():
            raise InputError(
                f'The class "{min(unknown)}" is not benign, malignant or normal, nor an index into `classes`.'
            )
        return _text(known[name] for name in names)

    def _withhold_findings(self) -> None:
        for row in np.flatnonzero(self.flagged):
            if self.boxes is not None:
                self.boxes[row] = np.zeros((0, 6))
            if self.outlines is not None:
                self.outlines[row] = []
        if self.dice is not None:
            self.dice = np.where(self.flagged & ~np.isnan(self.dice), 0, self.dice)

    def _check_lengths(self) -> None:
        for name, values in [*self._fields().items(), *self.columns.items()]:
            if values is not None and len(values) != len(self):
                raise InputError(
                    f"`{name}` has {len(values)} entries for {len(self)} images. Give one for each."
                )


def either(*givens: str) -> str:
    """What a model was given, where that differs between images."""
    return " or ".join(dict.fromkeys(each for given in givens for each in given.split(" or ") if each))


def _checked_classes(classes: Sequence[str]) -> tuple[str, ...]:
    names = tuple(map(str, classes))
    if len(names) < 2 or len(set(names) & set(CLASSES)) != len(names):
        raise InputError(f"The classes must be two or three of {', '.join(CLASSES)}, not {list(names)}.")
    return names


def _as_table(values: ArrayLike, classes: tuple[str, ...]) -> NDArray[np.float64]:
    table = np.asarray(values).astype(float)
    if table.ndim == 1 and len(classes) == 2:
        table = np.stack(
            [table if name == positive_class(classes) else 1 - table for name in classes], axis=1
        )
    if table.ndim != 2 or table.shape[1] != len(classes):
        raise InputError(f"The probabilities have shape {table.shape}. Give images × {len(classes)} classes.")
    return table


def _checked_probabilities(table: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(bad := improper_rows(table)):
        raise InputError(
            f"The probabilities of row {bad[0]}, {table[bad[0]].tolist()}, "
            "must lie between 0 and 1 and sum to 1. "
            "Pass logits through a softmax first; NaN comes from a training run that diverged."
        )
    return table.clip(0, 1)


def improper_rows(table: NDArray[np.float64]) -> NDArray[np.intp]:
    """The rows that are no probability distribution."""
    in_range = ((table >= -1e-6) & (table <= 1 + 1e-6)).all(axis=1)
    return np.flatnonzero(~(in_range & (np.abs(table.sum(axis=1) - 1) <= SUM_TOLERANCE)))


def _compact_threshold(threshold: ArrayLike | None) -> float | NDArray[np.float64] | None:
    """One number where all rows share it."""
    values = np.asarray(np.nan if threshold is None else threshold, dtype=float)
    if np.isnan(values).all():
        return None
    if ((values < 0) | (values > 1)).any():
        raise InputError("A threshold is a probability: give one between 0 and 1.")
    return float(values.flat[0]) if (values == values.flat[0]).all() else values


def _text(values: Iterable[Any]) -> Text:
    def spelled(value: Any) -> str:
        if isinstance(value, float | np.floating):  # pandas turns whole-number ids into floats round a gap
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        return "" if value is None or type(value).__name__ == "NAType" else str(value)

    return np.array([spelled(value) for value in values], dtype=object)


def _text_if_any(values: Iterable[Any] | None) -> Text | None:
    text = _text(() if values is None else values)
    return text if (text != "").any() else None
