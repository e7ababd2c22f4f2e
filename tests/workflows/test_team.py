"""Two processes on the CPU. They are started once, so the last test is the one that breaks them up."""

import hashlib
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import lightning as L
import pytest
import torch
from torch import distributed as dist

import bcus_zoo as bz
from bcus_zoo.workflows.ddp import TeamStrategy
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.launch import Layout
from bcus_zoo.workflows.plan import Training, make_plan
from bcus_zoo.workflows.team import team_of
from tests.networks import NETWORKS, SMALL, detector, trainer


@pytest.fixture(scope="module")
def team():
    with team_of(Layout(2), "cpu") as team:
        yield team


def gathered(value):
    values = [None, None]
    dist.all_gather_object(values, value)
    return values


def digest(module):
    return hashlib.sha256(b"".join(v.numpy().tobytes() for v in module.state_dict().values())).hexdigest()


class Witness(L.Callback):
    def __init__(self):
        self.trained, self.tested, self.weights, self.first_layer = [], [], [], []

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        if not trainer.current_epoch:
            self.trained += batch["index"].tolist()

    def on_test_batch_start(self, trainer, module, batch, batch_idx):
        self.tested += batch["index"].tolist()

    def on_train_epoch_end(self, trainer, module):
        self.weights.append(digest(module))
        self.first_layer.append(next(module.parameters()).detach().clone())


def fit_and_test(team, model, split, epochs):
    torch.manual_seed(team.layout.rank)
    witness, data = Witness(), bz.UltrasoundDataModule(split, 4)
    strategy = TeamStrategy(team.layout, model)
    fitter = trainer(
        max_epochs=epochs, devices=2, strategy=strategy, callbacks=[witness], num_sanity_val_steps=0
    )
    fitter.fit(model, data)
    return fitter.test(model, data, verbose=False)[0], gathered(witness)


def score_alone(model, split):
    with pytest.MonkeyPatch.context() as patch:  # or the metrics would wait for the other process
        patch.setattr(dist, "is_initialized", lambda: False)
        return trainer().test(model, bz.UltrasoundDataModule(split, 4), verbose=False)[0]


@pytest.fixture(scope="module")
def split(phantom_split):
    """Odd numbers, which a sampler would pad."""
    left = {"train": 13, "val": 3, "test": 9}
    parts = []
    for part in phantom_split.parts:
        left[part] -= 1
        parts.append(part if left[part] >= 0 else "excluded")
    assert max(left.values()) <= 0
    return replace(phantom_split, parts=tuple(parts))


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_network_trains_as_one_and_scores_as_one_process_does(kind, team, split):
    frozen = kind == "efficientdet"
    model = detector(frozen_epochs=1) if frozen else NETWORKS[kind]()
    start = next(model.parameters()).detach().clone()
    metrics, (first, second) = team.run(fit_and_test, model, split, 1 + frozen)
    assert first.weights == second.weights
    moved = [not torch.equal(start, layer) for layer in first.first_layer]
    assert moved == ([False, True] if frozen else [True])
    assert len({*first.trained, *second.trained}) == len(first.trained + second.trained) == 12
    assert sorted(first.tested + second.tested) == list(range(9))
    assert metrics == pytest.approx(score_alone(model, split), rel=1e-5)


@pytest.mark.parametrize("kind", ["lesion-zoom", "student", "efficientdet", "dual-ensembled"])
def test_a_process_whose_batches_lack_annotations_keeps_in_step(kind, team, split):
    marked = {case.label: case for case in split.train}.values()
    bare = {"masks": None, "boxes": None, "elastogram": None}
    cases = [case if case in marked else replace(case, **bare) for case in split.cohort]
    scant = replace(split, cohort=bz.Cohort(cases, groups=split.cohort.groups))
    _, (first, second) = team.run(fit_and_test, NETWORKS[kind](), scant, 1)
    assert first.weights == second.weights


def test_the_example(team, tmp_path, monkeypatch, capsys, no_network):
    script = str(Path(__file__).parents[2] / "examples" / "several_gpus.py")
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path)])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out.count("Report:") == 1
    assert '"processes": 2' in (tmp_path / "plan.json").read_text()


def test_a_subclass_that_cannot_be_imported_resumes_to_the_same_weights(team, split, tmp_path):
    class Copying(bz.BackboneClassifier):
        def on_train_epoch_start(self):
            if self.current_epoch == 1 and not self.global_rank and not (tmp_path / "killed").exists():
                shutil.copytree(tmp_path / "whole", tmp_path / "killed")

        def validation_step(self, batch, batch_idx=0):
            self.log("val_auc", float(self.current_epoch), batch_size=1)

    fitter = Fitter(make_plan(Copying, Training(epochs=2, batch_size=4, devices=2, device="cpu", **SMALL)))
    whole, resumed = (fitter.networks.build(split)[0][1] for _ in range(2))
    for model, name in ((whole, "whole"), (resumed, "killed")):
        fitter.networks.fit("model", model, fitter.plan.recipe, split, tmp_path / name)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_an_error_in_another_process_reaches_the_caller_and_is_not_printed(team, phantom, tmp_path, capfd):
    class Failing(bz.BackboneClassifier):
        def loss(self, batch):
            if self.global_rank:
                raise bz.InputError("scan.png cannot be opened.")
            return super().loss(batch)

    with pytest.raises(bz.InputError, match=r"^scan\.png cannot be opened\.$"):
        bz.train(Failing, phantom, tmp_path, devices=2, device="cpu", **SMALL)
    assert "Traceback" not in capfd.readouterr().err
