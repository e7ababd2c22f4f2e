"""Every classification metric of a sample, each with its interval."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.intervals import (
    ONE_GROUP,
    RANK_SHARE,
    auc_spread,
    mean_interval,
    proportion_spread,
    score_interval,
)
from bcus_zoo.evaluation.ranking import Ranking
from bcus_zoo.evaluation.reliability import BINS, bins_of, calibration_error, calibration_line
from bcus_zoo.evaluation.resampling import Bootstrap, Resampled, Weights, effective_size
from bcus_zoo.evaluation.sample import Sample

TITLES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV (precision)",
    "npv": "NPV",
    "f1": "F1",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "macro_auc": "Macro AUC",
    "macro_average_precision": "Macro average precision",
    "macro_specificity": "Macro specificity",
    "macro_ppv": "Macro PPV",
    "macro_npv": "Macro NPV",
    "macro_f1": "Macro F1",
    **{f"auc_{name}": f"AUC, {name} against the rest" for name in ("benign", "normal")},
    **{f"recall_{name}": f"Recall of {name}" for name in ("benign", "malignant", "normal")},
    "mean_of_six": "Mean of six metrics",
    "dice": "Dice",
    "ap50": "AP50, any lesion",
    "map50": "mAP at IoU 0.5",
    "map": "mAP at IoU 0.5 to 0.95",
}
HEADLINE = ("auc", "sensitivity", "specificity", "accuracy")
ALIASES = {"precision": "ppv", "recall": "sensitivity"}

_ONE_AGAINST_REST = ("auc", "average_precision", "sensitivity", "specificity", "ppv", "npv", "f1")
_SIX = ("auc", "specificity", "ppv", "sensitivity", "f1")  # and accuracy


class Metrics:
    """Computes all metrics of one sample under many weightings of its rows."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        count = len(sample.classes)
        self._ranked = range(count) if count == 3 else [sample.positive]
        self._rankings = {c: Ranking(sample.probabilities[:, c], sample.truth == c) for c in self._ranked}
        gap = sample.is_positive - sample.scores
        # Everything but the ranks is a weighted sum over rows, so one matrix product gives it all.
        cells = np.eye(count * count)[sample.truth * count + sample.calls]
        self._summands = np.column_stack(
            [cells, gap**2, np.eye(BINS)[bins_of(sample.scores)] * gap[:, None]]
        ).T

    def __call__(self, weights: Weights) -> dict[str, NDArray[Any]]:
        classes, count = self.sample.classes, len(self.sample.classes)
        sums = (self._summands.astype(weights.dtype) @ weights).astype(float)
        confusion = sums[: count * count].reshape(count, count, -1)
        hits, true, called = np.einsum("iij->ij", confusion), confusion.sum(axis=1), confusion.sum(axis=0)
        total = true.sum(axis=0)
        rejected = total - true - called + hits
        each: dict[str, Any] = {
            "sensitivity": hits / true,
            "specificity": rejected / (total - true),
            "ppv": hits / called,
            "npv": rejected / (total - called),
            "f1": np.where(true > 0, 2 * hits / (true + called), np.nan),
            "auc": np.zeros_like(hits),
            "average_precision": np.zeros_like(hits),
        }
        for c, ranking in self._rankings.items():
            each["auc"][c], each["average_precision"][c] = ranking.auc_and_precision(weights)

        found = {name: each[name][self.sample.positive] for name in _ONE_AGAINST_REST}
        found["accuracy"] = hits.sum(axis=0) / total
        found["balanced_accuracy"] = each["sensitivity"].mean(axis=0)
        found["brier"] = sums[count * count] / total
        found["calibration_error"] = sums[count * count + 1 :] / total
        six = [each[name].mean(axis=0) if count == 3 else found[name] for name in _SIX]
        found["mean_of_six"] = np.mean([*six, found["accuracy"]], axis=0)
        found |= {f"recall_{name}": each["sensitivity"][c] for c, name in enumerate(classes)}
        if count == 3:
            found |= {
                f"macro_{name}": each[name].mean(axis=0)
                for name in _ONE_AGAINST_REST
                if name != "sensitivity"
            }
            found |= {
                f"auc_{name}": each["auc"][c] for c, name in enumerate(classes) if c != self.sample.positive
            }
        return found

    def size(self, name: str) -> float:
        """How many independent cases a metric rests on."""
        s = self.sample
        positive, called = s.is_positive, s.calls == s.positive
        rows = {f"recall_{label}": s.truth == c for c, label in enumerate(s.classes)}
        rows |= {"sensitivity": positive, "specificity": ~positive, "ppv": called, "npv": ~called}
        rows |= {"average_precision": positive, "f1": positive | called}
        if name in rows:
            return effective_size(s.units[rows[name]])
        if name in ("accuracy", "brier", "macro_specificity", "macro_npv"):
            return effective_size(s.units)
        if (c := self._ranked_class(name)) is not None:
            return min(effective_size(s.units[s.truth == c]), effective_size(s.units[s.truth != c]))
        sizes = [effective_size(s.units[s.truth == c]) for c in np.unique(s.truth)]
        return len(sizes) ** 2 / sum(1 / size for size in sizes)

    def why_undefined(self, name: str) -> str:
        s = self.sample
        label = s.classes[s.positive]
        absent = [other for c, other in enumerate(s.classes) if not (s.truth == c).any()]
        uncalled = [other for c, other in enumerate(s.classes) if not (s.calls == c).any()]
        if name in ("ppv", "npv"):
            return f"{'no' if name == 'ppv' else 'every'} case is called {label}"
        if name in ("macro_ppv", "macro_npv") or not absent:
            return f"no case is called {' or '.join(uncalled)}"
        return f"there is no {' or '.join(absent)} case"

    def estimate(self, name: str, resampled: Resampled) -> Estimate:
        s, value, draws = self.sample, resampled.values[name], resampled.draws[name]
        if name == "calibration_error":
            return calibration_error(value, draws, s)
        if np.isnan(value):
            return undefined(self.why_undefined(name))
        size = self.size(name)
        if name == "brier":
            return mean_interval(value, draws, size)
        if (c := self._ranked_class(name)) is not None:
            return auc_interval(value, draws, s.truth == c, s.units)
        if name == "average_precision":
            return score_interval(value, draws, proportion_spread(size / RANK_SHARE), size)
        if name == "f1":
            # F1 rises with TP / (TP + FP + FN), which is a plain proportion.
            ratio = score_interval(value / (2 - value), draws / (2 - draws), proportion_spread(size), size)
            low, high = (end and 2 * end / (1 + end) for end in (ratio.low, ratio.high))
            return Estimate(value, low, high)
        return score_interval(value, draws, proportion_spread(size), size)

    def _ranked_class(self, name: str) -> int | None:
        if name.startswith("auc_"):
            return self.sample.classes.index(name.removeprefix("auc_"))
        return self.sample.positive if name == "auc" else None


