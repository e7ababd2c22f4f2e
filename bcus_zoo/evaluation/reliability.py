"""Whether the probabilities can be taken at face value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from bcus_zoo.evaluation.estimate import Estimate, undefined
from bcus_zoo.evaluation.intervals import UPPER, student
from bcus_zoo.evaluation.resampling import effective_size
from bcus_zoo.evaluation.sample import Sample

BINS = 10
SUREST = 1e-6  # a probability of 0 or 1 has no logit
NEWTON_STEPS = 100
MOST_DRAWS = 500


def bins_of(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Ten bins of equal width, with the edges of scikit-learn's `calibration_curve`."""
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], scores)


def calibration_error(gaps: NDArray[np.float64], draws: NDArray[np.float64], sample: Sample) -> Estimate:
    """The expected calibration error, from each bin's share of observed minus predicted.

    Noise only ever adds to this error, so the resamples' own range would miss the truth. The interval holds
    each true error that, with the resamples' noise added, could have given the observed one.
    """
    value = float(np.abs(gaps).sum())
    noise = draws[:, :MOST_DRAWS] - gaps[:, None]
    # A bin whose cases all agree does not vary in the resamples, though it would in another study.
    bins = bins_of(sample.scores)
    cases, positives = np.bincount(bins, minlength=BINS), np.bincount(bins, sample.is_positive, BINS)
    share = (positives + 0.5) / (cases + 1)
    lacking = (cases * share * (1 - share) / len(sample) ** 2 - noise.var(axis=1)).clip(0)
    noise = noise + np.sqrt(lacking)[:, None] * np.random.default_rng(0).normal(size=noise.shape)
    typical = float(np.abs(noise).sum(axis=0).mean())
    shape = np.where(gaps < 0, -1, 1) * (np.abs(gaps) + noise.std(axis=1))
    truths = np.linspace(0, value + 4 * typical, 25)
    errors = np.abs(truths[:, None, None] * (shape / np.abs(shape).sum())[:, None] + noise).sum(axis=1)
    least, most = np.maximum.accumulate(np.quantile(errors, [1 - UPPER, UPPER], axis=1), axis=1)
    low, high = float(np.interp(value, most, truths)), float(np.interp(value, least, truths))
    # An error that is small by luck must not pass for a precise one.
    return Estimate(value, min(low, value), min(max(high, value + errors[0].std()), 1.0))


def calibration_line(sample: Sample) -> dict[str, Estimate]:
    """The slope of the outcome on the logit (ideally 1), and the intercept at a slope of 1 (ideally 0)."""
    outcome, logits = sample.is_positive, logit(sample.scores.clip(SUREST, 1 - SUREST))
    if outcome.all() or not outcome.any():
        return dict.fromkeys(
            ("calibration_slope", "calibration_intercept"), undefined("it needs two classes")
        )
    ones = np.ones((len(sample), 1))
    ours, theirs = logits[outcome], logits[~outcome]
    if ours.min() >= theirs.max() or ours.max() <= theirs.min():
        slope = undefined("the scores of the classes do not overlap")
    else:
        slope = _last_coefficient(np.column_stack([ones, logits]), np.zeros(len(sample)), sample)
    return {"calibration_slope": slope, "calibration_intercept": _last_coefficient(ones, logits, sample)}


def _last_coefficient(design: NDArray[Any], offset: NDArray[Any], sample: Sample) -> Estimate:
    """Logistic regression, with the sandwich variance over units."""
    outcome, coefficients = sample.is_positive, np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        fitted = expit(design @ coefficients + offset)
        bread = np.linalg.pinv((design * (fitted * (1 - fitted))[:, None]).T @ design)
        step = bread @ design.T @ (outcome - fitted)
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-8:
            break
    else:
        return undefined("the fit does not converge")
    influence = np.bincount(sample.units, weights=(design @ bread[-1]) * (outcome - fitted))
    size = effective_size(sample.units)
    # With few errors the sandwich is itself noisy and too small; the model's variance is the least it can be.
    error = np.sqrt(max((influence**2).sum() * size / max(size - len(coefficients), 1), bread[-1, -1]))
    value = coefficients[-1]
    return Estimate(value, value - student(size) * error, value + student(size) * error)
