"""The scikit-learn classifier from features to calibrated probabilities."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from bcus_zoo.cohorts.splits import grouped_folds
from bcus_zoo.errors import InputError
from bcus_zoo.models.slic_svm.choices import require_choice

Floats = NDArray[np.float64]
Folds = list[tuple[NDArray[np.intp], NDArray[np.intp]]]

KERNELS = ("rbf", "sigmoid", "linear")
SCALERS = {
    "standard": StandardScaler(),
    "minmax": MinMaxScaler(),
    "none": StandardScaler(with_mean=False, with_std=False),
}
# Steps of four that pass through the paper's optimum: C = 2^2.8 = 6.9644 and γ = 2^−1.2 = 0.43528.
C_GRID = tuple(2 ** (2.8 + step) for step in (-4, -2, 0, 2))
GAMMA_GRID = tuple(2 ** (-1.2 + step) for step in (-8, -6, -4, -2, 0))
LEAST_SLOPE = 1e-3


class SLICSVMClassifier(ClassifierMixin, BaseEstimator):
    """A two-class SVM with scaling, grid search and calibration, on folds that keep a patient together.

    Args:
        kernel: `rbf`, `sigmoid` or `linear`.
        C: The penalty, or several to choose from by AUC.
        gamma: The kernel's coefficient, or several. A linear kernel has none.
        scaling: `standard`, `minmax` or `none`.
        folds: For the search and the calibration; fewer if a class has fewer patients.
        random_state: Deals the folds.
        n_jobs: Processes for the search.

    Attributes:
        C_, gamma_: The chosen values.
        cv_auc_: Their AUC on the inner folds. It was the best of several, so it flatters.
        offset_, scale_: Features are scaled as `X * scale_ + offset_`.
        support_vectors_, dual_coef_, intercept_: The SVM, over scaled features.
        platt_: The slope and intercept from the SVM's margin to log-odds.

    Example:
        >>> X = np.arange(20.0).reshape(-1, 1)
        >>> labels, patients = ["benign"] * 10 + ["malignant"] * 10, np.arange(20) // 2
        >>> SLICSVMClassifier("linear", C=1).fit(X, labels, groups=patients).predict([[2], [17]]).tolist()
        ['benign', 'malignant']
    """

    # With scikit-learn's metadata routing on, `groups` then reaches the inner folds unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        C: float | Sequence[float] = C_GRID,
        gamma: float | Sequence[float] = GAMMA_GRID,
        scaling: str = "standard",
        folds: int = 5,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.scaling = scaling
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each row's patient. Without it, every row counts as a patient of its own."""
        require_choice("kernel", self.kernel, KERNELS)
        require_choice("scaling", self.scaling, SCALERS)
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, positive = np.unique(labels, return_inverse=True)
        folds = self._folds(positive, np.arange(len(labels)) if groups is None else np.asarray(groups))

        svm = SVC(kernel=self.kernel)
        grid = {
            "svm__C": np.ravel(self.C),
            "svm__gamma": [1] if self.kernel == "linear" else np.ravel(self.gamma),
        }
        search = GridSearchCV(
            Pipeline([("scaler", SCALERS[self.scaling]), ("svm", svm)]),
            grid,
            scoring="roc_auc",
            cv=folds,
            n_jobs=self.n_jobs,
            error_score="raise",
        ).fit(features, positive)
        best = search.best_estimator_
        margins = cross_val_predict(best, features, positive, cv=folds, method="decision_function")

        # Plain arrays are the whole fitted state, so that a saved model needs no pickle.
        self.C_, self.gamma_, self.cv_auc_ = (
            float(best["svm"].C),
            float(best["svm"].gamma),
            float(search.best_score_),
        )
        self.offset_, self.scale_ = _affine(best["scaler"])
        self.support_vectors_ = best["svm"].support_vectors_
        self.dual_coef_, self.intercept_ = best["svm"].dual_coef_, best["svm"].intercept_
        self.platt_ = _platt(margins, positive)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of `classes_[1]`."""
        check_is_fitted(self)
        scaled = validate_data(self, X, dtype=np.float64, reset=False) * self.scale_ + self.offset_
        similarity = pairwise_kernels(
            scaled, self.support_vectors_, self.kernel, filter_params=True, gamma=self.gamma_, coef0=0
        )
        return self.platt_[0] * (similarity @ self.dual_coef_[0] + self.intercept_[0]) + self.platt_[1]

    def predict_proba(self, X: ArrayLike) -> Floats:
        log_odds = self.decision_function(X)
        return expit(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _folds(self, positive: NDArray[np.intp], groups: NDArray[Any]) -> Folds:
        names = ", ".join(map(str, self.classes_))
        if len(self.classes_) > 2:
            raise InputError(
                f"Only binary classification is supported, and the labels are {names}. "
                "Leave out normal images: they have no lesion to measure."
            )
        if len(self.classes_) < 2:
            raise InputError(f"The labels hold one class, {names}. Give benign and malignant lesions.")
        check_consistent_length(positive, groups)
        fewest = min(len(set(groups[positive == side].tolist())) for side in (0, 1))
        if fewest < 2:
            raise InputError(f"The SVM needs at least two patients in each of {names}. Give more patients.")
        folds = grouped_folds(
            positive.tolist(), groups.tolist(), min(self.folds, fewest), self.random_state or 0
        )
        if any(len(set(positive[test])) < 2 for _, test in folds):
            raise InputError(
                f"These patients leave a fold without both of {names}. Give more, or fewer folds."
            )
        return folds


def _affine(scaler: StandardScaler | MinMaxScaler) -> tuple[Floats, Floats]:
    """A fitted scaler as its offset and scale."""
    if isinstance(scaler, MinMaxScaler):
        return scaler.min_, scaler.scale_
    if not scaler.with_std:
        return np.zeros(scaler.n_features_in_), np.ones(scaler.n_features_in_)
    return -scaler.mean_ / scaler.scale_, 1 / scaler.scale_


def _platt(margins: Floats, positive: NDArray[np.intp]) -> Floats:
    """Platt's sigmoid. His soft targets keep it finite when the margins separate the classes."""
    negatives, positives = np.bincount(positive)
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread = margins.std() or 1.0
    fitted = LogisticRegression(C=1e6).fit(
        np.tile(margins / spread, 2)[:, None],
        np.repeat([1, 0], len(margins)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    slope, intercept = fitted.coef_[0, 0] / spread, fitted.intercept_[0]
    if slope < LEAST_SLOPE:
        # Margins no better than chance must give the prevalence, never the ranking upside down.
        slope, intercept = LEAST_SLOPE, np.log(positives / negatives) - LEAST_SLOPE * margins.mean()
    return np.array([slope, intercept])
