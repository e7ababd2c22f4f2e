"""AUC and average precision under many weightings of one sample, sorted once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.evaluation.resampling import Weights


class Ranking:
    """Where each positive row stands among the others. Ties count half in the AUC, as in scikit-learn."""

    def __init__(self, scores: NDArray[np.float64], positive: NDArray[np.bool_]) -> None:
        order = np.argsort(-scores, kind="stable")
        self._positives, self._negatives = order[positive[order]], order[~positive[order]]
        ours, theirs = -scores[self._positives], -scores[self._negatives]
        self._negatives_above = np.searchsorted(theirs, ours, side="left")
        self._negatives_from = np.searchsorted(theirs, ours, side="right")
        self._positives_from = np.searchsorted(ours, ours, side="right")

    def auc(self, weights: Weights) -> NDArray[Any]:
        return self.auc_and_precision(weights)[0]

    def auc_and_precision(self, weights: Weights) -> tuple[NDArray[Any], NDArray[Any]]:
        """AUC and average precision; NaN without both kinds of row."""
        own = weights[self._positives]
        positives, negatives = _running_total(own), _running_total(weights[self._negatives])
        false, true = negatives[self._negatives_from], positives[self._positives_from]
        outranked = np.einsum("ij,ij->j", own, false + negatives[self._negatives_above]) / 2
        precision = np.einsum("ij,ij->j", own, true / np.maximum(true + false, 1)) / positives[-1]
        return 1 - outranked / (positives[-1] * negatives[-1]), np.where(negatives[-1] > 0, precision, np.nan)


def _running_total(weights: Weights) -> Weights:
    """Row k is the sum of the first k rows."""
    totals = np.zeros((len(weights) + 1, weights.shape[1]), dtype=weights.dtype)
    np.cumsum(weights, axis=0, out=totals[1:])
    return totals
