import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import bcus_zoo as bz
from bcus_zoo.cli.app import app

TINY = ["--backbone", "test_resnet", "--pretrained", "none", "--image-size", "32x48", "--epochs", "1"]
FP32 = ["--precision", "32", "--device", "cpu"]


def bcus(*arguments, status=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    for name, seed in (("here", 0), ("there", 1)):
        bcus("phantom", "--out", folder / name, "--patients", 20, "--size", 96, "--seed", seed)
    options = ["--set", "keep_aspect=False", "--target-sensitivity", 0.9, *TINY, *FP32]
    printed = bcus("train", folder / "here", "--model", "backbone", "--out", folder / "run", *options)
    assert str(folder / "run" / "report.html") in printed
    return folder


def test_options_reach_the_model(work):
    model = bz.load(work / "run" / "model")
    assert model.input_spec == bz.InputSpec((32, 48), keep_aspect=False)
    assert model.calibration.target_sensitivity == 0.9


def test_predict_equals_python_and_draws_overlays(work, tmp_path):
    files = [case.image for case in bz.read_cohort(work / "there")][:3]
    bcus(
        "predict", work / "run", *files, "--out", tmp_path / "p.csv", "--overlays", tmp_path / "drawn", *FP32
    )
    expected = bz.load(work / "run").predict(files)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv")["p_malignant"], expected.scores, atol=1e-5)
    assert len(list((tmp_path / "drawn").glob("*.png"))) == 3


def test_predict_never_writes_over_labels_or_a_runs_result(work):
    for precious in (work / "there" / "labels.csv", work / "run" / "predictions.csv"):
        before = precious.read_bytes()
        assert "would lose" in bcus("predict", work / "run", work / "there", "--out", precious, status=1)
        assert precious.read_bytes() == before


def test_evaluate_leaves_out_what_the_model_saw(work, tmp_path):
    bcus("evaluate", work / "run", work / "here", "--out", tmp_path / "again", *FP32)
    first, again = (
        bz.Predictions.from_csv(run / "predictions.csv") for run in (work / "run", tmp_path / "again")
    )
    assert len(again) > len(first) == (~again.seen).sum()
    assert bz.evaluate(again)["image"]["brier"] == pytest.approx(
        bz.evaluate(first)["image"]["brier"], abs=1e-5
    )


def test_evaluate_refuses_a_class_that_the_model_lacks(work, tmp_path):
    bcus("phantom", "--out", tmp_path / "three", "--patients", 8, "--size", 96, "--normal", "--seed", 2)
    printed = bcus("evaluate", work / "run", tmp_path / "three", "--out", tmp_path / "out", status=1)
    assert "but the data has benign, malignant, normal" in printed
    assert not (tmp_path / "out").exists()
    assert "--label normal=skip" in printed
    bcus("evaluate", work / "run", tmp_path / "three", "--out", tmp_path / "out", "--label", "normal=skip")


def test_a_calibrated_copy_cannot_hide_a_runs_own_model(work):
    assert "run folder" in bcus("calibrate", work / "run", work / "there", "--out", work / "run", status=1)


def test_printed_rows_show_the_threshold_behind_each_call(work):
    printed = bcus("predict", work / "run", bz.read_cohort(work / "there")[0].image)
    assert printed.split()[-2:] == [f"{bz.load(work / 'run').threshold:.3f}", "False"]


def test_calibrate_saves_a_copy_that_keeps_the_target(work, tmp_path):
    before = (work / "run" / "model" / "model.safetensors").read_bytes()
    bcus("calibrate", work / "run" / "model", work / "there", "--out", tmp_path / "site", *FP32)
    original, refitted = bz.load(work / "run"), bz.load(tmp_path / "site")
    assert (work / "run" / "model" / "model.safetensors").read_bytes() == before
    assert refitted.calibration.target_sensitivity == 0.9
    assert refitted.threshold != original.threshold
    assert "no honest score" in bcus(
        "evaluate", tmp_path / "site", work / "there", "--out", tmp_path / "e", status=1
    )


def test_bad_input_gets_one_message_and_no_run_folder(work, tmp_path):
    (tmp_path / "empty").mkdir()
    damaged = bz.read_cohort(shutil.copytree(work / "here", tmp_path / "damaged"))[3].image
    damaged.write_bytes(damaged.read_bytes()[:200])
    for data, named in (("absent", "does not exist"), ("empty", "empty"), ("damaged", damaged.name)):
        printed = bcus(
            "train", tmp_path / data, "--model", "backbone", "--out", tmp_path / "run", *TINY, status=1
        )
        assert named in printed
        assert "Traceback" not in printed
        assert not (tmp_path / "run").exists()


def test_models_lists_the_zoo():
    listed = bcus("models")
    assert all(
        name in listed
        for name in ("backbone", "rpf-eld", "efficientdet", "dual-modal", "slic-svm", "shape-svm")
    )


@pytest.mark.parametrize("arguments", [["--help"], ["models"]])
def test_light_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bcus_zoo", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in trace.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pandas"}


def test_one_picture_in_every_lossless_format_gives_one_prediction(work, tmp_path):
    grey = Image.open(bz.read_cohort(work / "there")[0].image)
    files = []
    for mode, suffixes in (("L", "png bmp tif"), ("RGB", "PNG bmp tiff"), ("RGBA", "png"), ("P", "png bmp")):
        files += [tmp_path / f"{mode} é.{suffix}" for suffix in suffixes.split()]
        for file in files[-len(suffixes.split()) :]:
            grey.convert(mode).save(file)
    files.append(tmp_path / "deep.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(files[-1])
    bcus("predict", work / "run", tmp_path, "--out", tmp_path / "p.csv", *FP32)
    scores = pd.read_csv(tmp_path / "p.csv")["p_malignant"]
    assert len(scores) == len(files)
    assert scores.max() - scores.min() < 1e-6


def test_dual_modal_keeps_cases_that_have_only_an_elastogram(work, tmp_path):
    table = pd.read_csv(work / "here" / "labels.csv")
    table.loc[::4, ["image", "mask"]] = None
    table.to_csv(work / "here" / "gaps.csv", index=False)
    bcus(
        "train", work / "here" / "gaps.csv", "--model", "dual-modal", "--out", tmp_path / "run", *TINY, *FP32
    )
    drawn = ["--overlays", tmp_path / "drawn", *FP32]
    bcus("predict", tmp_path / "run", work / "here" / "gaps.csv", "--out", tmp_path / "p.csv", *drawn)
    (work / "here" / "gaps.csv").unlink()
    assert (
        len(pd.read_csv(tmp_path / "run" / "split.csv")) == len(pd.read_csv(tmp_path / "p.csv")) == len(table)
    )
