import numpy as np
import pytest
from PIL import Image

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.visuals.overlays import write_overlays

GREY = np.full((200, 300), 90, dtype=np.uint8)


def overlay(folder, cases, heatmap=None, **findings):
    cohort = Cohort(cases)
    predictions = Predictions.for_cohort(cohort, [0.8] * len(cohort), ("benign", "malignant"), **findings)
    return write_overlays(folder, cohort, predictions, heatmap)


def test_findings_lie_where_they_were_found(tmp_path):
    heat = np.zeros(GREY.shape)
    heat[10:20, 270:290] = 1
    triangle = [[20, 20], [60, 20], [20, 60]]
    (path,) = overlay(
        tmp_path, [Case(GREY)], lambda _: heat, boxes=[[[100, 80, 200, 150, 0.9, 1]]], outlines=[[triangle]]
    )
    changed = (np.asarray(Image.open(path)) != 90).any(axis=2)
    assert changed.shape == GREY.shape
    assert np.flatnonzero(changed[120]).tolist() == [100, 199]
    assert changed[149, 100:200].all()
    assert changed[20:60, 20].all()
    assert (changed[:30, 250:] == (heat[:30, 250:] > 0)).all()


def test_names_never_collide_or_leave_the_folder(tmp_path):
    names = [
        "a/1.png",
        "b/1.png",
        "a/1.jpg",
        "X.png",
        "x.png",
        "../../up.png",
        "C:\\scans\\con.png",
        "loop.dcm#1",
        "é" * 300,
    ]
    paths = overlay(tmp_path, [Case(GREY, name=name) for name in names])
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert len({path.name.casefold() for path in paths}) == len(names)


def test_only_earlier_overlays_are_replaced(tmp_path):
    scan = Case(GREY, name="a.png")
    (path,) = overlay(tmp_path, [scan])
    assert overlay(tmp_path, [scan]) == [path]
    with pytest.raises(InputError, match="would be overwritten"):
        overlay(tmp_path, [scan, Case(path)])
    Image.fromarray(GREY).save(path)
    with pytest.raises(InputError, match="would be overwritten"):
        overlay(tmp_path, [scan])
    assert (np.asarray(Image.open(path)) == GREY).all()