def measure(sample: Sample, bootstrap: Bootstrap) -> dict[str, Estimate]:
    """All metrics, in the order of `TITLES`."""
    metrics = Metrics(sample)
    resampled = bootstrap.run(metrics, sample.units)
    found = {name: metrics.estimate(name, resampled) for name in resampled.values} | calibration_line(sample)
    if sample.unit_count < 2:
        found = {
            name: Estimate(e.value, reason=e.reason if e.value is None else ONE_GROUP)
            for name, e in found.items()
        }
    return {name: found[name] for name in TITLES if name in found}


def auc_interval(
    value: float, draws: NDArray[Any], positive: NDArray[np.bool_], units: NDArray[np.intp]
) -> Estimate:
    sizes = effective_size(units[positive]), effective_size(units[~positive])
    return score_interval(value, draws, auc_spread(*sizes), min(sizes))


def measure_auc(
    scores: NDArray[np.float64], positive: NDArray[np.bool_], units: NDArray[np.intp], bootstrap: Bootstrap
) -> Estimate:
    """The AUC of any score."""
    if positive.all() or not positive.any():
        return undefined("it needs two classes")
    ranking = Ranking(scores, positive)
    resampled = bootstrap.run(lambda weights: {"auc": ranking.auc(weights)}, units)
    return auc_interval(resampled.values["auc"], resampled.draws["auc"], positive, units)
