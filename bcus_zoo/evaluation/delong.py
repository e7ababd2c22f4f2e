"""DeLong's test for two AUCs on the same, independent cases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr
from scipy.stats import rankdata

from bcus_zoo.evaluation.difference import no_difference
from bcus_zoo.evaluation.estimate import Estimate
from bcus_zoo.evaluation.intervals import Z


def delong(first: NDArray[Any], second: NDArray[Any], positive: NDArray[np.bool_]) -> dict[str, Any]:
    """The first AUC minus the second, with its interval, `z` and two-sided `p`."""
    if min(positive.sum(), (~positive).sum()) < 2:
        return no_difference("it needs two cases of each class") | {"z": None}
    scores = np.stack([first, second])
    ranks = rankdata(scores, axis=1)
    # A case's rank among all, less its rank in its own class, counts the cases of the other class below it.
    gaps = [
        np.subtract(*(ranks[:, side] - rankdata(scores[:, side], axis=1))) / (~side).sum()
        for side in (positive, ~positive)
    ]
    value = float(gaps[0].mean())
    error = float(np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps)))
    if error < 1e-12:
        flat = Estimate(value, reason="the difference is the same for every case").to_dict()
        return flat | ({"z": 0.0, "p": 1.0} if value == 0 else {"z": None, "p": None})
    interval = Estimate(value, max(value - Z * error, -1), min(value + Z * error, 1))
    return interval.to_dict() | {"z": value / error, "p": float(2 * ndtr(-abs(value) / error))}
