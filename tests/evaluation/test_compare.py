import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.compare import compare
from bcus_zoo.evaluation.delong import delong
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.evaluation.repeats import compare_repeats, z_test

TWO = ("benign", "malignant")


def run(gap, seed, patients=80):
    """Three closely correlated views of each patient."""
    generator, patient = np.random.default_rng(seed), np.arange(3 * patients) // 3
    noise = generator.normal(size=patients)[patient] + 0.3 * generator.normal(size=len(patient))
    images = [f"scans/{row}.png" for row in range(len(patient))]
    return Predictions(
        expit(gap * (patient % 2 - 0.5) + noise), TWO, images=images, labels=patient % 2, patients=patient
    )


def test_a_better_model_is_found_whatever_the_order_of_rows():
    good, poor = run(2.5, 0), run(0.5, 1)
    found = compare(good, poor.select(slice(None, None, -1)))
    expected = roc_auc_score(good.labels, good.scores) - roc_auc_score(poor.labels, poor.scores)
    assert found["image"]["auc"]["value"] == pytest.approx(expected)
    assert max(found["image"]["auc"]["p"], found["patient"]["auc"]["p"], found["delong"]["p"]) < 0.001
    assert "The first has the higher AUC" in repr(found)


def test_a_true_null_is_rejected_one_time_in_twenty():
    found = [compare(run(1.2, 2 * n, 50), run(1.2, 2 * n + 1, 50), resamples=200) for n in range(400)]
    rejected = [[each["image"]["auc"]["p"] < 0.05, each["image"]["accuracy"]["p"] < 0.05] for each in found]
    # Three standard errors of 400 studies; treating the views as independent rejects about 22%.
    assert np.mean(rejected, axis=0) == pytest.approx(0.05, abs=0.033)


def test_a_run_equals_itself():
    found = compare(run(1, 0), run(1, 0))
    assert (found["image"]["auc"]["value"], found["image"]["auc"]["p"], found["delong"]["p"]) == (0, 1, 1)


def test_delong_equals_its_definition_over_all_pairs():
    generator = np.random.default_rng(0)
    positive = np.arange(50) < 20
    scores = np.round(generator.normal(size=(2, 50)) + positive)
    wins = (np.sign(scores[:, :20, None] - scores[:, None, 20:]) + 1) / 2
    covariance = np.cov(wins.mean(axis=2)) / 20 + np.cov(wins.mean(axis=1)) / 30
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    found = delong(*scores, positive)
    assert (found["z"], found["p"]) == pytest.approx((z, 2 * norm.sf(abs(z))))


def test_bare_scores_borrow_labels_and_patients():
    ours, theirs = run(2, 0), run(1, 1)
    bare = Predictions(theirs.scores, TWO, images=range(240))
    assert compare(ours, bare)["patient"] == compare(ours, theirs)["patient"]


def test_images_that_either_model_has_seen_are_left_out_of_both():
    found = compare(run(2, 0), run(1, 1).replace(seen=np.arange(240) == 0))
    assert found["counts"] == {"image": 237, "patient": 79}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (run(1, 1).select(slice(1, None)), "tested on different images"),
        (
            run(1, 1).replace(images=[f"elsewhere/{row}.png" for row in range(240)]),
            "tested on different images",
        ),
        (run(1, 1).replace(labels=[0] * 240), "other labels"),
        (run(1, 1).select([0, *range(240)]), "more than once"),
    ],
)
def test_runs_on_different_cases_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        compare(run(1, 0), other)


def test_z_divides_by_the_repeats_standard_deviation():
    found = z_test([0.92, 0.94, 0.96], 0.90)
    assert (found["z"], found["p"]) == pytest.approx((2, 0.0455), abs=1e-4)
    assert z_test([0.9, 0.9], 0.8)["p"] is None


def test_repeats_are_tested_against_other_runs_mean():
    runs = [run(gap, seed) for seed, gap in enumerate([2, 2, 2, 1, 1])]
    aucs = [roc_auc_score(each.labels, each.scores) for each in runs]
    found = compare_repeats(runs[:3], runs[3:])["image"]["auc"]
    assert found["z"] == pytest.approx((np.mean(aucs[:3]) - np.mean(aucs[3:])) / np.std(aucs[:3], ddof=1))


def test_a_comparison_on_a_handful_of_cancers_says_so():
    assert "malignant class has only 3 independent cases" in repr(compare(run(1, 0, 6), run(1, 1, 6)))


def test_many_benign_cases_do_not_make_up_for_few_cancers():
    generator, labels = np.random.default_rng(0), (np.arange(60) < 4).astype(int)

    def null_p():
        runs = [Predictions(expit(labels + generator.normal(size=60)), TWO, labels=labels) for _ in range(2)]
        return compare(*runs, resamples=100)["image"]["auc"]["p"]

    # With as many degrees of freedom as there are patients, some 12% are rejected.
    assert np.mean([null_p() < 0.05 for _ in range(300)]) < 0.07


@pytest.mark.parametrize("suffix", [".dicom", ".IMA", ".jfif"])
def test_images_are_paired_whatever_their_extension(suffix):
    ours = run(1, 0, 10).replace(images=[f"scans/{row}{suffix}" for row in range(30)])
    assert compare(ours, ours.replace(images=range(30)), resamples=100)["image"]["auc"]["value"] == 0
