"""Cross-validates slic-svm and shape-svm on BUS-BRA's official folds.

    python benchmarks/slic_accuracy.py path/to/BUSBRA OUT [variant ...]

Fold 1 is shown apart because it informed none of the settings.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt
from sklearn.metrics import roc_auc_score

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.workflows.crossval import cross_validate

VARIANTS = {
    "point": ("slic-svm", "default", {}),
    "rough-click": ("slic-svm", "default", {}),
    "box": ("slic-svm", "default", {"seed_from": "box"}),
    "drawn": ("slic-svm", "default", {"region": "drawn"}),
    "paper-point": ("slic-svm", "paper", {}),
    "paper-drawn": ("slic-svm", "paper", {"region": "drawn"}),
    "shape": ("shape-svm", "default", {}),
}


def with_rough_click(case, random):
    """A click anywhere that is at least half as deep in the lesion as its deepest point."""
    loaded = load_case(case)
    depth = distance_transform_edt(np.pad(loaded.mask, 1))[1:-1, 1:-1]
    y, x = random.choice(np.argwhere(depth >= depth.max() / 2))
    return replace(case, click=(loaded.area.left + x + 0.5, loaded.area.top + y + 0.5))


def summary(predictions):
    auc = roc_auc_score(predictions.labels == "malignant", predictions.scores)
    dice = "" if predictions.dice is None else f", Dice {predictions.dice.mean():.3f}"
    return f"{len(predictions)} images, AUC {auc:.3f}{dice}"


if __name__ == "__main__":
    cohort = read_cohort(sys.argv[1])
    for variant in sys.argv[3:] or VARIANTS:
        model, recipe, arguments = VARIANTS[variant]
        random = np.random.default_rng(0)
        data = Cohort(with_rough_click(case, random) for case in cohort) if "click" in variant else cohort
        run = cross_validate(model, data, Path(sys.argv[2]) / variant, recipe=recipe, arguments=arguments)
        found, auc = run.predictions, run.metrics["image"]["auc"]
        print(
            f"{variant}: {summary(found)} (AUC {auc['low']:.3f} to {auc['high']:.3f}); "
            f"fold 1: {summary(found.select(found.folds == '1'))}",
            flush=True,
        )
