import numpy as np
import pandas as pd
import pytest

import bcus_zoo as bz
from bcus_zoo.workflows.fitting import Fitter

TINY = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, "device": "cpu", "precision": "32"}
SETTINGS = {"folds": 3, "epochs": 1, **TINY}


@pytest.fixture(scope="module")
def run(phantom, tmp_path_factory):
    return bz.cross_validate("rpf-eld", phantom, tmp_path_factory.mktemp("folds"), **SETTINGS)


def test_every_image_is_tested_once_by_models_that_never_saw_its_patient(run, phantom):
    table = pd.read_csv(run.folder / "predictions.csv")
    assert sorted(table["image"]) == sorted(case.name for case in phantom)
    assert table.groupby("patient")["fold"].nunique().max() == 1
    fold_of = dict(zip(table["image"], table["fold"], strict=True))
    for fold in (1, 2, 3):
        for stage in ("teacher", "model"):
            seen = bz.load(run.folder / "folds" / str(fold) / stage).predict(phantom).seen
            assert seen.tolist() == [fold_of[case.name] != fold for case in phantom]


def test_the_run_loads_as_an_ensemble(run):
    fresh = bz.make_phantom(3, seed=9, size=96)
    members = [bz.load(run.folder / "folds" / str(fold)).predict(fresh) for fold in (1, 2, 3)]
    ensemble = bz.load(run.folder)
    found = ensemble.predict(fresh)
    np.testing.assert_allclose(found.probabilities, np.mean([m.probabilities for m in members], 0), atol=1e-6)
    assert found.threshold == pytest.approx(np.mean([member.threshold for member in members]))
    assert ensemble.grad_cam(fresh[0]).shape == fresh[0].image.shape


def test_the_ensemble_has_seen_every_image(run, phantom):
    assert bz.load(run.folder).predict(phantom).seen.all()


def test_separate_jobs_fill_one_folder_and_no_fold_is_done_twice(run, phantom, tmp_path, monkeypatch):
    fitted, fit = [], Fitter.fit
    monkeypatch.setattr(
        Fitter, "fit", lambda self, split, out: fitted.append(split.fold) or fit(self, split, out)
    )
    assert bz.cross_validate("rpf-eld", phantom, tmp_path, fold=2, **SETTINGS) is None
    assert not (tmp_path / "report.html").exists()
    with pytest.raises(bz.InputError, match="differs in"):
        bz.cross_validate("rpf-eld", phantom, tmp_path, **(SETTINGS | {"folds": 2}))
    whole = bz.cross_validate("rpf-eld", phantom, tmp_path, **SETTINGS)
    assert fitted == [2, 1, 3]
    np.testing.assert_allclose(whole.predictions.probabilities, run.predictions.probabilities, atol=1e-6)
    with pytest.raises(bz.InputError, match="finished run"):
        bz.cross_validate("rpf-eld", phantom, tmp_path, **SETTINGS)


def test_a_subclass_is_held_out_by_scanner(tmp_path):
    import torch

    class Linear(bz.UltrasoundModule):
        def build_network(self):
            return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, len(self.classes)))

    cohort = bz.make_phantom(40, views=1, size=96)
    run = bz.cross_validate(Linear, cohort, tmp_path, hold_out="Device", epochs=1, image_size=16)
    devices = pd.Series(run.predictions.columns["Device"]).groupby(run.predictions.folds).unique()
    assert sorted(devices.explode()) == sorted({case.columns["Device"] for case in cohort})
    assert {type(member) for member in bz.load(tmp_path).members} == {Linear}
