import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import binomtest

from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.metrics import measure
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.resampling import Bootstrap
from bcus_zoo.evaluation.sample import by_image

TWO = ("benign", "malignant")


@pytest.mark.parametrize(("found", "cancers"), [(22, 22), (0, 9), (21, 22), (70, 100)])
def test_independent_proportions_get_wilsons_interval(found, cancers):
    scores = [0.9] * found + [0.1] * (cancers - found + 30)
    row = evaluate(Predictions(scores, TWO, labels=[1] * cancers + [0] * 30))["image"]["sensitivity"]
    assert (row["low"], row["high"]) == pytest.approx(
        binomtest(found, cancers).proportion_ci(method="wilson"), abs=0.006
    )


def test_a_perfect_auc_keeps_a_width_that_shrinks_with_more_cases():
    few, many = (
        evaluate(Predictions([0.1, 0.9] * n, TWO, labels=[0, 1] * n))["image"]["auc"] for n in (8, 80)
    )
    assert 0.7 < few["low"] < 0.9 < many["low"] < 0.995
    assert few["high"] == 1


@pytest.mark.parametrize("ids", ["patients", "groups"])
def test_copies_of_each_image_do_not_narrow_the_intervals(ids):
    generator = np.random.default_rng(0)
    labels = np.arange(60) % 2
    once = Predictions(
        expit(2 * labels - 1 + generator.normal(size=60)), TWO, labels=labels, **{ids: range(60)}
    )
    single, repeated = (evaluate(each)["image"] for each in (once, Predictions.concatenate([once] * 5)))
    for name in ("auc", "sensitivity", "f1", "brier", "balanced_accuracy"):
        assert repeated[name] == pytest.approx(single[name], abs=1e-5)


def test_intervals_cover_the_truth_with_correlated_views():
    generator, held = np.random.default_rng(0), []
    for seed in range(600):
        gap = generator.uniform(1, 3.5)
        patients = np.repeat(np.arange(60), generator.integers(1, 5, 60))
        labels = (generator.random(60) < 0.4)[patients]
        noise = 0.9 * generator.normal(size=60)[patients] + np.sqrt(0.19) * generator.normal(
            size=len(patients)
        )
        study = Predictions(expit(gap * (labels - 0.5) + noise), TWO, labels=labels * 1, patients=patients)
        found = measure(by_image(study), Bootstrap(200, seed))
        truths = {"auc": ndtr(gap / np.sqrt(2)), "sensitivity": ndtr(gap / 2), "accuracy": ndtr(gap / 2)}
        held.append([found[name].low <= truth <= found[name].high for name, truth in truths.items()])
    # Three standard errors of 600 studies; treating the views as independent covers about 80%.
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.027)
