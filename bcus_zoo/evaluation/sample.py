"""What metrics are computed on: labelled rows, by image or by patient, in the cohort's classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.diagnosis import SEVERITY, decide, positive_class
from bcus_zoo.evaluation.predictions import Predictions, Text

# When the cohort lacks one of a three-class model's classes, it counts as its neighbour in severity.
_STANDS_FOR = {"normal": "benign", "benign": "normal", "malignant": "benign"}


@dataclass(frozen=True)
class Sample:
    """`truth` and `calls` index `classes`; rows that share a unit are resampled together."""

    classes: tuple[str, ...]
    probabilities: NDArray[np.float64]
    truth: NDArray[np.intp]
    calls: NDArray[np.intp]
    units: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def positive(self) -> int:
        return self.classes.index(positive_class(self.classes))

    @property
    def scores(self) -> NDArray[np.float64]:
        return self.probabilities[:, self.positive]

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.truth == self.positive

    @property
    def unit_count(self) -> int:
        return len(np.unique(self.units))

    def select(self, rows: NDArray[Any]) -> "Sample":
        return Sample(
            self.classes, self.probabilities[rows], self.truth[rows], self.calls[rows], self.units[rows]
        )


def scored_classes(predictions: Predictions) -> tuple[str, ...]:
    """The classes to score in: the model's, or the cohort's two if the model has three."""
    present = set(_labels(predictions)) - {""}
    if unknown := present - set(predictions.classes):
        raise InputError(
            f"The data has {' and '.join(sorted(unknown))} images, but the model knows only "
            f"{' and '.join(predictions.classes)}. Leave those images out, "
            "or use a model trained on all classes."
        )
    return tuple(name for name in predictions.classes if name in present or len(present) < 2)


def class_rule(model: tuple[str, ...], scored: tuple[str, ...]) -> str | None:
    """In words, how a three-class model is scored on two classes."""
    for absent in set(model) - set(scored):
        return (
            f"The model has three classes and the data has no {absent} image, "
            f"so a call of {absent} counts as "
            f"{_STANDS_FOR[absent]}, and their probabilities are added."
        )
    return None


def by_image(predictions: Predictions, classes: tuple[str, ...] | None = None) -> Sample:
    """A row for each image. All must be labelled."""
    classes = classes or scored_classes(predictions)
    labels = _labels(predictions)
    if (labels == "").any():
        raise InputError(f"{predictions.images[labels == ''][0]} has no label. Label it, or leave it out.")
    place = {
        name: classes.index(name if name in classes else _STANDS_FOR[name])
        for name in SEVERITY
        if name in predictions.classes
    }
    merge = np.eye(len(classes))[[place[name] for name in predictions.classes]]
    truth = np.array([place[name] for name in labels], dtype=np.intp)
    calls = np.array([place.get(name, 0) for name in predictions.predicted], dtype=np.intp)
    calls = np.where(predictions.flagged, wrong_calls(truth, classes), calls)
    return Sample(
        classes, (predictions.probabilities @ merge).clip(0, 1), truth, calls, units_of(predictions)
    )


def wrong_calls(truth: NDArray[np.intp], classes: tuple[str, ...]) -> NDArray[np.intp]:
    """What no diagnosis counts as: a missed positive, or else a false alarm."""
    positive, mildest = (classes.index(pick(classes, key=SEVERITY.index)) for pick in (max, min))
    return np.where(truth == positive, mildest, positive)


def by_patient(predictions: Predictions, classes: tuple[str, ...] | None = None) -> Sample | None:
    """A row for each known patient: the views of each lesion averaged, then the worst lesion taken.

    An image with no lesion id is a lesion of its own, so that normal views cannot dilute a cancer. Flagged
    images add only their labels, unless the patient has no other.
    """
    if predictions.patients is None:
        return None
    known = predictions.patients != ""
    every = by_image(predictions, classes).select(known)
    patient_of = _codes(predictions.patients[known])
    diagnosed = np.bincount(patient_of, weights=~predictions.flagged[known]) > 0
    telling = ~predictions.flagged[known] | ~diagnosed[patient_of]
    known[known] = telling
    images, patient = every.select(telling), patient_of[telling]
    within = np.arange(len(images)) if predictions.lesions is None else _codes(predictions.lesions[known])
    lesion = np.unique(patient * len(images) + within, return_inverse=True)[1]
    owner = np.zeros(lesion.max() + 1, dtype=np.intp)
    owner[lesion] = patient

    def mean_of_views(values: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(lesion, weights=values) / np.bincount(lesion)

    def highest(values: NDArray[Any], among: NDArray[np.intp]) -> NDArray[Any]:
        top = np.full(among.max() + 1, values.min())
        np.maximum.at(top, among, values)
        return top

    mildest_first = np.argsort([SEVERITY.index(name) for name in images.classes])
    severity = np.argsort(mildest_first)
    means = np.stack([mean_of_views(column) for column in images.probabilities.T], axis=1)

    # Decided in the model's own classes, and views that agree keep their call, as each image's was made.
    own = np.stack([mean_of_views(column) for column in predictions.probabilities[known].T], axis=1)
    threshold = np.broadcast_to(
        np.nan if predictions.threshold is None else predictions.threshold, len(known)
    )
    decided = np.array(predictions.classes)[decide(own, predictions.classes, mean_of_views(threshold[known]))]
    calls = severity[
        [images.classes.index(name if name in images.classes else _STANDS_FOR[name]) for name in decided]
    ]
    worst, mildest = highest(severity[images.calls], lesion), -highest(-severity[images.calls], lesion)
    calls = np.where(worst == mildest, worst, calls)

    # As likely to have the worst class as the worst lesion is, and the mildest as the least mild lesion is.
    probabilities = np.zeros((patient.max() + 1, len(images.classes)))
    probabilities[:, mildest_first[-1]] = highest(means[:, mildest_first[-1]], owner)
    probabilities[:, mildest_first[0]] = -highest(-means[:, mildest_first[0]], owner)
    if len(images.classes) == 3:
        probabilities[:, mildest_first[1]] = (1 - probabilities.sum(axis=1)).clip(0, 1)
    truth = mildest_first[highest(severity[every.truth], patient_of)]
    return Sample(
        images.classes,
        probabilities,
        truth,
        np.where(diagnosed, mildest_first[highest(calls, owner)], wrong_calls(truth, images.classes)),
        highest(images.units, patient),
    )


def patient_rule(predictions: Predictions) -> str:
    """In words, what `by_patient` does with these predictions."""
    if predictions.patients is None:
        units = (
            "each image as independent"
            if predictions.groups is None
            else "only copies of one picture as related"
        )
        return (
            "The data has no patient ids. There are no figures by patient, "
            f"and splits and intervals treat {units}: "
            "if a patient has several images, the figures may be too good and the intervals too narrow."
        )
    if predictions.lesions is None:
        rule = (
            "The data has no lesion ids, so a patient's score is that of the most suspicious image, and the "
            "label is the worst label: normal views cannot dilute a cancer."
        )
    else:
        rule = (
            "A patient's score averages the views of each lesion and takes the worst lesion, "
            "as does the label."
        )
    if unknown := int((predictions.patients == "").sum()):
        rule += f" Images with no patient id ({unknown}) are left out of the figures by patient."
    return rule


def units_of(predictions: Predictions) -> NDArray[np.intp]:
    """A number for each row, shared by rows that a patient or a group joins."""
    rows = np.arange(len(predictions))
    firsts = [rows]
    for ids in (predictions.patients, predictions.groups):
        if ids is not None:
            _, first, code = np.unique(_codes(ids), return_index=True, return_inverse=True)
            firsts.append(first[code])
    ends = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1].astype(np.intp)


def _codes(ids: Text) -> NDArray[np.intp]:
    """Numbers from 0, one for each id and one for each row without."""
    numbers: dict[Any, int] = {}
    return np.array(
        [numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(ids)], dtype=np.intp
    )


def _labels(predictions: Predictions) -> Text:
    if predictions.labels is None:
        raise InputError(
            "These predictions have no labels, so there is nothing to score them against. Use labelled data."
        )
    return predictions.labels
