import json
from dataclasses import replace

import numpy as np
import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.splits import split_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.models.slic_svm.module import SLICSVM, ShapeSVM
from bcus_zoo.models.slic_svm.recommended import EXTRACTOR
from bcus_zoo.models.slic_svm.seeds import deepest_point
from bcus_zoo.models.zoo_model import load
from bcus_zoo.workflows.train import train


@pytest.fixture(scope="module")
def split():
    return split_cohort(make_phantom(64, normal=True, views=1, size=96), test=0.25)


@pytest.fixture(scope="module")
def model(split):
    model = SLICSVM(split.cohort.classes, **EXTRACTOR, C=1, gamma=0.005)
    model.fit_split(split)
    return model.calibrate(split)


@pytest.fixture(scope="module")
def lesions(split, model):
    return model.usable_part(split.test)


def test_it_learns_the_phantom_and_reports_its_regions(model, lesions):
    found = model.predict(lesions)
    malignant = found.labels == "malignant"
    assert (found.scores[malignant, None] > found.scores[~malignant]).mean() > 0.75
    assert found.given == "one point of the drawn mask"
    assert found.dice.mean() > 0.7
    assert [len(outlines) for outlines in found.outlines] == [1] * len(lesions)


def test_it_knows_which_images_it_has_seen(model, split, lesions):
    assert model.predict(model.usable_part(split.train)).seen.all()
    assert model.predict(model.usable_part(split.val)).seen.all()
    assert not model.predict(lesions).seen.any()


def test_a_click_gives_what_the_masks_point_gives(model, lesions):
    images, masks = [case.image for case in lesions], [load_case(case).mask for case in lesions]
    clicked = model.predict(images, seeds=[deepest_point(mask) for mask in masks])
    assert np.array_equal(clicked.probabilities, model.predict(images, masks=masks).probabilities)
    assert (clicked.given, clicked.dice) == ("a click", None)


def test_a_box_passed_as_the_seed_is_used_even_where_there_is_a_mask(model, lesions):
    found = model.predict(lesions.select([0]), seeds=[(30, 30, 60, 50)])
    assert found.given == "a box"
    (outline,) = found.outlines[0]
    assert ((outline >= (30, 30)) & (outline <= (60, 50))).all()


def test_normal_and_unseeded_images_are_refused_by_name(model, split):
    assert model.classes == ("benign", "malignant")
    with pytest.raises(InputError, match="a normal image"):
        model.predict(split.test)
    with pytest.raises(InputError, match=r"bare\.png: lacks a click, a box or a mask"):
        model.predict(Case(split.test[0].image, name="bare.png"))


def test_a_saved_model_gives_identical_probabilities(model, lesions, tmp_path):
    model.save(tmp_path)
    afresh = Cohort(replace(case) for case in lesions)
    assert np.array_equal(load(tmp_path).predict(afresh).probabilities, model.predict(lesions).probabilities)
    assert json.loads((tmp_path / "config.json").read_text())["arguments"]["compactness"] == 0.15


def test_the_order_of_the_classes_only_swaps_the_columns(model, split, lesions):
    one, other = ShapeSVM(), ShapeSVM(("malignant", "benign"))
    one.fit_split(split)
    other.fit_split(split)
    assert other.predict(lesions).scores == pytest.approx(one.predict(lesions).scores, abs=0.1)
    # Measurements are shared between models, but never between different settings.
    assert (one.predict(lesions).given, one.classifier.n_features_in_) == ("the drawn mask", 9)


def test_misuse_is_explained(lesions):
    with pytest.raises(InputError, match=r"no setting backbone.*kernel"):
        SLICSVM(backbone="vgg16")
    with pytest.raises(InputError, match="not trained"):
        SLICSVM().predict(lesions)
    with pytest.raises(InputError, match="lacks a mask"):
        ShapeSVM().predict(lesions[0].image, seeds=(40, 40))


def test_a_run_counts_the_normal_images_that_it_leaves_out(split, tmp_path):
    run = train("slic-svm", split.cohort, tmp_path / "run")
    assert run.model.extractor.growth == "contrast"
    assert "normal" not in run.predictions.labels
    assert 'Excluded: lacks a lesion (a normal image)</th><td class="right">16<' in run.report.read_text(
        "utf-8"
    )
