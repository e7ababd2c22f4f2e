"""Fits the check that tells scans from other pictures, and writes it into the package.

The limit comes from scans whose scanner was left out of the fit. The rates printed for other pictures are for
source pictures that were left out likewise. `benchmarks.guard.false_flags` tests the result on other scans.

Run: python -m benchmarks.guard.fit path/to/BUSBRA path/to/Dataset_BUSI_with_GT
"""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.guard.flags import FITTED, is_blank, strangeness
from bcus_zoo.io.guard.texture import describe, small_grey
from bcus_zoo.io.images import read_image
from bcus_zoo.io.scan_area import find_scan_area
from benchmarks.guard import others, scans

FOLDS = 3
EDITS_A_SCAN, VARIANTS_A_PICTURE, GENERATED = 7, 110, 2600
FALSE_FLAGS = 0.0025


def fold_of(case):
    """One scanner a fold, or `None` for a scan that is kept for the test."""
    if case.dataset == "BUSI":
        return 0 if int(case.name.split("(")[1].split(")")[0]) % 2 else None
    device = case.columns["Device"]
    return (1 if "Logiq 5" in device else 2) if "Logiq" in device and case.fold <= 2 else None


def pictures(rng, folders):
    """Each picture with its kind ("scan" or another) and its fold."""
    for case in (case for folder in folders for case in read_cohort(folder)):
        if (fold := fold_of(case)) is not None:
            scan = read_image(case.image)
            yield scan, "scan", fold
            yield from ((scans.edited(rng, scan)[0], "scan", fold) for _ in range(EDITS_A_SCAN - 1))
    for size, count in {48: 90, 64: 90, 96: 90, 160: 90, 256: 45, 400: 24, 700: 9, 1200: 3}.items():
        for number, case in enumerate(make_phantom(count, seed=size, normal=True, views=1, size=size)):
            yield case.image, "phantom", number % FOLDS
    for kind, paths in others.BUNDLED.items():
        for number, path in enumerate(paths):
            picture = others.read_bundled(path)
            for _ in range(VARIANTS_A_PICTURE):
                variant = others.varied(rng, picture)
                shade = (", grey", ", colour")[variant.ndim - 2] * (kind == "photograph")
                yield variant, kind + shade, number % FOLDS
    for number in range(GENERATED):
        picture, kind = others.generated(rng)
        yield picture, f"generated {kind}", number % FOLDS


def measured(rng, picture):
    # Some stay whole, as under --crop none or where the scan area is not found.
    area = picture[find_scan_area(picture).slices] if rng.random() < 0.6 else picture
    small = small_grey(area)
    return describe(area, small), is_blank(small)


def fit(features, is_other):
    """The mean of a few small networks, which is itself one hidden layer."""
    mean, scale = features.mean(axis=0), features.std(axis=0)
    networks = [
        MLPClassifier((32,), alpha=0.1, max_iter=60, learning_rate_init=3e-3, random_state=seed)
        for seed in range(3)
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for network in networks:
            network.fit((features - mean) / scale, is_other)
    return {
        "mean": mean,
        "scale": scale,
        "hidden": np.hstack([network.coefs_[0] for network in networks]),
        "bias": np.hstack([network.intercepts_[0] for network in networks]),
        "output": np.hstack([network.coefs_[1][:, 0] for network in networks]) / len(networks),
        "offset": np.mean([network.intercepts_[1] for network in networks]),
    }


def fit_and_report(features, blank, kinds, folds):
    is_other, scores = ~np.isin(kinds, ("scan", "phantom")), np.zeros(len(kinds))
    for fold in range(FOLDS):
        rest = (folds != fold) & ~blank
        scores[folds == fold] = strangeness(features[folds == fold], fit(features[rest], is_other[rest]))
    limit = np.quantile(scores[(kinds == "scan") & ~blank], 1 - FALSE_FLAGS)
    print(f"Limit {limit:.2f}. Flagged when left out of the fit:")
    print(pd.Series(blank | (scores > limit)).groupby(kinds).agg(["size", "mean"]).round(3))
    fitted = fit(features[~blank], is_other[~blank]) | {"limit": limit}
    FITTED.write_text(
        json.dumps({name: np.round(values, 4).tolist() for name, values in fitted.items()}) + "\n"
    )
    return scores


def collect(folders):
    rng = np.random.default_rng(0)
    rows = [(*measured(rng, picture), kind, fold) for picture, kind, fold in pictures(rng, folders)]
    return [np.array(column) for column in zip(*rows, strict=True)]


if __name__ == "__main__":
    fit_and_report(*collect(sys.argv[1:]))
