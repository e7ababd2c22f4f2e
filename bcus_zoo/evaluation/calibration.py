"""Calibrated probabilities and an operating point, fitted on validation data."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.diagnosis import positive_class
from bcus_zoo.evaluation.estimate import counted
from bcus_zoo.evaluation.predictions import Predictions

FLOOR = 1e-12  # added before a logarithm
SLOPES = (0.02, 20.0)  # always above zero, so the ranking never reverses
LOG_SLOPE_SD, INTERCEPT_SD = 1.0, 2.0  # a weak prior on "already calibrated", for tiny or separable sets

Line = tuple[float, float]
"""Slope and intercept."""

UNCHANGED: Line = (1.0, 0.0)


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of the positive class against the rest, which keeps its ranking and so its AUC.

    Attributes:
        classes: The model's classes.
        line: Turns the positive class's logit into the calibrated one.
        threshold: The calibrated probability from which an image is called positive.
        other_line: With three classes, the same for the first of the other two against the second.
        target_sensitivity: What the threshold aims at; `None` for the best balanced accuracy.
        guaranteed: Whether there were enough positive patients to guarantee the target.
        images: How many images it was fitted on.
        positives: How many patients had an image of the positive class; without ids, how many groups.
    """

    classes: tuple[str, ...]
    line: Line
    threshold: float
    other_line: Line = UNCHANGED
    target_sensitivity: float | None = None
    guaranteed: bool = False
    images: int = 0
    positives: int = 0

    def apply(self, probabilities: Any, library: Any = np) -> Any:
        """Calibrates images × classes. With `library=torch` it takes tensors, and can be traced for ONNX."""
        if library is np:
            probabilities = np.asarray(probabilities, dtype=float)
        positive, others = _roles(self.classes)
        odds = _odds(self.line, _logit(probabilities, [positive], others, library), library)
        columns = {positive: odds / (1 + odds), others[0]: 1 / (1 + odds)}
        if len(others) == 2:
            rest = columns[others[0]]
            odds = _odds(self.other_line, _logit(probabilities, others[:1], others[1:], library), library)
            columns |= {others[0]: rest * odds / (1 + odds), others[1]: rest / (1 + odds)}
        return library.stack([columns[index] for index in range(len(self.classes))], 1)

    def describe(self) -> str:
        from bcus_zoo.evaluation.operating_point import CONFIDENCE, cases_needed

        positive, target = positive_class(self.classes), self.target_sensitivity
        cases = counted(self.positives, "cancer" if positive == "malignant" else "lesion")
        start = (
            f"Calibrated on {counted(self.images, 'image')}. Those that are {positive} show {cases}, "
            "counting one for each patient. "
            f"An image is called {positive} from a probability of {self.threshold:.3g}"
        )
        if target is None:
            return (
                f"{start}, which is the share of the {self.images:,} images that are {positive}. "
                "That weighs sensitivity and specificity equally."
            )
        aim = f"{start}, chosen for a sensitivity of at least {target:g} on new cases"
        if self.guaranteed:
            return f"{aim} from the same source, with {CONFIDENCE:.0%} confidence."
        return (
            f"{aim}. With {cases} there are too few to guarantee that: it takes {cases_needed(target)}. "
            "The threshold is an estimate, set below the lowest score among them, and costs specificity."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, for JSON and safe checkpoints."""
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Calibration":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        return cls(**fields)


def check_target(target_sensitivity: float | None) -> None:
    """Refuses an impossible target; call it before training, not after."""
    if target_sensitivity is not None and not 0 < target_sensitivity < 1:
        raise InputError(
            f"A target sensitivity of {target_sensitivity:g} cannot be met. "
            "Give a share above 0 and below 1, such as 0.95."
        )


def fit_calibration(predictions: Predictions, *, target_sensitivity: float | None = None) -> Calibration:
    """Fits on a model's uncalibrated, labelled predictions for validation data.

    Without a target the threshold is the positive class's share of the images. On calibrated
    probabilities that gives the best balanced accuracy, with no search along a small, noisy ROC curve.
    """
    # SciPy takes half a second to import, which loading a model and predicting need not pay.
    from bcus_zoo.evaluation.operating_point import threshold_for
    from bcus_zoo.evaluation.sample import by_image, scored_classes

    check_target(target_sensitivity)
    scored_classes(predictions)
    sample = by_image(predictions, predictions.classes)
    positive, others = _roles(sample.classes)
    is_positive = sample.is_positive
    if is_positive.all() or not is_positive.any():
        raise InputError(
            f"Calibration needs {predictions.positive} images and others, but "
            f"{'all' if is_positive.any() else 'none'} of these {len(sample)} are "
            f"{predictions.positive}. Add both kinds."
        )
    logits = _logit(sample.probabilities, [positive], others, np)
    line = _fit_line(logits, is_positive, sample.units)
    other_line = UNCHANGED
    rest = sample.select(~is_positive)
    if len(set(rest.truth)) == 2:
        other_line = _fit_line(
            _logit(rest.probabilities, others[:1], others[1:], np), rest.truth == others[0], rest.units
        )

    patients = sample.select(is_positive).unit_count
    threshold, guaranteed = float(is_positive.mean()), False
    if target_sensitivity is not None:
        target_sensitivity = float(target_sensitivity)
        threshold, guaranteed = threshold_for(
            target_sensitivity, line[0] * logits[is_positive] + line[1], patients
        )
    return Calibration(
        sample.classes, line, threshold, other_line, target_sensitivity, guaranteed, len(sample), patients
    )


def _fit_line(logits: NDArray[np.float64], outcome: NDArray[np.bool_], units: NDArray[np.intp]) -> Line:
    from scipy.optimize import minimize
    from scipy.special import expit

    # Platt's targets stop short of 0 and 1, so that a separable set cannot make the model certain.
    positives, negatives = outcome.sum(), (~outcome).sum()
    targets = np.where(outcome, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weight = len(set(units)) / len(units)  # against the prior, a patient counts once
    precision = np.array([LOG_SLOPE_SD, INTERCEPT_SD]) ** -2.0

    def loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scaled = np.exp(parameters[0]) * logits
        fitted = scaled + parameters[1]
        residuals = expit(fitted) - targets
        value = weight * (np.logaddexp(0, fitted) - targets * fitted).sum() + precision @ parameters**2 / 2
        return value, weight * np.array([residuals @ scaled, residuals.sum()]) + precision * parameters

    best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[np.log(SLOPES), (None, None)]).x
    return float(np.exp(best[0])), float(best[1])


def _roles(classes: tuple[str, ...]) -> tuple[int, list[int]]:
    positive = classes.index(positive_class(classes))
    return positive, [index for index in range(len(classes)) if index != positive]


def _logit(probabilities: Any, these: list[int], those: list[int], library: Any) -> Any:
    above, below = (sum(probabilities[:, index] for index in side) + FLOOR for side in (these, those))
    return library.log(above) - library.log(below)


def _odds(line: Line, logits: Any, library: Any) -> Any:
    return library.exp((line[0] * logits + line[1]).clip(-80, 80))  # float32 overflows at 88
