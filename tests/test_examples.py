import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import pytest
from PIL import Image

import bcus_zoo as bz
from bcus_zoo.cohorts.phantom import write_phantom
from tests import networks
from tests.responsive import responsive

FOLDER = Path(__file__).parents[1] / "examples"
# several_gpus is in workflows/test_team.py, which has a second process running.
TESTED_APART = ("dicom_to_prediction", "lightning_cli", "onnx_without_torch", "several_gpus")
EXAMPLES = sorted(script.stem for script in FOLDER.glob("*.py") if script.stem not in TESTED_APART)
WITHOUT_THE_ZOO = (
    "import runpy, sys; sys.modules.update(torch=None, bcus_zoo=None, onnx=None, cv2=None); "
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, no_network):
    """Runs an example in an empty folder, and gives what it printed."""

    def run(name, *arguments):
        script = str(FOLDER / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(script, run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):  # seed_everything leaves its seed there
        yield run


@pytest.mark.parametrize("name", EXAMPLES)
def test_runs_on_the_phantom(name, run, tmp_path):
    assert "AUC" in run(name, "out")
    assert list(tmp_path.rglob("out/**/model.safetensors"))


def test_each_frame_of_a_dicom_loop_gets_a_diagnosis_and_an_overlay(run, tmp_path):
    printed = run("dicom_to_prediction", "out")
    assert re.findall(r"loop\.dcm#(\d) +(?:benign|malignant|normal) ", printed) == ["0", "1", "2"]
    assert len(list(tmp_path.glob("out/overlays/*.png"))) == 3


def test_lightning_cli_trains_what_the_yaml_file_says(run, tmp_path):
    write_phantom("scans", 20, size=64)
    assert "AUC" in run("lightning_cli", "--config", FOLDER / "lightning_cli.yaml", "--model.lr", 0.02)
    model = bz.load(next(tmp_path.rglob("model")))
    assert (model.backbone, model.image_size, model.lr) == ("test_resnet", (64, 64), 0.02)
    assert model.calibration is not None


@pytest.mark.usefixtures("run")
def test_the_notebook_is_stored_without_outputs_and_runs(tmp_path, capsys):
    cells = json.loads((FOLDER / "tour.ipynb").read_bytes())["cells"]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert not any(cell["outputs"] or cell["execution_count"] for cell in code)
    plt.switch_backend("agg")
    exec("\n".join("".join(cell["source"]) for cell in code), {})
    assert [len(panel.images) for panel in plt.gcf().axes] == [1] * 4
    plt.close()
    assert "DeLong" in capsys.readouterr().out
    assert list(tmp_path.rglob("model.safetensors"))


def test_an_exported_model_runs_without_torch(tmp_path, phantom):
    model = responsive(networks.backbone)
    file = bz.export(model, tmp_path / "model.onnx").path
    scans = [tmp_path / name for name in ("grey.png", "palette.png", "turned.jpg")]
    picture, turned = Image.fromarray(phantom[0].image), Image.Exif()
    turned[0x0112] = 6
    picture.save(scans[0])
    picture.convert("RGB").quantize(64).save(scans[1])
    picture.save(scans[2], exif=turned)

    command = [sys.executable, "-c", WITHOUT_THE_ZOO, FOLDER / "onnx_without_torch.py", file, *scans]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, scan in zip(lines, scans, strict=True):
        wanted = model.predict(scan)
        assert line.startswith(f"{scan}: {wanted.predicted[0]} (")
        assert float(line.rstrip(")").split()[-1]) == pytest.approx(wanted.probabilities[0, 1], abs=1e-3)
