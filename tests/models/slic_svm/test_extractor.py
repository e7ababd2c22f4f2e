import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Rect
from bcus_zoo.models.slic_svm.classifier import SLICSVMClassifier
from bcus_zoo.models.slic_svm.drawing import DRAWN, FOUND, draw_stage, draw_stages
from bcus_zoo.models.slic_svm.extractor import SLICFeatureExtractor
from bcus_zoo.models.slic_svm.storage import load_estimator, save_estimator

FAST = SLICFeatureExtractor.recommended()
Y, X = np.mgrid[:150, :200]


def oval(across, down):
    return np.hypot((X - 120) / across, (Y - 60) / down) < 1


SCAN = (np.where(oval(36, 24), 40, 140) + np.random.default_rng(0).integers(-30, 30, X.shape)).astype(
    np.uint8
)


@pytest.fixture(scope="module")
def cohort():
    return make_phantom(20, views=1, size=96)


def pipeline():
    return Pipeline([("features", clone(FAST)), ("svm", SLICSVMClassifier(C=1, gamma=0.01, folds=2))])


@pytest.mark.parametrize("extractor", [FAST, SLICFeatureExtractor()])
def test_nothing_of_a_mask_but_one_point_reaches_the_features(extractor):
    seeds = [(120.5, 60.5), oval(5, 5), oval(55, 55), oval(5, 5) | ((Y > 140) & (X < 4))]
    rows = extractor.transform([(SCAN, seed) for seed in seeds])
    assert (rows == rows[0]).all()
    assert extractor.find((SCAN, oval(5, 5))).dice < 0.1 < 0.8 < extractor.find((SCAN, oval(36, 24))).dice


@pytest.mark.parametrize(
    ("seed", "given"),
    [
        ((120, 60), "a click"),
        ((84, 36, 156, 84), "a box"),
        (oval(36, 24), "one point of the drawn mask"),
    ],
)
def test_a_finding_says_what_was_given(seed, given):
    finding = FAST.find((SCAN, seed))
    assert finding.given == given
    assert (finding.region ^ oval(36, 24)).sum() < 0.2 * oval(36, 24).sum()


def test_a_drawn_region_is_the_largest_lesion_and_has_no_dice():
    finding = SLICFeatureExtractor(region="drawn").find((SCAN, oval(30, 20) | ((X < 9) & (Y < 9))))
    assert np.array_equal(finding.region, oval(30, 20))
    assert finding.given == "the drawn mask"
    assert np.isnan(finding.dice)


def test_files_give_the_same_as_arrays(tmp_path):
    Image.fromarray(SCAN).convert("RGB").save(tmp_path / "scan.png")
    Image.fromarray(oval(36, 24)).save(tmp_path / "mask.png")
    rows = FAST.transform([(SCAN, oval(36, 24)), (str(tmp_path / "scan.png"), tmp_path / "mask.png")])
    assert np.array_equal(*rows)


def test_clicks_and_outlines_are_in_the_whole_pictures_pixels():
    framed = Case(np.pad(SCAN, ((30, 9), (50, 9))), crop=Rect(50, 30, 250, 180), click=(170, 90))
    assert np.array_equal(*FAST.transform([framed, (SCAN, (120, 60))]))
    (outline,) = FAST.find(framed).outlines
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx([134, 66, 206, 114], abs=4)
    with pytest.raises(InputError, match=r"click \(20, 90\) is outside the scan area"):
        FAST.find(replace(framed, click=(20, 90)))


def test_all_images_without_a_lesion_are_named_at_once():
    with pytest.raises(InputError, match=r"2 of 3 (?s:.*)sample 1 (?s:.*)normal\.png"):
        FAST.transform([(SCAN, (120, 60)), (SCAN, X < 0), Case(SCAN, "normal", name="normal.png")])
    with pytest.raises(InputError, match=r"pair \(image, seed\)"):
        FAST.transform([SCAN])


def test_features_are_named_in_a_frame():
    frame = SLICFeatureExtractor("shape", region="drawn").set_output(transform="pandas")
    assert frame.fit_transform([(SCAN, oval(36, 24))])["major_axis"].item() == pytest.approx(72, abs=1)


def test_parallel_rows_keep_their_order(cohort):
    with parallel_config("threading"):
        assert np.array_equal(clone(FAST).set_params(n_jobs=2).transform(cohort), FAST.transform(cohort))


def test_a_grid_search_over_both_steps_routes_patients_to_the_inner_folds(cohort, monkeypatch):
    routed = []
    folds = SLICSVMClassifier._folds
    monkeypatch.setattr(SLICSVMClassifier, "_folds", lambda *given: routed.append(given[2]) or folds(*given))
    patients = [case.patient for case in cohort]
    search = GridSearchCV(pipeline(), {"features__region": ["drawn"], "svm__C": [1, 4]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        search.set_params(error_score="raise").fit(cohort, [case.label for case in cohort], groups=patients)
    assert routed[-1].tolist() == patients
    assert set(search.predict(cohort)) == {"benign", "malignant"}


def test_a_saved_pipeline_gives_identical_probabilities(cohort, tmp_path):
    fitted = pipeline().set_params(features__n_segments=200).fit(cohort, [case.label for case in cohort])
    save_estimator(fitted, tmp_path)
    loaded = load_estimator(tmp_path)
    assert np.array_equal(loaded.predict_proba(cohort), fitted.predict_proba(cohort))
    assert loaded.classes_.tolist() == ["benign", "malignant"]
    assert {file.name for file in tmp_path.iterdir()} == {"README.md", "config.json", "model.safetensors"}


def test_a_saved_classifier_still_checks_column_names(cohort, tmp_path):
    frame = SLICFeatureExtractor("shape", region="drawn").set_output(transform="pandas").transform(cohort)
    fitted = SLICSVMClassifier("sigmoid", C=1, gamma=0.1).fit(
        frame, [case.label == "benign" for case in cohort]
    )
    save_estimator(fitted, tmp_path)
    assert np.array_equal(load_estimator(tmp_path).predict(frame), fitted.predict(frame))
    with pytest.raises(ValueError, match="feature names"):
        load_estimator(tmp_path).predict(frame.iloc[:, ::-1])
    with pytest.raises(InputError, match="StandardScaler cannot be saved"):
        save_estimator(make_pipeline(StandardScaler(), fitted), tmp_path)


def test_every_stage_is_drawn_on_a_copy():
    finding = FAST.find((SCAN.copy(), oval(50, 40)))
    assert draw_stages(finding).shape == (150, 4 * 200, 3)
    assert tuple(draw_stage(finding, "seed")[60, 120]) == FOUND
    assert tuple(draw_stage(finding, "region")[60, 71]) == DRAWN
    assert np.array_equal(finding.grey, SCAN)
    with pytest.raises(InputError, match="no stage 'superpixels'"):
        draw_stage(SLICFeatureExtractor(region="drawn").find((SCAN, oval(9, 9))), "superpixels")


def test_nothing_here_imports_torch():
    code = "import sys, bcus_zoo.models.slic_svm.module; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
