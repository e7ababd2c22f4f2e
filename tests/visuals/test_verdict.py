import numpy as np
import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.visuals.verdict import cautions, verdict


def scored(scores):
    labels = np.arange(len(scores)) % 2
    return evaluate(Predictions(scores, ("benign", "malignant"), labels=labels, patients=range(len(scores))))


def test_a_high_auc_from_four_images_proves_nothing():
    scores = [0.1, 0.4, 0.6, 0.9]
    assert "is not shown to tell" in verdict(scored(scores))[0]
    assert verdict(scored(scores * 30))[0].startswith("The model tells malignant from benign")


@pytest.mark.parametrize(("groups", "leaks"), [("aab", False), ("abb", True), ("aba", True)])
def test_an_allowed_leak_is_said_first(groups, leaks):
    split = Split(Cohort([Case(np.zeros((2, 2)))] * 3, groups=groups), ("train", "val", "test"), "")
    assert " ".join(cautions(scored([0.1, 0.9]), [split])).startswith("Leaks were allowed") == leaks
