"""The weights inside the package, as a user first meets them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image
from typer.testing import CliRunner

import bcus_zoo as bz
from bcus_zoo.cli.app import app
from bcus_zoo.models.shipped import FOLDER, shipped
from tests.networks import backbone, trainer

NAMES = ["efficientdet", "lesion-zoom", "rpf-eld", "slic-svm"]


@pytest.fixture(scope="module")
def zoom():
    return bz.load("lesion-zoom")


@pytest.fixture(scope="module")
def scans(public_data):
    cohort = bz.read_cohort(public_data / "BUSBRA")
    return cohort.select(range(0, len(cohort), 60))


def test_they_fit_in_30_mb():
    assert list(shipped()) == NAMES
    assert sum(file.stat().st_size for file in FOLDER.rglob("*") if file.is_file()) <= 30_000_000


@pytest.mark.parametrize("name", NAMES)
def test_each_opens_offline_and_knows_its_own_data(name, scans, no_network):
    model = bz.load(name)
    found = model.predict(scans)
    assert (model.name, model.waived_flags) == (name, set())
    assert model.calibration is not None
    assert found.seen.mean() > 0.6
    # Mostly training images: this shows that the weights arrived whole, and is no score.
    assert bz.evaluate(found.replace(seen=None), resamples=100)["image"]["auc"]["value"] > 0.8


@pytest.mark.parametrize("name", NAMES)
def test_each_has_a_card(name):
    card = (FOLDER / name / "README.md").read_text("utf-8")
    wanted = ["not a medical device", "CC BY 4.0", "95% intervals", f"make_weights.py {name}", "## Limits"]
    assert [part for part in wanted if part not in card] == []


def test_bcus_models_lists_them():
    listed = CliRunner().invoke(app, ["models"]).output.split("Shipped weights")[1]
    assert all(name in listed for name in NAMES)


def test_the_first_command_outlines_a_scan_and_flags_a_photograph(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lesion-zoom").mkdir()  # a folder of that name is not the model
    Image.open(public_data / "BUSBRA" / "Images" / "bus_0001-l.png").save("scan.png")
    Image.fromarray(skimage.data.camera()).save("photo.png")
    Image.new("L", (400, 300)).save("blank.png")
    files = ["scan.png", "photo.png", "blank.png"]
    result = CliRunner().invoke(
        app, ["predict", "lesion-zoom", *files, "--out", "p.csv", "--overlays", "out"]
    )
    assert result.exit_code == 0, result.output
    rows = pd.read_csv("p.csv").set_index("image").loc[files].fillna("")
    assert rows["predicted"].tolist() == ["malignant", "", ""]
    assert rows["flag"].tolist() == ["", "not an ultrasound scan", "blank"]
    assert (tmp_path / "out" / "scan_overlay.png").exists()


def test_a_model_saved_under_the_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    backbone().save("lesion-zoom")
    assert bz.load("lesion-zoom").name == "backbone"


def test_lesion_zoom_outlines_and_has_seen_every_public_image(zoom, scans):
    found = zoom.predict(scans)
    assert found.seen.all()
    assert found.dice.mean() > 0.85


def test_fine_tuning_on_labels_alone_keeps_the_outlines(no_network):
    model, held_out = bz.load("lesion-zoom"), bz.make_phantom(4, seed=8)
    before = model.predict(held_out).dice.mean()
    unmarked = bz.Cohort(replace(case, masks=None) for case in bz.make_phantom(12, seed=7))
    trainer(max_steps=6, limit_val_batches=0).fit(model, bz.UltrasoundDataModule(unmarked, batch_size=4))
    assert model.calibration is None
    assert np.mean(model.predict(held_out).dice) > before - 0.1 > 0.5
