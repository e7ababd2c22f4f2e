"""How well a model finds lesions: Dice for regions, COCO's average precision for boxes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.intervals import ONE_GROUP, mean_interval, proportion_spread, score_interval
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.resampling import Bootstrap, Weights, effective_size
from bcus_zoo.evaluation.sample import units_of

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
SAME_SPOT = 0.5
MOST_RESAMPLES = 500  # they give only a variance, and each needs some twenty curves

Boxes = NDArray[np.float64]


def measure_localisation(predictions: Predictions, bootstrap: Bootstrap) -> dict[str, Estimate]:
    """Whichever of `dice`, `ap50`, `map50` and `map` the predictions allow."""
    found: dict[str, Estimate] = {}
    if predictions.dice is not None:
        drawn = ~np.isnan(predictions.dice)
        found["dice"] = _mean_dice(predictions.dice[drawn], units_of(predictions)[drawn], bootstrap)
    if predictions.boxes is not None:
        found |= _average_precisions(
            predictions, replace(bootstrap, resamples=min(bootstrap.resamples, MOST_RESAMPLES))
        )
    return found


def overlaps(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    """Intersection over union of every pair."""
    a, b = first[:, None, :4], second[None, :, :4]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=2)
    union = (a[..., 2:] - a[..., :2]).prod(axis=2) + (b[..., 2:] - b[..., :2]).prod(axis=2) - shared
    return shared / np.maximum(union, 1e-12)


def lesion_boxes(found: Boxes, classes: Sequence[str]) -> Boxes:
    """The boxes that say "a lesion is here", best first. A spot boxed once for each class counts once."""
    if "normal" in classes:
        found = found[found[:, 5] != classes.index("normal")]
    found = found[np.argsort(-found[:, 4], kind="stable")]
    repeats = (overlaps(found, found) >= SAME_SPOT) & (found[:, None, 5] != found[None, :, 5])
    return found[~np.triu(repeats, 1).any(axis=0)]


def _mean_dice(dice: NDArray[np.float64], units: NDArray[np.intp], bootstrap: Bootstrap) -> Estimate:
    if not len(dice):
        return undefined("no image has a drawn mask")
    if len(set(units)) < 2:
        return Estimate(dice.mean(), reason=ONE_GROUP)
    resampled = bootstrap.run(lambda weights: {"dice": dice @ weights / weights.sum(axis=0)}, units)
    return mean_interval(resampled.values["dice"], resampled.draws["dice"], effective_size(units))


def _average_precisions(predictions: Predictions, bootstrap: Bootstrap) -> dict[str, Estimate]:
    assert predictions.boxes is not None
    assert predictions.labels is not None
    rows, truths = [], []
    for row, drawn in enumerate(predictions.true_boxes or ()):
        if drawn is not None:
            rows.append(row)
            truths.append([(box[:4], box.label or predictions.labels[row]) for box in drawn])
    found, units = [predictions.boxes[row] for row in rows], units_of(predictions)[rows]

    def drawn_as(*labels: str) -> list[Boxes]:
        return [np.array([box for box, label in truth if label in labels]).reshape(-1, 4) for truth in truths]

    lesions = drawn_as("benign", "malignant")
    if not any(map(len, lesions)):
        return dict.fromkeys(("ap50", "map50", "map"), undefined("no lesion has a drawn box or mask"))
    (any_lesion,) = _curves(
        [lesion_boxes(boxes, predictions.classes) for boxes in found], lesions, OVERLAPS[:1]
    )
    each_class = [
        _curves([boxes[boxes[:, 5] == index] for boxes in found], own, OVERLAPS)
        for index, name in enumerate(predictions.classes)
        if any(map(len, own := drawn_as(name)))
    ]

    def statistics(weights: Weights) -> dict[str, NDArray[Any]]:
        table = np.array([[curve.area(weights) for curve in curves] for curves in each_class])
        return {
            "ap50": any_lesion.area(weights),
            "map50": table[:, 0].mean(axis=0),
            "map": table.mean(axis=(0, 1)),
        }

    resampled = bootstrap.run(statistics, units)
    if len(set(units)) < 2:
        return {name: Estimate(value, reason=ONE_GROUP) for name, value in resampled.values.items()}
    size = effective_size(np.repeat(units, [len(boxes) for boxes in lesions]))
    return {
        name: score_interval(value, resampled.draws[name], proportion_spread(size), size)
        for name, value in resampled.values.items()
    }


class _Curve:
    """One precision-recall curve. `images` and `hit` describe the detections, best first."""

    def __init__(self, images: NDArray[np.intp], hit: NDArray[np.bool_], lesions: NDArray[Any]) -> None:
        self._lesions, self._hits = lesions.astype(np.float32), images[hit]
        # Precision is only read at hits, so the many misses are summed by the hit that follows them.
        following = np.cumsum(hit)
        miss = ~hit & (following < hit.sum())
        entries = np.ones(miss.sum(), dtype=np.float32), (following[miss], images[miss])
        self._misses = csr_array(entries, shape=(len(self._hits), len(lesions)))

    def area(self, weights: Weights) -> NDArray[Any]:
        """The mean, over 101 recalls, of the best precision at that recall or beyond."""
        lesions = self._lesions @ weights
        true, false = weights[self._hits].cumsum(axis=0), (self._misses @ weights).cumsum(axis=0)
        best = np.maximum.accumulate((true / np.maximum(true + false, 1))[::-1], axis=0)[::-1]
        reached = np.searchsorted(RECALLS, (true / lesions).T, side="right").T
        return np.where(
            lesions > 0, (best * np.diff(reached, axis=0, prepend=0)).sum(axis=0) / len(RECALLS), np.nan
        )


def _curves(found: list[Boxes], drawn: list[Boxes], limits: NDArray[np.float64]) -> list[_Curve]:
    """A curve for each least overlap."""
    found = [boxes[np.argsort(-boxes[:, 4], kind="stable")] for boxes in found]
    hits = np.concatenate([_match(boxes, truth, limits) for boxes, truth in zip(found, drawn, strict=True)])
    order = np.argsort(-np.concatenate(found)[:, 4], kind="stable")
    images = np.repeat(np.arange(len(found)), [len(boxes) for boxes in found])[order]
    return [_Curve(images, hit, np.array([len(truth) for truth in drawn])) for hit in hits[order].T]


def _match(found: Boxes, drawn: Boxes, limits: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Detections × limits: best first, each takes the free lesion that it overlaps most."""
    hit = np.zeros((len(found), len(limits)), dtype=bool)
    if len(drawn):
        overlap, free = overlaps(found, drawn), np.ones((len(limits), len(drawn)), dtype=bool)
        for row in np.flatnonzero(overlap.max(axis=1) >= limits[0]):
            open_to = overlap[row] * free
            hit[row] = open_to.max(axis=1) >= limits
            free[hit[row], open_to.argmax(axis=1)[hit[row]]] = False
    return hit
