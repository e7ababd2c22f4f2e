"""The difference between two readings of the same cases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.intervals import ONE_GROUP, standard_error, student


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


def no_difference(reason: str) -> dict[str, Any]:
    return undefined(reason).to_dict() | {"p": None}


def show_p(p: float | None) -> str:
    return "undefined" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
