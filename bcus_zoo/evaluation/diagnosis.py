"""From probabilities to a diagnosis."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

SEVERITY = ("normal", "benign", "malignant")
"""The classes, mildest first."""


def positive_class(classes: Sequence[str]) -> str:
    """The class that thresholds and sensitivity refer to: malignant, or benign beside normal alone."""
    return max(classes, key=SEVERITY.index)


def decide(
    probabilities: NDArray[np.float64], classes: Sequence[str], threshold: ArrayLike | None
) -> NDArray[np.intp]:
    """Each row's class, as an index into `classes`.

    It is the positive class from the threshold up, and below it the likeliest of the others. Where the
    threshold is `None` or NaN it is the likeliest class.
    """
    likeliest = probabilities.argmax(axis=1)
    if threshold is None:
        return likeliest
    positive = classes.index(positive_class(classes))
    others = np.where(np.arange(len(classes)) == positive, -1.0, probabilities).argmax(axis=1)
    limit = np.asarray(threshold, dtype=float)
    return np.where(
        np.isnan(limit), likeliest, np.where(probabilities[:, positive] >= limit, positive, others)
    )
