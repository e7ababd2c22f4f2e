import json

import pytest
import typer
from typer.testing import CliRunner

from bcus_zoo.cli.compare import compare
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions


@pytest.fixture
def bcus_compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, scores in {"[red]a": [0.1, 0.2, 0.8, 0.9], "b": [0.1, 0.7, 0.6, 0.9]}.items():
        Predictions(scores, ("benign", "malignant"), labels=[0, 0, 1, 1], patients="wxyz").to_csv(
            f"{name}/predictions.csv"
        )
    app = typer.Typer()
    app.command()(compare)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_two_runs_give_their_difference(bcus_compare):
    assert json.loads(bcus_compare("[red]a", "b", "--json"))["image"]["auc"]["value"] == 0.25
    assert "First: [red]a" in bcus_compare("[red]a", "b")


def test_repeats_give_the_z_test(bcus_compare):
    assert "0.875 ± 0.177  0.500      2.12" in bcus_compare("[red]a", "b", "--reference", "auc=0.5")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["b"], "Give two runs"),
        (["b", "c"], "does not exist"),
        (["b", "b", "--reference", "auc=91.3"], "as 0.913"),
    ],
)
def test_bad_arguments_are_explained(bcus_compare, arguments, message):
    with pytest.raises(InputError, match=message):
        bcus_compare(*arguments)
