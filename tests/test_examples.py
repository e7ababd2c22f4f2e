import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_runs_on_the_phantom(script, tmp_path, monkeypatch, capsys, no_network):
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    assert "AUC" in capsys.readouterr().out
    assert list(tmp_path.rglob("model.safetensors"))
