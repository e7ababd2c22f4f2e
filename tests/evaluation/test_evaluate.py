import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.predictions import Predictions

TWO, THREE = ("benign", "malignant"), ("benign", "malignant", "normal")


def test_a_patient_averages_views_and_takes_the_worst_lesion():
    found = evaluate(
        Predictions(
            [0.9, 0.5, 0.1, 0.6, 0.2, 0.3],
            TWO,
            labels=[1, 1, 0, 0, 0, 0],
            patients="aaabbb",
            lesions="112112",
            threshold=0.45,
        )
    )
    assert found.patients.scores == pytest.approx([0.7, 0.4])
    assert found["confusion"]["patient"]["counts"] == [[1, 0], [0, 1]]


def test_without_lesion_ids_normal_views_do_not_dilute_a_cancer():
    normal, cancer, cyst = [0.05, 0.05, 0.9], [0.1, 0.8, 0.1], [0.7, 0.1, 0.2]
    rows = [normal, normal, normal, cancer, normal, cyst, normal]
    found = evaluate(Predictions(rows, THREE, labels=[2, 2, 2, 1, 2, 0, 2], patients="aaaabbc"))
    assert found.patients.probabilities == pytest.approx(np.array([cancer, cyst, normal]))
    assert found["patient"]["accuracy"]["value"] == 1
    assert "most suspicious image" in " ".join(found["notes"])


def test_without_patient_ids_there_are_no_patient_figures():
    found = evaluate(Predictions([0.2, 0.8], TWO, labels=[0, 1], groups="ab"))
    assert found["patient"]["auc"] == {
        "value": None,
        "low": None,
        "high": None,
        "reason": "the data has no patient ids",
    }


@pytest.mark.parametrize(
    ("labels", "positive", "scores", "accuracy"),
    [
        (["benign", "malignant", "benign"], "malignant", [0.1, 0.6, 0.1], 1),
        (["normal", "malignant", "normal"], "malignant", [0.1, 0.6, 0.1], 1),
        (["benign", "benign", "normal"], "benign", [0.8, 0.9, 0.3], 1),
    ],
)
def test_a_three_class_model_scores_any_two_classes(labels, positive, scores, accuracy):
    found = evaluate(Predictions([[0.7, 0.1, 0.2], [0.3, 0.6, 0.1], [0.2, 0.1, 0.7]], THREE, labels=labels))
    assert (found["positive"], found["image"]["accuracy"]["value"]) == (positive, accuracy)
    assert found.images.scores == pytest.approx(scores)
    assert found["confusion"]["image"]["predicted"] == list(THREE)
    assert "counts as" in " ".join(found["notes"])


def test_a_two_class_model_refuses_a_third_class():
    with pytest.raises(InputError, match="has normal images, but the model knows only benign and malignant"):
        evaluate(Predictions([0.1, 0.9, 0.2], TWO, labels=THREE))


def test_seen_images_are_left_out_with_their_groups():
    predictions = Predictions(
        [0.9, 0.9, 0.9, 0.1, 0.8],
        TWO,
        labels=[0, 0, 0, 0, 1],
        patients="aabcd",
        groups="wxxyz",
        seen=[1, 0, 0, 0, 0],
    )
    found = evaluate(predictions)
    assert (found["counts"]["images"], found["image"]["accuracy"]["value"]) == (2, 1)
    assert list(found["left_out"].values()) == [1, 2]
    assert "Not scored: 2 images" in repr(found)
    with pytest.raises(InputError, match="Evaluate it on other data"):
        evaluate(predictions.select([0, 1]))


def test_folds_keep_their_own_thresholds():
    def fold(number, threshold):
        return Predictions(
            [0.1, 0.3, 0.4, 0.8], TWO, labels=[0, 0, 1, 1], folds=[number] * 4, threshold=threshold
        )

    found = evaluate(Predictions.concatenate([fold(10, 0.6), fold(2, 0.35)]))
    assert [(name, part["threshold"]) for name, part in found["folds"].items()] == [("2", 0.35), ("10", 0.6)]
    assert found["image"]["sensitivity"]["value"] == 0.75
    assert found["across_folds"]["image"]["sensitivity"] == pytest.approx(
        {"mean": 0.75, "sd": 0.125**0.5, "folds": 2}
    )


def test_breakdowns_score_each_value_alone():
    predictions = Predictions(
        [0.1, 0.9, 0.9, 0.1, 0.5], TWO, labels=[0, 1, 0, 1, 0], columns={"Device": ["x", "x", "y", "y", None]}
    )
    parts = evaluate(predictions, by="device")["by"]["Device"]
    assert {value: part["image"]["auc"]["value"] for value, part in parts.items()} == {
        "x": 1,
        "y": 0,
        "(missing)": None,
    }
    with pytest.raises(InputError, match="Choose from: Device"):
        evaluate(predictions, by=["Site"])


def test_birads_categories_are_read_in_order():
    readings = ["2", "3.0", "4A", "4a", "BI-RADS 4b", "3", "4c", "5", "0", "6", ""]
    labels, scores = [0, 0, 0, 1, 1, 1, 0, 1, 0, 1, 1], np.linspace(0, 1, 11)
    found = evaluate(Predictions(scores, TWO, labels=labels, columns={"BIRADS": readings}))["birads"]
    theirs, ours = (
        roc_auc_score(labels[:8], [2, 3, 4.1, 4.1, 4.2, 3, 4.3, 5]),
        roc_auc_score(labels[:8], scores[:8]),
    )
    assert (found["auc"]["value"], found["difference"]["value"]) == pytest.approx((theirs, ours - theirs))
    assert found["unread"] == 3
    assert {"from": "4a", "sensitivity": 0.75, "specificity": 0.5} in found["points"]


def test_a_birads_column_has_the_names_that_it_has_in_a_data_table():
    found = Predictions(
        [0.1, 0.6, 0.4, 0.9], ("benign", "malignant"), labels=[0, 0, 1, 1], columns={"BI-RADS class": "2345"}
    )
    assert evaluate(found, resamples=100)["birads"]["auc"]["value"] == 1
