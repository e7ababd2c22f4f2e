"""A kill leaves the folder as it is at that moment, so these tests copy it at each write and go on there."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch

import bcus_zoo as bz
from bcus_zoo.workflows.checkpoints import Goal
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.folders import tidy
from bcus_zoo.workflows.plan import Training, make_plan
from tests.networks import backbone

CPU = {"device": "cpu", "precision": "32"}
TINY = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, **CPU}


def check_resumes(plan, split, folder, wanted=lambda name, count: True):
    """Returns the moments tried: the file that was being written, and for which time."""
    moments, written, rename = {}, [], Path.replace

    def copying(temporary, target):
        written.append(name := Path(target).relative_to(folder / "whole").as_posix())
        if wanted(name, count := written.count(name)):
            moments[name, count] = shutil.copytree(folder / "whole", folder / str(len(written)))
        return rename(temporary, target)

    fitter = Fitter(plan)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        fitter.fit(split, folder / "whole")
    for moment, killed in moments.items():
        fitter.fit(split, killed)
        tidy(killed)
        np.testing.assert_equal(contents(killed), contents(folder / "whole"), err_msg=str(moment))
    return list(moments)


def contents(folder):
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    history = pd.read_csv(files.pop("history.csv")).drop(columns="seconds").to_csv()
    return {"history": history} | {name: file.read_bytes() for name, file in files.items()}


def test_a_distillation_killed_at_any_write_ends_with_the_same_files(phantom_split, tmp_path):
    plan = make_plan("rpf-eld", Training(epochs=2, teacher_epochs=1, **TINY))
    moments = check_resumes(plan, phantom_split, tmp_path)
    assert {("teacher/config.json", 1), ("checkpoints/student/latest.ckpt", 2), ("model/README.md", 1)} < {
        *moments
    }


def second_checkpoint(name, count):
    return name.endswith("latest.ckpt") and count == 2


class Steady(bz.BackboneClassifier):
    """Its epochs score as `scores` says."""

    scores = (0.5, 0.6, 0.7)

    def validation_step(self, batch, batch_idx=0):
        self.log("val_auc", self.scores[self.current_epoch], batch_size=1)


def test_fine_tuning_resumes(phantom_split, tmp_path):
    backbone(image_size=32).save(tmp_path / "start")
    plan = make_plan(Steady, Training(init=tmp_path / "start", epochs=2, **CPU))
    assert plan.settings() == make_plan(Steady, plan.training).settings()
    assert check_resumes(plan, phantom_split, tmp_path, second_checkpoint)


def test_the_default_recipe_resumes_with_frozen_layers_and_in_this_cpus_precision(phantom_split, tmp_path):
    torch.save(timm.create_model("test_efficientnet").state_dict(), start := tmp_path / "start.pth")
    training = Training(backbone="test_efficientnet", pretrained=start, image_size=32, epochs=2, device="cpu")
    assert check_resumes(make_plan("backbone", training), phantom_split, tmp_path, second_checkpoint)
    stem = bz.load(tmp_path / "whole" / "model").network.encoder.backbone.conv_stem.weight
    assert torch.equal(stem, torch.load(start)["conv_stem.weight"])


def test_the_starting_weights_are_never_overwritten(phantom, tmp_path):
    backbone(image_size=32).save(tmp_path / "model")
    (tmp_path / "plan.json").write_text("{}")
    with pytest.raises(bz.InputError, match="Choose another --out"):
        bz.train(None, phantom, tmp_path, init=tmp_path, overwrite=True, **CPU)


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="spawned workers would each import torch")
def test_workers_resume_too(phantom_split, tmp_path):
    plan = make_plan(Steady, Training(epochs=2, workers=1, **TINY))
    assert check_resumes(plan, phantom_split, tmp_path, second_checkpoint)


def test_a_run_that_stopped_early_stays_stopped_and_keeps_its_best(phantom_split, tmp_path, monkeypatch):
    monkeypatch.setattr(Steady, "scores", (0.9, 0.1, 1.0))
    plan = make_plan(Steady, Training(epochs=3, **TINY))
    plan = replace(plan, recipe=replace(plan.recipe, patience=1))
    moments = check_resumes(plan, phantom_split, tmp_path, lambda name, count: count == 2 or "csv" in name)
    assert moments == [("checkpoints/model/latest.ckpt", 2), ("history.csv", 1)]
    assert len(pd.read_csv(tmp_path / "whole" / "history.csv")) == 2


@pytest.mark.parametrize(
    ("monitor", "values", "best", "stops"),
    [
        ("val_auc", [0.7, 0.8, 0.8], 1, False),
        ("val_auc", [math.nan, 0.6], 1, False),
        ("val_loss", [0.3, 0.4, 0.5], 0, True),
        ("val_loss", [0.3, math.nan], 0, True),
    ],
)
def test_the_best_epoch_and_the_last(monitor, values, best, stops):
    goal, rows = Goal(monitor, epochs=9, patience=2), [{monitor: value} for value in values]
    assert (goal.best(rows), goal.is_reached(rows)) == (best, stops)


def test_tidying_leaves_the_users_hidden_files(tmp_path):
    for name in (".report.0123abcd.html", ".notes.20240131.txt"):
        (tmp_path / name).touch()
    tidy(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == [".notes.20240131.txt"]


def test_the_loss_settles_a_tie_between_epochs():
    rows = [{"val_auc": auc, "val_loss": loss} for auc, loss in [(1, 0.7), (1, 0.2), (1, 0.3), (0.9, 0.1)]]
    assert Goal("val_auc", epochs=9, patience=None).best(rows) == 1
