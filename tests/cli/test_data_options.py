from pathlib import Path

import typer
from typer.testing import CliRunner

from bcus_zoo.cli.data_options import with_reading_options
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.errors import InputError


def run(*arguments):
    app, received = typer.Typer(), []

    @app.command()
    @with_reading_options
    def command(data: str, reading: dict, seed: int = 0):
        received.append((data, seed, reading))

    result = CliRunner().invoke(app, ["scans", *arguments])
    return received[0] if received else result.exception


def test_only_what_is_given_is_passed_on():
    assert run("--seed", "3") == ("scans", 3, {})


def test_options_become_keywords_of_read_cohort():
    arguments = ["--label", "0=benign,1=malignant", "--label", "cyst, simple=benign", "--column", "split="]
    reading = run(*arguments, "--frame", "0", "--no-patient-folders", "--elastograms", "swe")[2]
    assert ReadOptions(**reading) == ReadOptions(
        labels={"0": "benign", "1": "malignant", "cyst, simple": "benign"},
        columns={"split": ""},
        frame=0,
        patient_folders=False,
        elastograms=Path("swe"),
    )


def test_a_malformed_or_contradictory_mapping_is_refused():
    assert isinstance(run("--label", "benign"), InputError)
    assert isinstance(run("--label", "0=benign", "--label", "0=malignant"), InputError)
