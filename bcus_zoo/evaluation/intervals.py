"""95% intervals that hold near 0 and 1 and in small samples.

Percentile intervals do not: at a sensitivity of 100% every resample gives 100%. So the bootstrap only
measures the variance, and the interval is a score interval, which weighs each candidate truth by the variance
that it would have. For a proportion of independent cases that is Wilson's interval.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

from bcus_zoo.evaluation.estimate import LEVEL, Estimate
from bcus_zoo.evaluation.resampling import variance

UPPER = (1 + LEVEL) / 2
Z = float(ndtri(UPPER))
ONE_GROUP = "all cases come from one patient"

# The model's variance counts as much as the bootstrap's does after this many errors (or successes, if rarer).
PRIOR_EVENTS = 1.0

# Statistics of graded scores vary less than their models say. Both shares were set in simulation.
RANK_SHARE = 2 / 3
MEAN_SHARE = 1 / 2

Spread = Callable[[float], float]
"""A statistic's variance divided by θ(1 − θ), as a function of its true value θ."""


def proportion_spread(size: float) -> Spread:
    return lambda _: 1 / size


def auc_spread(positives: float, negatives: float) -> Spread:
    """Hanley and McNeil's variance, made symmetric in the two classes as Newcombe does."""
    others = (positives + negatives) / 2 - 1
    pairs = positives * negatives
    return lambda auc: RANK_SHARE * (1 + others * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / pairs


def score_interval(value: float, draws: NDArray[Any], spread: Spread, size: float) -> Estimate:
    """For a statistic between 0 and 1 that rests on `size` independent cases.

    The model `spread` is scaled to match the resamples. With few errors these say little about the variance,
    and with none nothing, so the scale is drawn towards 1.
    """
    value = min(max(float(value), 0.0), 1.0)
    events = size * min(value, 1 - value)
    measured = variance(draws) / (value * (1 - value) * spread(value)) if events > 1e-9 else 0.0
    scale = Z**2 * (events * measured + PRIOR_EVENTS) / (events + PRIOR_EVENTS)

    def excess(truth: float) -> float:
        return (value - truth) ** 2 - scale * truth * (1 - truth) * spread(truth)

    inside = min(max(value, 1e-9), 1 - 1e-9)
    low = brentq(excess, 0, inside) if value > 1e-9 else 0.0
    high = brentq(excess, inside, 1) if value < 1 - 1e-9 else 1.0
    return Estimate(value, low, high)


def wilson_interval(value: float, size: float) -> Estimate:
    """For a proportion of `size` independent cases."""
    return score_interval(value, np.empty(0), proportion_spread(size), 0)


def mean_interval(value: float, draws: NDArray[Any], size: float) -> Estimate:
    """For a mean of numbers between 0 and 1, such as Brier or Dice scores."""
    return score_interval(value, draws, proportion_spread(size / MEAN_SHARE), size)


def standard_error(draws: NDArray[Any], size: float) -> float:
    """The bootstrap divides by n where n − 1 is unbiased."""
    return float(np.sqrt(variance(draws) * size / max(size - 1, 1)))


def student(size: float) -> float:
    """How many standard errors an interval reaches to each side, for this many independent cases."""
    return float(stdtrit(max(size - 1, 1), UPPER))
