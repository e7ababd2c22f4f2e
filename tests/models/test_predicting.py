import gc
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import bcus_zoo as bz
from bcus_zoo.cohorts import opening
from bcus_zoo.cohorts.splits import split_cohort
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.io.geometry import Rect
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.inference import Scores
from bcus_zoo.models.raw_output import LesionMap
from bcus_zoo.models.slic_svm.module import ShapeSVM
from tests.networks import NETWORKS, backbone
from tests.sample_files import save, speckle, write

BLANK = np.zeros((48, 64), np.uint8)


class Painter(bz.BackboneClassifier):
    """Outlines the columns up to `edge`, and always makes the same call."""

    edge, call = 32, 0

    def score(self, batch):
        masks = torch.zeros_like(batch["image"][:, :1])
        masks[..., : self.edge] = 0.9
        return Scores(9 * torch.eye(len(self.classes))[[self.call] * len(masks)], masks=masks)


def painter(**settings):
    model = backbone(("benign", "malignant", "normal"), Painter)
    vars(model).update(settings)
    return model


def taught(model, cohort):
    model.remember(cohort)
    return model


@pytest.mark.parametrize("kind", ["backbone", "efficientdet", "ensemble", "svm"])
def test_every_kind_of_model_flags_after_loading(kind, phantom, tmp_path):
    if kind == "svm":
        model = ShapeSVM()
        model.fit_split(split_cohort(phantom))
    elif kind == "ensemble":
        model = Ensemble([taught(backbone(), phantom), backbone()])
    else:
        model = taught(NETWORKS[kind](), phantom)
    model.save(tmp_path)
    cases = [bz.Case(picture, masks=speckle() > 0) for picture in (BLANK, speckle())] + [phantom[0]]
    found, unguarded = bz.load(tmp_path).predict(cases), model.predict(cases, guard=False)
    assert found.flags.tolist() == ["blank", "not an ultrasound scan", ""]
    assert found.predicted.tolist() == ["", "", unguarded.predicted[2]]
    np.testing.assert_allclose(found.scores, [0.5, 0.5, unguarded.scores[2]], atol=1e-6)
    assert not unguarded.flagged.any()


def test_a_model_taught_with_other_pictures_keeps_its_probabilities(tmp_path):
    toys = bz.Cohort(bz.Case(speckle(seed), ("benign", "malignant")[seed % 2]) for seed in range(6))
    taught(backbone(), toys).save(tmp_path)
    for model in (bz.load(tmp_path), backbone().calibrate(toys), backbone()):
        assert model.predict([speckle(9), BLANK]).flags.tolist() == ["", "blank"]


def test_calibration_leaves_out_a_stray_picture_and_the_guard_stays(phantom):
    with pytest.warns(UserWarning, match="leaves out 1 pictures"):
        model = backbone().calibrate(bz.Cohort([*phantom, bz.Case(speckle(), "benign")]))
    assert model.calibration.images == len(phantom)
    assert model.predict(speckle(1)).flagged.all()


def test_normal_has_no_outline_but_its_dice_and_an_ensemble_averages_maps(phantom):
    drawn = np.zeros((64, 64), bool)
    drawn[:, :16] = True
    case = bz.Case(phantom[0].image[:64, :64], "benign", masks=drawn, crop=(0, 0, 64, 64))
    lesion, normal = painter().predict(case), painter(call=2).predict(case)
    assert (len(lesion.outlines[0]), normal.outlines[0]) == (1, [])
    assert lesion.dice[0] == normal.dice[0] == pytest.approx(2 * 16 / (32 + 16))
    assert Ensemble([painter(edge=edge) for edge in (40, 16, 8)]).predict(case).dice[0] == 1


@pytest.mark.parametrize("area", [Rect(3, 5, 40, 33), Rect(0, 0, 301, 457)])
@pytest.mark.parametrize("centre", [(30, 22), (63, 0), (-99, 0)])
def test_a_region_is_that_of_the_whole_map_resized(area, centre):
    rows, columns = np.mgrid[:64, :64]
    values = np.exp(-((columns - centre[0]) ** 2 + (rows - centre[1]) ** 2) / 400).astype(np.float32)
    placement = Placement.of(area, (500, 400), InputSpec(64))
    whole = placement.map_to_original(values)[area.slices] > 0.5
    assert whole.any() == (centre[0] > 0)
    assert np.array_equal(LesionMap(values, placement).region(), whole)


def test_a_broken_mask_stops_only_a_model_that_needs_it(phantom, tmp_path):
    save(tmp_path / "a.png", phantom[0].image)
    write(tmp_path / "a_mask.png", b"not a picture")
    with pytest.warns(UserWarning, match="not compared with its mask"):
        assert not NETWORKS["lesion-zoom"]().predict(tmp_path).flagged.any()
    with pytest.raises(bz.InputError, match=r"a_mask\.png is damaged"):
        NETWORKS["teacher"]().predict(tmp_path)
    table = write(tmp_path / "list.csv", "image,mask\na.png,gone.png\n")
    assert not backbone().predict(table).flagged.any()
    with pytest.raises(bz.InputError, match="lacks a mask"):
        NETWORKS["teacher"]().predict(table)


def test_an_image_that_the_model_refuses_fails_alone(phantom):
    model = ShapeSVM()
    model.fit_split(split_cohort(phantom))
    cases = list(phantom.select(range(5)))
    cases[3] = replace(cases[3], masks=np.zeros_like(cases[3].image, bool))
    found = model.predict(cases, strict=False)
    assert found.failed.tolist() == [False, False, False, True, False]
    np.testing.assert_allclose(found.scores[[0, 1, 2, 4]], model.predict(cases[:3] + cases[4:]).scores)
    with pytest.raises(bz.InputError, match="no lesion"):
        model.predict(cases)


def test_parts_are_bounded_in_bytes_and_reading_waits_for_the_model(phantom, tmp_path, monkeypatch):
    file, reads = save(tmp_path / "a.png", phantom[0].image), Counter()
    monkeypatch.setattr(opening, "PART_BYTES", 3 * phantom[0].image.nbytes)
    monkeypatch.setattr(
        opening, "read_image", lambda path, _: reads.update("n") or np.array(Image.open(path))
    )
    parts = backbone().predict_in_parts(bz.Cohort([bz.Case(file)] * 500))
    assert len(next(parts).predictions) == 3
    parts.close()
    assert reads["n"] < 50


def test_pixels_are_freed_part_by_part_without_the_garbage_collector(phantom, tmp_path, monkeypatch):
    file = save(tmp_path / "a.png", phantom[0].image)
    monkeypatch.setattr(opening, "LARGEST_PART", 4)
    parts = backbone().predict_in_parts(bz.Cohort([bz.Case(file)] * 40))
    gc.disable()
    try:
        pictures = [weakref.ref(case.image) for part in parts for case in part.cohort]
        assert sum(picture() is not None for picture in pictures) <= 4
    finally:
        gc.enable()
