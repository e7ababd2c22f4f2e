"""The bootstrap over groups, as weights: a resample is how often it drew each row's group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.errors import InputError

FEWEST_RESAMPLES = 100
WEIGHTS_AT_ONCE = 250_000  # stays in the processor's cache, and keeps memory flat
FEWEST_AT_ONCE = 32

Weights = NDArray[np.floating[Any]]
"""Rows × resamples."""

Statistics = Callable[[Weights], Mapping[str, NDArray[Any]]]
"""Named statistics, with the resamples on their last axis."""


@dataclass(frozen=True)
class Resampled:
    """Statistics of the sample itself, and of each resample (NaN where one is undefined)."""

    values: dict[str, Any]
    draws: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Bootstrap:
    resamples: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.resamples < FEWEST_RESAMPLES:
            raise InputError(
                f"{self.resamples} resamples are too few for an interval. Use {FEWEST_RESAMPLES} or more."
            )

    def run(self, statistics: Statistics, units: NDArray[np.intp]) -> Resampled:
        """Draws whole units with replacement. `units` has each row's."""
        distinct, codes = np.unique(units, return_inverse=True)
        count = len(distinct)
        generator = np.random.default_rng(self.seed)
        step = max(FEWEST_AT_ONCE, WEIGHTS_AT_ONCE // len(units))
        batches = []
        with np.errstate(divide="ignore", invalid="ignore"):
            whole = statistics(np.ones((len(units), 1)))
            for start in range(0, self.resamples, step):
                width = min(step, self.resamples - start)
                drawn = generator.integers(count, size=(width, count)) * width + np.arange(width)[:, None]
                times = np.bincount(drawn.ravel(), minlength=count * width).reshape(count, width)
                batches.append(statistics(times.astype(np.float32)[codes]))
        return Resampled(
            {name: value[..., 0][()] for name, value in whole.items()},
            {
                name: np.concatenate([batch[name] for batch in batches], axis=-1, dtype=float)
                for name in whole
            },
        )


def variance(draws: NDArray[Any]) -> float:
    """Over the resamples in which the statistic is defined."""
    defined = draws[np.isfinite(draws)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else 0.0


def effective_size(units: NDArray[np.intp]) -> float:
    """How many independent rows these are worth if the rows of a unit always agree (Kish)."""
    sizes = np.bincount(units)
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if len(units) else 0.0
