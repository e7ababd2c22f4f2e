"""Every code block of the README and of the manual's first page, in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import lightning as L
import pytest
from typer.testing import CliRunner

from bcus_zoo.cli.app import app

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# .ci/run installs the package and runs the Makefile's targets.
SETTING_UP = re.compile(r"(python3? -m )?(pip install|venv|pytest)\b|make |cd |git clone |(source|\.) ")
FEW_PATIENTS = ["--patients", "12", "--views", "1"]


@pytest.fixture
def briefly(monkeypatch):
    """Training takes one step and downloads no starting weights. All else is as a reader would have it."""
    start = L.Trainer.__init__

    def one_step(trainer, **options):
        start(trainer, **options | {"max_epochs": 1, "limit_train_batches": 1, "num_sanity_val_steps": 0})

    monkeypatch.setattr(L.Trainer, "__init__", one_step)
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *arguments, **options: None)


def run_commands(script):
    ran = []
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        if words[:1] == ["bcus"]:
            result = CliRunner().invoke(app, words[1:] + FEW_PATIENTS * (words[1] == "phantom"))
            assert result.exit_code == 0, f"{line}\n{result.output}\n{result.exception!r}"
            assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()
            ran.append(words[1])
        else:
            assert not words or SETTING_UP.match(line.strip()), f"no test runs: {line}"
    return ran


@pytest.mark.parametrize("page", ["README.md", "docs/index.md"])
def test_every_block_runs(page, briefly, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran, names = [], {}
    for language, code in BLOCK.findall((ROOT / page).read_text("utf-8")):
        assert language in ("python", "sh", "text"), f"no test runs a block of {language!r}"
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "sh":
            ran += run_commands(code)
    assert {"phantom", "predict", "train"} <= set(ran)
    assert "bz" in names
