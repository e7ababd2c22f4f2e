"""Runs that meet a subclass, a scheduler or a setting that the recipes did not expect."""

import json
import signal
import sys

import numpy as np
import pytest
import torch
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassF1Score

import bcus_zoo as bz
from bcus_zoo.cli.options import _setting
from bcus_zoo.workflows.callbacks import History
from bcus_zoo.workflows.external import evaluate_model

TINY = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, "device": "cpu", "epochs": 1}


class Probe(bz.BackboneClassifier):
    """Logs no AUC, and lets no gradient into its backbone."""

    def build_metrics(self):
        return MetricCollection({"f1": MulticlassF1Score(len(self.classes))})

    def forward(self, image):
        with torch.no_grad():
            features = self.network.encoder(image)
        return self.network.head(features)


def test_an_unusual_subclass_finishes_under_slurm(phantom, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "folds", "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "hpc_ckpt_1.ckpt").write_bytes(b"another job's")
    with pytest.warns(UserWarning, match="no heat map"):
        run = bz.train(Probe, phantom, "run", seed=np.int64(1), split_seed=np.int64(2), **TINY)
    assert run.report.exists()
    assert json.loads((run.folder / "run.json").read_text())["seed"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Lightning handles no signal on Windows")
def test_a_terminated_run_does_not_exit_as_a_success_nor_lose_its_checkpoints(phantom, tmp_path, monkeypatch):
    def terminate(self, trainer, *arguments):
        if trainer.current_epoch:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(History, "on_train_batch_end", terminate)
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit) as ended:
        bz.train("backbone", phantom, tmp_path, **(TINY | {"epochs": 3}))
    signal.signal(signal.SIGTERM, before)
    assert ended.value.code == 143

    with pytest.raises(bz.InputError, match="overwriting would lose"):
        evaluate_model(Probe(backbone="test_resnet", pretrained=False), phantom, tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arguments": {"keep_aspect": "no"}}, "true or false"),
        ({"arguments": {"lr": "fast"}}, "a number"),
        ({"seed": -1}, "0 or more"),
        ({"backbone": "maxvit_pico_rw_256", "image_size": 80}, "fails on an image of 80×80"),
    ],
)
def test_unusable_settings_are_refused_before_the_folder_is_made(phantom, tmp_path, changes, message):
    with pytest.raises(bz.InputError, match=message):
        bz.train("backbone", phantom, tmp_path / "run", **(TINY | changes))
    assert not (tmp_path / "run").exists()


def test_divergence_is_named(phantom, tmp_path):
    with pytest.raises(bz.InputError, match="diverged in its first epoch"):
        bz.train("backbone", phantom, tmp_path, arguments={"lr": 1e30, "optimizer": "sgd"}, **TINY)


@pytest.mark.parametrize(
    ("text", "value"),
    [(".001", 0.001), ("3e-4", 3e-4), ("8,16", (8, 16)), ("FALSE", False), ("one-cycle", "one-cycle")],
)
def test_settings_are_read_as_people_type_them(text, value):
    assert _setting(f"name={text}") == ("name", value)
