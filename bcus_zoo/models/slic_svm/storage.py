"""Saving the estimators without pickle: settings as JSON, fitted arrays as safetensors."""

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import plain
from bcus_zoo.models.saving import Arrays, read_model, write_model
from bcus_zoo.models.slic_svm.classifier import SLICSVMClassifier
from bcus_zoo.models.slic_svm.extractor import SLICFeatureExtractor

Estimator: TypeAlias = SLICFeatureExtractor | SLICSVMClassifier | Pipeline

KINDS = {kind.__name__: kind for kind in (SLICFeatureExtractor, SLICSVMClassifier)}
NUMBERS = ("C_", "gamma_", "cv_auc_", "n_features_in_")
ARRAYS = ("offset_", "scale_", "support_vectors_", "dual_coef_", "intercept_", "platt_")
# safetensors holds no text.
LABELS = ("classes_", "feature_names_in_")
CARD = """# SLIC and SVM estimators

**For research, not a medical device.** Open this folder with `load_estimator`, from
`bcus_zoo.models.slic_svm.storage`.
"""


def save_estimator(estimator: Estimator, folder: str | os.PathLike[str]) -> None:
    """Write a fitted `SLICSVMClassifier`, a `SLICFeatureExtractor`, or a `Pipeline` of them."""
    is_pipeline = isinstance(estimator, Pipeline)
    steps, arrays = [], {}
    for name, step in estimator.steps if isinstance(estimator, Pipeline) else [("", estimator)]:
        if type(step) not in KINDS.values():
            raise InputError(
                f"A {type(step).__name__} cannot be saved without pickle: only {' and '.join(KINDS)} can. "
                "The classifier scales its features itself. Of a search, save `best_estimator_`."
            )
        if isinstance(step, SLICSVMClassifier):
            arrays = fitted_arrays(step)
        labels = {label: getattr(step, label) for label in LABELS if hasattr(step, label)}
        steps.append({"name": name, "kind": type(step).__name__, "params": step.get_params(), **labels})
    config = {"model": "estimator (open it with load_estimator)", "module": None, "pipeline": is_pipeline}
    write_model(Path(folder), plain(config | {"steps": steps}), arrays, CARD)


def load_estimator(folder: str | os.PathLike[str]) -> Any:
    """What `save_estimator` wrote. It runs no stored code."""
    config, arrays = read_model(Path(folder))
    if "steps" not in config or any(step["kind"] not in KINDS for step in config["steps"]):
        raise InputError(f"{folder}: this was not written by save_estimator. Open it with bcus_zoo.load.")
    steps = []
    for saved in config["steps"]:
        step = KINDS[saved["kind"]](**saved["params"])
        if isinstance(step, SLICSVMClassifier):
            restore(step, arrays, saved["classes_"])
            if "feature_names_in_" in saved:
                step.feature_names_in_ = np.array(saved["feature_names_in_"], object)
        steps.append((saved["name"], step))
    return Pipeline(steps) if config["pipeline"] else steps[0][1]


def fitted_arrays(classifier: SLICSVMClassifier) -> Arrays:
    """All that the classifier learnt, but for its labels."""
    check_is_fitted(classifier)
    return {name: np.ascontiguousarray(getattr(classifier, name)) for name in NUMBERS + ARRAYS}


def restore(classifier: SLICSVMClassifier, arrays: Arrays, classes: list[Any]) -> None:
    """The reverse of `fitted_arrays`."""
    classifier.classes_ = np.array(classes)
    for name in NUMBERS + ARRAYS:
        setattr(classifier, name, arrays[name].item() if name in NUMBERS else arrays[name])
