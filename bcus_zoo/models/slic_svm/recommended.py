"""The default recipe's settings, apart from the estimators so that listing recipes imports nothing heavy."""

from typing import Any

EXTRACTOR: dict[str, Any] = {
    "features": "extended",
    "working_size": 96,
    "enhancement": "smooth",
    "n_segments": 570,
    "iterations": 3,
    "growth": "contrast",
}
# The kernel must be wider for the extended set's many features than for the paper's nine.
CLASSIFIER: dict[str, Any] = {"C": (1.0, 4.0), "gamma": (0.0005, 0.002, 0.008)}
