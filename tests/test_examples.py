import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import bcus_zoo as bz
from tests import networks
from tests.responsive import responsive

FOLDER = Path(__file__).parents[1] / "examples"
TESTED_APART = ("onnx_without_torch", "several_gpus")  # each needs processes of its own
EXAMPLES = sorted(script for script in FOLDER.glob("*.py") if script.stem not in TESTED_APART)
WITHOUT_THE_ZOO = (
    "import runpy, sys; sys.modules.update(torch=None, bcus_zoo=None, onnx=None, cv2=None); "
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_runs_on_the_phantom(script, tmp_path, monkeypatch, capsys, no_network):
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    assert "AUC" in capsys.readouterr().out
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
