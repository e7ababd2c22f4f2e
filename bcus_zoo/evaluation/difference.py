"""The difference between two readings of the same cases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.intervals import ONE_GROUP, standard_error, student
from bcus_zoo.evaluation.resampling import effective_size


def paired_difference(
    value: float, draws: NDArray[Any], size: float, *, counts: bool = False
) -> dict[str, Any]:
    """Student's interval and two-sided p-value, which always agree, from differences within each resample.

    Args:
        value: The difference in the sample.
        draws: The same in each resample.
        size: How many independent cases it rests on.
        counts: Whether the metric counts cases. Its error is then at least that of one disagreement.
    """
    if size <= 1:
        return Estimate(value, reason=ONE_GROUP).to_dict() | {"p": None}
    error = standard_error(draws, size)
    if counts or error < 1e-7:
        error = max(error, 1 / size)
    reach = student(size) * error
    p = 2 * stdtr(max(size - 1, 1), -abs(value) / error)
    return Estimate(value, max(value - reach, -1), min(value + reach, 1)).to_dict() | {
        "p": float(np.clip(p, 0, 1))
    }


def size_across_classes(units: NDArray[np.intp], truth: NDArray[Any]) -> float:
    """The `size` of a metric that weighs the classes equally, such as the AUC (Welch and Satterthwaite).

    Its variance comes mostly from the rarest class, so many benign cases do not make up for few cancers.
    """
    sizes = np.array([effective_size(units[truth == label]) for label in np.unique(truth)])
    freedom = (1 / sizes).sum() ** 2 / (1 / (sizes**2 * np.maximum(sizes - 1, 1e-6))).sum()
    return min(1 + float(freedom), effective_size(units))


def no_difference(reason: str) -> dict[str, Any]:
    return undefined(reason).to_dict() | {"p": None}


def show_p(p: float | None) -> str:
    return "undefined" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
