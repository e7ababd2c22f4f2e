import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from bcus_zoo.errors import InputError
from bcus_zoo.models.slic_svm.classifier import C_GRID, GAMMA_GRID, SLICSVMClassifier


def gaussians(count, seed=0):
    """Two classes whose true log-odds are 2 × (the first feature − 10) / 5."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    X = random.normal(size=(count, 3))
    X[:, 0] += 2 * y - 1
    return X * [5, 1, 0.1] + 10, y


def test_scikit_learns_own_checks():
    results = check_estimator(SLICSVMClassifier(C=1.0, gamma=0.5, folds=2), on_skip=None, on_fail="raise")
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_grid_holds_the_papers_optimum():
    assert pytest.approx(6.9644, abs=1e-4) in C_GRID
    assert pytest.approx(0.43528, abs=1e-5) in GAMMA_GRID


@pytest.mark.parametrize(
    ("kernel", "scaling", "scaler"),
    [
        ("rbf", "standard", StandardScaler),
        ("sigmoid", "minmax", MinMaxScaler),
        ("linear", "none", FunctionTransformer),
    ],
)
def test_the_stored_arrays_reproduce_libsvm(kernel, scaling, scaler):
    (X, y), (new, _) = gaussians(80), gaussians(30, 1)
    ours = SLICSVMClassifier(kernel, C=2, gamma=0.3, scaling=scaling).fit(X, y)
    margins = make_pipeline(scaler(), SVC(kernel=kernel, C=2, gamma=0.3)).fit(X, y).decision_function(new)
    assert ours.decision_function(new) == pytest.approx(ours.platt_[0] * margins + ours.platt_[1])


def test_probabilities_approach_the_true_ones():
    model = SLICSVMClassifier("linear", C=1).fit(*gaussians(1000))
    new, _ = gaussians(500, 1)
    assert np.abs(model.predict_proba(new)[:, 1] - expit(2 * (new[:, 0] - 10) / 5)).mean() < 0.025


def test_the_search_picks_the_setting_that_can_learn():
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.sin(3 * X[:, 0]) > 0
    model = SLICSVMClassifier(C=10, gamma=[1e-4, 2, 1e4]).fit(X, y)
    assert model.gamma_ == 2


def test_views_of_one_patient_cannot_vouch_for_each_other():
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 4)
    X, y = random.normal(size=(60, 8))[patients], patients % 2
    leaky = SLICSVMClassifier(C=10, gamma=1).fit(X, y)
    grouped = SLICSVMClassifier(C=10, gamma=1).fit(X, y, groups=patients)
    assert leaky.cv_auc_ > 0.95 > 0.7 > grouped.cv_auc_
    assert leaky.platt_[0] > 3


@pytest.mark.parametrize("seed", range(4))
def test_calibration_on_noise_never_turns_the_ranking_over(seed):
    X, y = np.random.default_rng(seed).normal(size=(30, 20)), np.arange(30) % 2
    assert roc_auc_score(y, SLICSVMClassifier(C=10, gamma=0.1).fit(X, y).predict_proba(X)[:, 1]) == 1


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        (["benign", "malignant", "normal"] * 4, None, "Leave out normal images"),
        (["benign"] * 12, None, "one class"),
        (["benign"] * 6 + ["malignant"] * 6, [0, 1, 2, 3, 4, 5] + [6] * 6, "two patients"),
    ],
)
def test_labels_that_cannot_be_learnt_are_explained(labels, groups, message):
    with pytest.raises(InputError, match=message):
        SLICSVMClassifier().fit(gaussians(12)[0], labels, groups)
