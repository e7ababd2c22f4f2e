"""What earlier releases saved must open, and predict as it did then. tests/stored/write.py wrote it all."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import read_splits
from bcus_zoo.models.registry import BUILT_IN
from bcus_zoo.models.saving import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored"
TOLERANCE = 2e-4  # processors round differently


def each(pattern):
    """The folders with such a file, of every format."""
    folders = sorted(file.parent for file in STORED.glob(f"format-*/{pattern}"))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda path: f"{path.parent.name}-{path.name}")


@pytest.fixture(scope="module")
def scans():
    return bz.read_cohort(STORED / "scans")


def assert_as_it_was(model, folder, scans):
    expected, found = json.loads((folder / "expected.json").read_bytes()), model.predict(scans)
    assert np.ptp(expected["probabilities"], axis=0)[1] > 50 * TOLERANCE, "these outputs could show no fault"
    assert (len(model.seen), len(model.trained_on)) == (expected["seen"], expected["trained_on"])
    assert model.threshold == expected["threshold"]
    assert found.seen.tolist() == expected["is_seen"]
    np.testing.assert_allclose(found.probabilities, expected["probabilities"], rtol=0, atol=TOLERANCE)
    if expected["dice"] is not None:  # a pixel or two of these small lesions
        np.testing.assert_allclose(found.dice, expected["dice"], rtol=0, atol=0.02)
    if expected["best_box"] is not None:
        for boxes, best in zip(found.boxes, expected["best_box"], strict=True):
            np.testing.assert_allclose(boxes[:1], np.reshape(best, (-1, 6)), rtol=0, atol=0.01)


def test_every_format_is_stored_and_todays_for_every_model():
    assert all((STORED / f"format-{version}").is_dir() for version in range(1, FORMAT_VERSION + 1))
    configs = (STORED / f"format-{FORMAT_VERSION}").glob("*/config.json")
    assert {json.loads(config.read_bytes())["model"] for config in configs} == set(BUILT_IN)


@each("*/config.json")
def test_a_model_opens_whole_and_survives_saving_in_todays_format(folder, scans, tmp_path, no_network):
    model = bz.load(folder)
    assert_as_it_was(model, folder, scans)
    model.save(tmp_path)
    saved = bz.load(tmp_path)
    assert saved.config() == model.config()
    np.testing.assert_equal(saved.arrays(), model.arrays())


@each("*/student.ckpt")
def test_a_checkpoint_opens_with_its_teacher(folder, scans, no_network):
    student = bz.DistilledStudent.load_from_checkpoint(folder / "student.ckpt")
    assert_as_it_was(student, folder, scans)
    assert student.teacher.name == "rpf-eld-teacher"


@each("*/metrics.json")
def test_a_finished_run_gives_its_model_its_split_and_its_predictions(folder, scans):
    assert_as_it_was(bz.load(folder), folder, scans)
    (split,) = read_splits(folder, scans)
    paired = bz.compare(folder, bz.load(folder).predict(split.test), resamples=100)["image"]["brier"]
    then = json.loads((folder / "metrics.json").read_bytes())["image"]["brier"]["value"]
    assert [paired["first"], paired["second"]] == pytest.approx([then, then], abs=TOLERANCE)


@each("*/options.json")
def test_an_interrupted_run_trains_only_its_last_epoch(folder, tmp_path, monkeypatch):
    options, trained = json.loads((folder / "options.json").read_bytes()), []
    monkeypatch.setattr(
        bz.DualModalDCNN, "on_train_epoch_start", lambda model: trained.append(model.current_epoch + 1)
    )
    run = shutil.copytree(folder, tmp_path / "run")
    bz.train("dual-modal", STORED / "scans", run, resume=True, device="cpu", precision="32", **options)
    assert trained == [options["epochs"]]
    losses, whole = (pd.read_csv(path / "history.csv") for path in (run, folder.with_name("finished-run")))
    assert losses["val_loss"][:-1].tolist() == pytest.approx(whole["val_loss"][:-1].tolist())
    # The last epoch's order is this version's own, but it must go on from the stored weights.
    assert losses["train_loss"].iloc[-1] < whole["train_loss"][0] / 2
