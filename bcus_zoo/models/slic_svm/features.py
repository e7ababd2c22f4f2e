"""Stage 4: the sets of features, by name."""

from collections.abc import Callable
from functools import cache

import numpy as np

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.models.slic_svm.choices import require_choice
from bcus_zoo.models.slic_svm.echo_features import echo, gradients, margin
from bcus_zoo.models.slic_svm.paper_features import attenuation, geometry, paper_features, texture
from bcus_zoo.models.slic_svm.patch import Patch
from bcus_zoo.models.slic_svm.shape_features import irregularity, shape_features


def extended_features(grey: Pixels, region: Mask) -> dict[str, float]:
    """The paper's nine and more, all measured with the lesion brought to a standard size."""
    patch = Patch.of(grey, region)
    nine = geometry(patch.outline) | texture(patch.grey, patch.region) | attenuation(patch.grey, patch.region)
    return nine | irregularity(patch.outline) | echo(patch) | margin(patch) | gradients(patch)


FEATURE_SETS: dict[str, Callable[[Pixels, Mask], dict[str, float]]] = {
    "paper": paper_features,
    "shape": shape_features,
    "extended": extended_features,
}


def measure(grey: Pixels, region: Mask, features: str = "paper") -> dict[str, float]:
    """One set of features of a region that holds one lesion."""
    require_choice("features", features, FEATURE_SETS)
    if grey.shape != region.shape or grey.dtype != np.uint8:
        raise InputError(
            f"Features need an 8-bit grey picture and a region of its shape, not {grey.dtype} "
            f"{grey.shape} and {region.shape}. SLICFeatureExtractor reads any picture and mask."
        )
    return {name: float(value) for name, value in FEATURE_SETS[features](grey, region.astype(bool)).items()}


@cache
def feature_names(features: str) -> tuple[str, ...]:
    """Taken from a trial run, so that names and values cannot fall out of step."""
    return tuple(measure(np.zeros((24, 24), np.uint8), np.pad(np.ones((8, 8), bool), 8), features))
