"""The estimators as models of the zoo, which train, predict, save and load like the networks."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.loading import map_cases
from bcus_zoo.cohorts.opening import origin
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.errors import InputError
from bcus_zoo.models.raw_output import RawOutput
from bcus_zoo.models.saving import Arrays
from bcus_zoo.models.slic_svm.classifier import SLICSVMClassifier
from bcus_zoo.models.slic_svm.extractor import SLICFeatureExtractor
from bcus_zoo.models.slic_svm.finding import all_found, attempt
from bcus_zoo.models.slic_svm.seeds import SEEDS, seed_kind
from bcus_zoo.models.slic_svm.storage import fitted_arrays, restore
from bcus_zoo.models.zoo_model import ZooModel

LESION_CLASSES = ("benign", "malignant")


class _Measured(NamedTuple):
    features: list[float]
    given: str
    dice: float
    outlines: list[NDArray[np.float64]]


# The extractor learns nothing, so all folds of a cross-validation can share one measurement of a case.
_measured: WeakKeyDictionary[Case, dict[str, _Measured]] = WeakKeyDictionary()


class SLICSVM(ZooModel):
    """A region grown over SLIC superpixels from a seed, its features, and an SVM. It needs a click, a box or
    a mask for each lesion, and cannot call an image normal.

    Args:
        classes: Benign and malignant, in either order. `normal` is dropped, as such images have no lesion.
        settings: Any argument of `SLICFeatureExtractor` or `SLICSVMClassifier`.

    Attributes:
        extractor, classifier: The two estimators.
    """

    name = "slic-svm"
    supported_classes = LESION_CLASSES
    defaults: Mapping[str, Any] = {}

    def __init__(self, classes: Sequence[str] = LESION_CLASSES, **settings: Any) -> None:
        super().__init__([name for name in classes if name != "normal"])
        self.extractor, self.classifier = SLICFeatureExtractor(), SLICSVMClassifier()
        known = self._settings()
        if unknown := sorted(settings.keys() - known.keys()):
            raise InputError(f"{self.name} has no setting {unknown[0]}. It has: {', '.join(known)}.")
        chosen = {**known, **self.defaults, **settings}
        for estimator in (self.extractor, self.classifier):
            estimator.set_params(**{name: chosen[name] for name in estimator.get_params()})
        self.extractor.fit([])

    def lacks(self, case: Case) -> str | None:
        if case.label == "normal" or (case.masks == () and not case.boxes and case.click is None):
            return "a lesion (a normal image)"
        if not case.has_image:
            return "a B-mode image"
        wanted = "mask" if self.extractor.region == "drawn" else self.extractor.seed_from
        return None if seed_kind(case, wanted) else SEEDS[wanted]

    def fit_split(self, split: Split) -> None:
        """Fits the SVM to the training part. `calibrate(split)` then sets the operating point."""
        self.check_training_data(split.train)
        train = with_groups(self.usable_part(split.train))
        features = [row.features for row in self._measure(train, "Measuring lesions")]
        self.classifier.fit(features, [self.classes.index(str(case.label)) for case in train], train.groups)
        self.calibration = None
        self.remember(train)

    def raw_output(self, cohort: Cohort, batch_size: int) -> RawOutput:
        self._require_fitted()
        rows = self._measure(cohort, None)
        dice = np.array([row.dice for row in rows])
        return RawOutput(
            self.classifier.predict_proba([row.features for row in rows]),
            {
                "given": " or ".join(sorted({row.given for row in rows})),
                "outlines": [row.outlines for row in rows],
                "dice": None if np.isnan(dice).all() else dice,
            },
        )

    def arguments(self, strict: bool = True) -> dict[str, Any]:
        # Every setting is written out, so that a change of defaults changes no saved model.
        if type(self).__init__ is SLICSVM.__init__:
            self._call = {**self._call, **self._settings()}
        return super().arguments(strict)

    def weights(self) -> Arrays:
        self._require_fitted()
        return fitted_arrays(self.classifier)

    def set_weights(self, weights: Arrays) -> None:
        restore(self.classifier, weights, [0, 1])

    def _settings(self) -> dict[str, Any]:
        return {**self.extractor.get_params(), **self.classifier.get_params()}

    def _require_fitted(self) -> None:
        if not hasattr(self.classifier, "platt_"):
            raise InputError(f"This {self.name} is not trained. Call fit_split(split_cohort(cohort)) first.")

    def _measure(self, cohort: Cohort, description: str | None) -> list[_Measured]:
        return all_found(map_cases(partial(attempt, self._measure_case), cohort, description))

    def _measure_case(self, case: Case) -> _Measured:
        known = _measured.setdefault(origin(case), {})
        key = f"{type(self.extractor)} {self.extractor.get_params()}"
        if key not in known:
            finding = self.extractor.find(case)
            features = list(self.extractor.measure(finding).values())
            known[key] = _Measured(features, finding.given, finding.dice, finding.outlines)
        return known[key]


class ShapeSVM(SLICSVM):
    """The EfficientDet paper's comparator: the shape of the drawn mask, and a linear SVM. It needs a mask for
    each lesion, and cannot call an image normal.
    """

    name = "shape-svm"
    defaults: Mapping[str, Any] = {"features": "shape", "region": "drawn", "kernel": "linear", "C": 1.0}
