"""What a run was made from: the data, and the software."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bcus_zoo.cohorts.cohort import Cohort

PACKAGES = (
    *("bcus-zoo", "torch", "lightning", "torchvision", "timm", "effdet", "torchmetrics"),
    *("albumentations", "scikit-learn", "scikit-image", "scipy", "numpy"),
)


def versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {"python": platform.python_version()}


def data_hash(cohort: Cohort) -> str:
    """A SHA-256 of every case's files, label, ids and annotations, whatever their paths and order."""

    @cache  # the frames of a loop share a file
    def of_file(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def of(source: Any) -> Any:
        if isinstance(source, np.ndarray):
            return source.shape, hashlib.sha256(source.tobytes()).hexdigest()
        return of_file(source) if isinstance(source, Path) else source

    lines = []
    for case in cohort:
        files = of(case.image), of(case.elastogram), case.masks and [of(mask) for mask in case.masks]
        places = case.frame, case.crop, case.elastogram_crop, case.boxes, case.click
        lines.append(repr((files, places, case.label, case.patient, case.lesion)))
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()
