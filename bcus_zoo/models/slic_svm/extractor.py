"""The scikit-learn transformer from images to features."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed

from bcus_zoo.cohorts.case import Case
from bcus_zoo.models.slic_svm.choices import require_choice
from bcus_zoo.models.slic_svm.features import FEATURE_SETS, feature_names, measure
from bcus_zoo.models.slic_svm.finding import Finding, all_found, attempt, drawn_lesion, grown_lesion
from bcus_zoo.models.slic_svm.recommended import EXTRACTOR
from bcus_zoo.models.slic_svm.seeds import SEEDS, Sample, as_case
from bcus_zoo.models.slic_svm.segmentation import Segmenter

REGIONS = ("grown", "drawn")


class SLICFeatureExtractor(TransformerMixin, BaseEstimator):
    """Finds each image's lesion from a seed, and measures it. It learns nothing, so it needs no `fit`.

    A sample is a `Case` or a pair `(image, seed)`, where the seed is a click `(x, y)`, a box
    `(left, top, right, bottom)` or a mask. The defaults are the paper's; see also `recommended`.

    Args:
        features: `paper` (its nine), `extended` or `shape`.
        region: `grown` from the seed, or `drawn` to measure the mask itself.
        seed_from: `click`, `mask` (its deepest point) or `box`; `auto` takes the first that a case has.
        n_jobs: Processes, as in scikit-learn.

    The other arguments are `Segmenter`'s.

    Example:
        >>> y, x = np.mgrid[:200, :200]
        >>> scan = np.where(np.hypot((x - 100) / 2, y - 80) < 25, 30, 150).astype(np.uint8)
        >>> SLICFeatureExtractor().transform([(scan, (100, 80))]).shape
        (1, 9)
    """

    def __init__(
        self,
        features: str = "paper",
        *,
        region: str = "grown",
        seed_from: str = "auto",
        working_size: int | None = Segmenter.working_size,
        enhancement: str = Segmenter.enhancement,
        n_segments: int = Segmenter.n_segments,
        compactness: float = Segmenter.compactness,
        iterations: int = Segmenter.iterations,
        growth: str = Segmenter.growth,
        threshold: float | None = Segmenter.threshold,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.region = region
        self.seed_from = seed_from
        self.working_size = working_size
        self.enhancement = enhancement
        self.n_segments = n_segments
        self.compactness = compactness
        self.iterations = iterations
        self.growth = growth
        self.threshold = threshold
        self.n_jobs = n_jobs

    @classmethod
    def recommended(cls, **changes: Any) -> Self:
        """The settings of the default recipe."""
        return cls(**EXTRACTOR | changes)

    def fit(self, X: Iterable[Sample], y: Any = None) -> Self:
        """Checks the settings."""
        self._segmenter()
        return self

    def transform(self, X: Iterable[Sample]) -> NDArray[np.float64]:
        """A row of features for each sample. Samples without a lesion are refused, all in one message."""
        self._segmenter()
        cases = [as_case(sample) for sample in X]
        named = (replace(case, name=case.name or f"sample {row}") for row, case in enumerate(cases))
        rows = all_found(Parallel(self.n_jobs)(delayed(attempt)(self._row, case) for case in named))
        return np.array(rows, np.float64).reshape(len(rows), len(feature_names(self.features)))

    def find(self, sample: Sample) -> Finding:
        """One sample's region, with every stage that led to it."""
        segmenter, case = self._segmenter(), as_case(sample)
        return drawn_lesion(case) if self.region == "drawn" else grown_lesion(case, segmenter, self.seed_from)

    def measure(self, finding: Finding) -> dict[str, float]:
        """A region's features, by name."""
        return measure(finding.grey, finding.region, self.features)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array(feature_names(self.features), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags

    def _row(self, case: Case) -> list[float]:
        return list(self.measure(self.find(case)).values())

    def _segmenter(self) -> Segmenter:
        require_choice("features", self.features, FEATURE_SETS)
        require_choice("region", self.region, REGIONS)
        require_choice("seed_from", self.seed_from, SEEDS)
        return Segmenter(**{field.name: getattr(self, field.name) for field in fields(Segmenter)})
