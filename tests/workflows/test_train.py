import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import bcus_zoo as bz
from bcus_zoo.workflows import hardware
from bcus_zoo.workflows.callbacks import History
from bcus_zoo.workflows.plan import Training, make_plan

TINY = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, "device": "cpu", "precision": "32"}


@pytest.fixture(scope="module")
def run(phantom, tmp_path_factory):
    return bz.train("rpf-eld", phantom, tmp_path_factory.mktemp("run"), epochs=3, teacher_epochs=2, **TINY)


def test_the_run_folder_is_the_designs(run, phantom):
    split, predictions = (pd.read_csv(run.folder / name) for name in ("split.csv", "predictions.csv"))
    assert list(split.columns) == ["image", "patient", "group", "part"]
    assert split.groupby("patient")["part"].nunique().max() == 1
    assert list(predictions.columns[:8]) == (
        ["image", "patient", "group", "fold", "label", "predicted", "p_benign", "p_malignant"]
    )
    assert set(predictions["image"]) == set(split.query("part == 'test'")["image"])
    metrics = json.loads((run.folder / "metrics.json").read_text())
    assert all({"value", "low", "high"} <= set(metrics[level]["auc"]) for level in ("image", "patient"))
    assert json.loads((run.folder / "run.json").read_text())["data"]["images"] == len(phantom)
    assert run.report.stat().st_size > 0
    assert not (run.folder / "checkpoints").exists()


def test_the_saved_model_gives_the_runs_predictions_and_saw_no_test_image(run, phantom):
    tested = [row for row, case in enumerate(phantom) if case.name in set(run.predictions.images)]
    again = bz.load(run.folder / "model").predict(phantom)
    np.testing.assert_allclose(again.probabilities[tested], run.predictions.probabilities, atol=1e-5)
    assert np.flatnonzero(~again.seen).tolist() == tested


def test_the_best_epoch_is_kept(phantom_split, tmp_path):
    class Collapsing(bz.BackboneClassifier):
        def on_train_epoch_start(self):
            if self.current_epoch == 1:
                kept.append(self.network.head[1].bias.detach().clone())

        def validation_step(self, batch, batch_idx=0):
            self.log("val_auc", 1.0 - self.current_epoch / 10, batch_size=1)

    kept = []
    model = bz.train(Collapsing, phantom_split.cohort, tmp_path, epochs=3, **TINY).model
    assert torch.equal(model.network.head[1].bias, kept[0])


@pytest.mark.parametrize("killed_in", ["teacher", "student"])
def test_a_killed_distillation_resumes_to_the_same_result(killed_in, run, phantom, tmp_path, monkeypatch):
    started = []

    def dying(self, trainer, module):
        started.append((self.stage, trainer.current_epoch))
        if started.count((killed_in, 1)) == 1 and started[-1] == (killed_in, 1):
            raise MemoryError

    monkeypatch.setattr(History, "on_train_epoch_start", dying)
    settings = {"epochs": 3, "teacher_epochs": 2, **TINY}
    with pytest.raises(MemoryError):
        bz.train("rpf-eld", phantom, tmp_path, **settings)
    with pytest.raises(bz.InputError, match=r"unfinished run\. Add --resume"):
        bz.train("rpf-eld", phantom, tmp_path, **settings)
    with pytest.raises(bz.InputError, match="differs in: seed"):
        bz.train("rpf-eld", phantom, tmp_path, resume=True, seed=1, **settings)
    resumed = bz.train("rpf-eld", phantom, tmp_path, resume=True, **settings)
    assert len(started) == 2 + 3 + 1, "only the killed epoch starts twice"
    np.testing.assert_allclose(resumed.predictions.probabilities, run.predictions.probabilities, atol=1e-6)
    assert len(pd.read_csv(tmp_path / "history.csv")) == 5


def test_nothing_is_overwritten_unasked(run, phantom, tmp_path):
    with pytest.raises(bz.InputError, match="finished run"):
        bz.train("backbone", phantom, run.folder, **TINY)
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(bz.InputError, match="not a run folder"):
        bz.train("backbone", phantom, tmp_path, overwrite=True, **TINY)


def test_overwriting_replaces_the_run_and_keeps_other_files(run, phantom, tmp_path):
    import shutil

    folder = shutil.copytree(run.folder, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    again = bz.train(
        "backbone", phantom, folder, overwrite=True, split=run.folder, split_seed=5, epochs=1, **TINY
    )
    assert (folder / "notes.txt").read_text() == "mine"
    assert not (folder / "teacher").exists()
    assert isinstance(bz.load(folder), bz.BackboneClassifier)
    assert list(again.predictions.images) == list(run.predictions.images)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: replace(case, masks=None), "lacks a mask"),
        (lambda case: replace(case, label="benign"), "benign"),
    ],
)
def test_unusable_data_stops_before_anything_is_written(change, message, phantom, tmp_path):
    with pytest.raises(bz.InputError, match=message):
        bz.train("rpf-eld", bz.Cohort(map(change, phantom)), tmp_path / "run", **TINY)
    assert not (tmp_path / "run").exists()


def test_options_reach_the_teacher_or_the_student():
    training = Training(backbone="resnet34", epochs=2, arguments={"late_weight": 0, "teacher.lr": 0.5})
    recipe = make_plan("rpf-eld", training).recipe
    assert (recipe.epochs, recipe.teacher.epochs) == (2, 2)
    assert (recipe.teacher.arguments["backbone"], recipe.teacher.arguments["lr"]) == ("resnet34", 0.5)
    assert recipe.arguments["late_weight"] == 0
    assert recipe.arguments["lr"] != 0.5


def test_the_paper_recipe_is_the_papers():
    recipe = make_plan("rpf-eld", Training(recipe="paper")).recipe
    assert (recipe.teacher.epochs, recipe.epochs, recipe.batch_size) == (120, 200, 16)
    assert not recipe.arguments
    assert not recipe.teacher.arguments


@pytest.mark.parametrize(
    ("model", "training", "message"),
    [
        ("resnet", {}, "Choose one of .*backbone, rpf-eld"),
        ("backbone", {"arguments": {"rate": 1}}, 'no setting "rate"'),
        ("backbone", {"target_sensitivity": 95}, "below 1"),
        ("backbone", {"recipe": "best"}, "default or paper"),
        ("slic-svm", {"epochs": 3}, "no network"),
    ],
)
def test_bad_settings(model, training, message):
    with pytest.raises(bz.InputError, match=message):
        make_plan(model, Training(**training))


@pytest.mark.parametrize(("abilities", "bf16"), [({"avx512_f": True}, False), ({"avx512_bf16": True}, True)])
def test_bf16_needs_real_instructions(abilities, bf16, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: abilities)
    assert hardware.pick_hardware("cpu").bf16 is bf16
