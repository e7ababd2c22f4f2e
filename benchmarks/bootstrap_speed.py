"""2,000 resamples of 2,000 images: `evaluate` against a loop over scikit-learn.

    python benchmarks/bootstrap_speed.py

`evaluate` scores every metric by image and by patient. The loops score by image only.
"""

import time

import numpy as np
from scipy.special import expit
from sklearn import metrics as sk

from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.predictions import Predictions

RESAMPLES, VIEWS = 2000, 2


def study(images):
    generator, patient = np.random.default_rng(0), np.arange(images) // VIEWS
    label = (generator.random(images // VIEWS) < 0.3)[patient] * 1
    return expit(3 * label - 2 + 1.5 * generator.normal(size=images)), label, patient


def ours(score, label, patient):
    evaluate(Predictions(score, ("benign", "malignant"), labels=label, patients=patient), resamples=RESAMPLES)


def loop(score, label, patient, every_metric):
    generator, views = np.random.default_rng(0), np.arange(len(patient)).reshape(-1, VIEWS)
    for _ in range(RESAMPLES):
        rows = views[generator.integers(len(views), size=len(views))].ravel()
        sk.roc_auc_score(label[rows], score[rows])
        if every_metric:
            sk.average_precision_score(label[rows], score[rows])
            sk.brier_score_loss(label[rows], score[rows])
            sk.confusion_matrix(label[rows], score[rows] > 0.5)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    usual = study(2000)
    own = np.median([seconds(ours, *usual) for _ in range(5)])
    print(
        f"evaluate, 2,000 images: {own:.3f} s\nevaluate, 20,000 images: {seconds(ours, *study(20_000)):.3f} s"
    )
    for name, every_metric in {"the same metrics": True, "AUC alone": False}.items():
        theirs = seconds(loop, *usual, every_metric)
        print(f"scikit-learn loop, {name}: {theirs:.2f} s, {theirs / own:.0f} times as long")
