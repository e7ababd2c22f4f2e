import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr, softmax

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.calibration import Calibration, fit_calibration
from bcus_zoo.evaluation.operating_point import threshold_for
from bcus_zoo.evaluation.predictions import Predictions

TWO, THREE = ("benign", "malignant"), ("benign", "malignant", "normal")


def test_it_recovers_a_known_distortion():
    generator = np.random.default_rng(0)
    true = generator.normal(-1, 2, 8000)
    labels = (generator.random(8000) < expit(true)) * 1
    fitted = fit_calibration(Predictions(expit(2 * true + 1), TWO, labels=labels))
    assert fitted.line == pytest.approx((0.5, -0.5), abs=0.05)
    assert fitted.threshold == labels.mean()


def test_three_classes_lose_the_bias_of_balanced_training():
    generator = np.random.default_rng(0)
    labels = generator.choice(3, 4000, p=[0.6, 0.3, 0.1])
    raw = softmax(1.5 * (1.5 * np.eye(3)[labels] + generator.normal(size=(4000, 3))), axis=1)
    calibrated = fit_calibration(Predictions(raw, THREE, labels=labels)).apply(raw)
    assert raw.mean(axis=0)[2] > 0.2
    assert calibrated.mean(axis=0) == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert calibrated.sum(axis=1) == pytest.approx(1)
    assert (np.argsort(calibrated[:, 1]) == np.argsort(raw[:, 1])).all()


@given(st.lists(st.floats(0, 1), min_size=2, max_size=8))
def test_tiny_separated_or_backward_sets_never_reverse_the_ranking(scores):
    fitted = fit_calibration(
        Predictions(scores, TWO, labels=np.arange(len(scores)) % 2), target_sensitivity=0.9
    )
    grid = np.linspace(0.1, 0.9, 9)
    calibrated = fitted.apply(np.column_stack([1 - grid, grid]))[:, 1]
    assert (np.diff(calibrated) > 0).all()
    assert 0.001 < calibrated.min() < calibrated.max() < 0.999
    assert 0 <= fitted.threshold < 1


@pytest.mark.parametrize(("cancers", "guaranteed"), [(22, False), (45, True), (150, True)])
def test_the_threshold_holds_on_new_cases(cancers, guaranteed):
    generator = np.random.default_rng(0)
    points = [threshold_for(0.95, generator.normal(size=cancers), cancers) for _ in range(400)]
    sensitivity = 1 - ndtr(logit([point.threshold for point in points]))
    assert {point.guaranteed for point in points} == {guaranteed}
    assert 0.86 < np.mean(sensitivity >= 0.95) < 0.98
    assert np.mean(sensitivity < 0.90) < 0.03


def test_it_counts_patients_and_says_when_they_are_too_few():
    scores, labels = np.linspace(0.1, 0.9, 132), np.arange(132) // 66
    fitted = fit_calibration(
        Predictions(scores, TWO, labels=labels, patients=np.arange(132) // 3), target_sensitivity=0.95
    )
    assert "With 22 cancers there are too few to guarantee that: it takes 45" in fitted.describe()
    assert Calibration.from_dict(json.loads(json.dumps(fitted.to_dict()))) == fitted


def test_torch_gives_the_same_probabilities():
    import torch

    calibration = Calibration(THREE, (1.7, -0.4), 0.3, (0.6, 1.0))
    raw = np.array([[0.2, 0.5, 0.3], [0, 1, 0], [1, 0, 0]])
    assert calibration.apply(torch.tensor(raw).float(), torch).numpy() == pytest.approx(
        calibration.apply(raw), abs=1e-6
    )


@pytest.mark.parametrize(
    ("labels", "target", "message"),
    [
        ([0, 0], None, "none of these 2 are malignant"),
        ([0, 1], 95, "such as 0.95"),
        (["normal", "malignant"], None, "knows only"),
    ],
)
def test_impossible_requests_are_refused(labels, target, message):
    with pytest.raises(InputError, match=message):
        fit_calibration(Predictions([0.2, 0.8], TWO, labels=labels), target_sensitivity=target)


def test_the_description_tells_cancers_from_their_images():
    # Two patients with three malignant views each, and six with one benign view.
    patients, labels = [0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 6, 7], [1] * 6 + [0] * 6
    fitted = fit_calibration(Predictions(np.linspace(0.9, 0.1, 12), TWO, labels=labels, patients=patients))
    assert "Those that are malignant show 2 cancers" in fitted.describe()
    assert "of 0.5, which is the share of the 12 images that are malignant" in fitted.describe()
