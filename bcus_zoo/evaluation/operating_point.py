"""The threshold that keeps a sensitivity on cases not yet seen."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import expit

CONFIDENCE = 0.90
"""How often the chosen threshold gives at least the target sensitivity on new cases from the same source."""

# Keeps the case that sets the threshold on its side when probabilities are computed again in float32.
MARGIN = 1e-3


class OperatingPoint(NamedTuple):
    threshold: float
    guaranteed: bool


def cases_needed(target: float) -> int:
    """The fewest positive patients whose lowest score guarantees the target."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(target))


def threshold_for(target: float, logits: NDArray[np.float64], patients: int) -> OperatingPoint:
    """A lower tolerance limit for the logits of the positive images, which come from this many patients.

    The sample's own quantile misses the target half the time. The k-th lowest of n scores reaches it unless
    fewer than k fell in the lowest 1 − target of their distribution, whatever that is: a binomial chance.
    """
    ordered = np.sort(logits)
    rank = int((stats.binom.cdf(np.arange(patients), patients, 1 - target) <= 1 - CONFIDENCE).sum())
    if rank:
        limit = ordered[(rank - 1) * len(ordered) // patients]
    elif patients > 1:
        # Even the lowest score is too high. Go below it as far as normally distributed logits would need.
        root = math.sqrt(patients)
        reach = stats.nct.ppf(CONFIDENCE, patients - 1, stats.norm.ppf(target) * root) / root
        limit = min(ordered[0], ordered.mean() - reach * ordered.std(ddof=1))
    else:
        limit = ordered[0]
    return OperatingPoint(float(expit(limit - MARGIN)), rank > 0)
