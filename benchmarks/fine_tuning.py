"""LesionZoom on a few BUSI images, started from BUS-BRA's weights and from ImageNet's.

python benchmarks/fine_tuning.py MODEL BUSI WORK

MODEL has seen BUS-BRA only. Both starts get the same images, epochs and test part. A fifth of the images
given is the validation part. The same command goes on after a kill.
"""

import sys
from pathlib import Path

import numpy as np

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import make_folds
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.plan import Training, make_plan

EPOCHS = {50: 24, 200: 10}
DRAWS = 2

source, busi, work = sys.argv[1:]
folds = make_folds(bz.read_cohort(busi))


def drawn(size, draw):
    """So many of a fold's training images, in the classes' shares, and the fold's test part."""
    fold, rng = folds[draw], np.random.default_rng(draw)
    labels = np.array([case.label for case in fold.train])
    shares = {name: np.flatnonzero(labels == name) for name in fold.train.classes}
    # Each class is spread evenly through the order, so that any start of it has them in proportion.
    places = {
        row: (rank + 0.5) / len(rows)
        for rows in shares.values()
        for rank, row in enumerate(rng.permutation(rows))
    }
    few = bz.split_cohort(fold.train.select(sorted(places, key=places.get)[:size]), validation=0.2, test=0)
    return few, fold.test


for size, epochs in EPOCHS.items():
    found = {}
    for start, init in (("ImageNet", None), ("BUS-BRA", source)):
        fitter, parts = Fitter(make_plan("lesion-zoom", Training(init=init, epochs=epochs))), []
        for draw in range(DRAWS):
            split, test = drawn(size, draw)
            parts.append(fitter.fit(split, Path(work, f"{start}-{size}-{draw}")).predict(test))
        found[start] = bz.Predictions.concatenate(parts)
        figures = bz.evaluate(found[start])["image"]
        for metric in ("auc", "macro_auc", "accuracy", "dice"):
            interval = "{value:.3f} ({low:.3f} to {high:.3f})".format(**figures[metric])
            print(f"{size} images, from {start}: {metric} {interval}", flush=True)
    print(bz.compare(found["BUS-BRA"], found["ImageNet"]), flush=True)
