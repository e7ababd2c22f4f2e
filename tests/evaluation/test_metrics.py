import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.metrics import Metrics
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.sample import by_image

TWO, THREE = ("benign", "malignant"), ("benign", "malignant", "normal")


def values(predictions):
    return {name: row["value"] for name, row in evaluate(predictions, resamples=100)["image"].items()}


def from_counts(confusion, classes):
    truth, calls = np.repeat(list(np.ndindex(np.shape(confusion))), np.ravel(confusion), axis=0).T
    return Predictions(np.eye(len(classes))[calls], classes, labels=truth)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 10), st.integers(0, 3)), max_size=30))
def test_weighted_metrics_with_ties_equal_scikit_learns(rows):
    truth, tenths, weights = np.array([(0, 2, 1), (1, 7, 1), *rows]).T
    score = tenths / 10
    found = Metrics(by_image(Predictions(score, TWO, labels=truth, threshold=0.5)))(weights[:, None] * 1.0)
    calls, weighted = score >= 0.5, {"sample_weight": weights}
    expected = {
        "auc": sk.roc_auc_score(truth, score, **weighted),
        "average_precision": sk.average_precision_score(truth, score, **weighted),
        "accuracy": sk.accuracy_score(truth, calls, **weighted),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, calls, **weighted),
        "sensitivity": sk.recall_score(truth, calls, **weighted),
        "specificity": sk.recall_score(truth, calls, pos_label=0, **weighted),
        "ppv": sk.precision_score(truth, calls, **weighted),
        "npv": sk.precision_score(truth, calls, pos_label=0, **weighted),
        "f1": sk.f1_score(truth, calls, **weighted),
        "brier": sk.brier_score_loss(truth, score, **weighted),
    }
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_three_classes_equal_scikit_learns():
    generator = np.random.default_rng(0)
    truth = generator.integers(3, size=200)
    probabilities = np.array([generator.dirichlet(1 + np.eye(3)[label]) for label in truth])
    calls, found = probabilities.argmax(axis=1), values(Predictions(probabilities, THREE, labels=truth))
    precision, recall, f1, _ = sk.precision_recall_fscore_support(truth, calls, average="macro")
    rejected, false = sk.multilabel_confusion_matrix(truth, calls)[:, 0].T
    expected = {
        "auc": sk.roc_auc_score(truth == 1, probabilities[:, 1]),
        "auc_normal": sk.roc_auc_score(truth == 2, probabilities[:, 2]),
        "macro_auc": sk.roc_auc_score(truth, probabilities, multi_class="ovr"),
        "macro_average_precision": sk.average_precision_score(np.eye(3)[truth], probabilities),
        "accuracy": sk.accuracy_score(truth, calls),
        "sensitivity": sk.recall_score(truth == 1, calls == 1),
        "macro_specificity": np.mean(rejected / (rejected + false)),
        "macro_ppv": precision,
        "balanced_accuracy": recall,
        "macro_f1": f1,
    }
    six = ("macro_auc", "accuracy", "macro_specificity", "macro_ppv", "balanced_accuracy", "macro_f1")
    expected["mean_of_six"] = np.mean([expected[name] for name in six])
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_calibration_figures_equal_scikit_learns():
    generator = np.random.default_rng(1)
    score = generator.random(500)
    truth = generator.random(500) < expit(0.6 * logit(score) - 0.5)
    found = values(Predictions(score, TWO, labels=truth.astype(int)))
    observed, predicted = calibration_curve(truth, score, n_bins=10)
    shares = np.histogram(score, 10, (0, 1))[0] / 500
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(score)[:, None], truth).coef_[0, 0]
    assert found["calibration_error"] == pytest.approx(shares @ np.abs(observed - predicted))
    assert found["calibration_slope"] == pytest.approx(slope, abs=1e-5)
    assert expit(logit(score) + found["calibration_intercept"]).sum() == pytest.approx(truth.sum())


def test_the_slic_papers_table_3_follows_from_its_table_2():
    folds = [(20, 9, 1, 0), (16, 12, 0, 2), (14, 11, 4, 1), (18, 9, 3, 0), (13, 10, 3, 4)]
    parts = [
        from_counts([[tn, fp], [fn, tp]], TWO).replace(folds=[n] * 30)
        for n, (tp, tn, fp, fn) in enumerate(folds)
    ]
    summary = evaluate(Predictions.concatenate(parts), resamples=100)["papers"]["slic-svm"]
    printed = {
        "Accuracy": 88.00,
        "Sensitivity": 92.05,
        "Specificity": 82.26,
        "Positive accuracy": 88.04,
        "Negative accuracy": 87.93,
    }
    assert {name: round(100 * summary[name]["value"], 2) for name in printed} == printed


def test_the_efficientdet_papers_mean_accuracy_follows_from_its_counts():
    predictions = from_counts([[48, 2, 0], [4, 45, 1], [3, 1, 46]], THREE)
    summary = evaluate(predictions, resamples=100)["papers"]["efficientdet"]
    assert [row["value"] for row in summary.values()] == pytest.approx([0.96, 0.90, 0.92, 139 / 150])


@pytest.mark.parametrize(
    ("scores", "labels", "name", "reason"),
    [
        ([0.2, 0.7], [0, 0], "auc", "no malignant case"),
        ([0.2, 0.7], [0, 0], "sensitivity", "no malignant case"),
        ([0.2, 0.7], [0, 0], "f1", "no malignant case"),
        ([0.2, 0.7], [1, 1], "average_precision", "no benign case"),
        ([0.2, 0.3], [0, 1], "ppv", "no case is called malignant"),
        ([0.8, 0.9], [0, 1], "npv", "every case is called malignant"),
        ([0.2, 0.9], [0, 1], "calibration_slope", "do not overlap"),
        ([0.2], [0], "auc", "no malignant case"),
    ],
)
def test_what_is_undefined_is_null_with_a_reason(scores, labels, name, reason):
    found = evaluate(Predictions(scores, TWO, labels=labels), resamples=100)
    assert found["image"][name]["value"] is None
    assert reason in found["image"][name]["reason"]
    assert "undefined" in repr(found)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 2), st.sampled_from([0, 0.3, 1]), st.integers(0, 3)),
        min_size=1,
        max_size=9,
    )
)
def test_any_tiny_sample_gives_strict_json_and_ordered_intervals(rows):
    labels, calls, softness, patients = map(np.array, zip(*rows, strict=True))
    probabilities = np.eye(3)[calls] * (1 - softness[:, None]) + softness[:, None] / 3
    found = evaluate(
        Predictions(probabilities, THREE, labels=labels, patients=patients), resamples=100
    ).to_dict()
    json.dumps(found, allow_nan=False)
    for row in [*found["image"].values(), *found["patient"].values()]:
        assert row["reason"] if row["low"] is None else row["low"] <= row["value"] <= row["high"] > row["low"]
