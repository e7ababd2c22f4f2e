import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from bcus_zoo.cli.inspect import inspect
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.errors import InputError
from benchmarks.screens import draw_screen


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def scans():
    return [case.image for case in make_phantom(8, views=1)]


@pytest.fixture(scope="module")
def table(tmp_path_factory, scans):
    folder = tmp_path_factory.mktemp("faulty")
    panels = [scan[:120, :120] for scan in scans[5:7]]
    files = {
        "a.png": scans[0],
        "copy.jpg": scans[0],
        "[red]empty.png": scans[1],
        "misfit.png": scans[2],
        "normal.png": scans[3],
        "blank.png": np.zeros((90, 90), np.uint8),
        "two.png": draw_screen(np.random.default_rng(0), panels, gap=6)[0],
        "none.png": np.zeros_like(scans[1]),
        "small.png": np.pad(np.full((4, 4), 255, np.uint8), 4),
        "lesion.png": np.pad(np.full(np.subtract(scans[3].shape, 80), 255, np.uint8), 40),
    }
    for name, pixels in files.items():
        Image.fromarray(pixels).save(folder / name)
    (folder / "cut.png").write_bytes((folder / "a.png").read_bytes()[:2000])
    rows = [
        "image,label,patient,mask,split",
        "a.png,benign,1,,train",
        "copy.jpg,malignant,2,,test",
        "[red]empty.png,benign,3,none.png,train",
        "misfit.png,benign,3,small.png,train",
        "normal.png,normal,4,lesion.png,train",
        "blank.png,benign,5,,train",
        "two.png,benign,6,,train",
        "cut.png,benign,7,,train",
    ]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def test_every_problem_is_listed_at_once(table):
    found = json.loads(run(table, "--json"))
    assert (found["images"], found["patients"]) == (7, 6)
    assert found["classes"] == {"benign": 5, "malignant": 1, "normal": 1}
    assert [[Path(path) for path in group] for group in found["duplicate_groups"]] == [
        [table.parent / "a.png", table.parent / "copy.jpg"]
    ]
    assert {(problem["image"], problem["reason"]) for problem in found["problems"]} == {
        ("cut.png", "unreadable image"),
        ("misfit.png", "unusable mask"),
        ("[red]empty.png", "mask disagrees with label"),
        ("normal.png", "mask disagrees with label"),
        ("blank.png", "blank image"),
        ("two.png", "dual-panel image"),
        ("a.png", "copies with conflicting labels"),
        ("a.png", "copies under different patients"),
        ("", "leak in the supplied split"),
        ("", "cannot be split for training"),
    }


def test_the_text_keeps_names_as_they_are_and_a_sheet_is_never_overwritten(table, tmp_path):
    text = run(table, "--contact-sheet", tmp_path / "sheet.png")
    assert "[red]empty.png is benign" in text
    assert "5 benign, 1 malignant, 1 normal" in text
    before = (tmp_path / "sheet.png").read_bytes()
    with pytest.raises(InputError, match="already exists"):
        run(table, "--contact-sheet", tmp_path / "sheet.png")
    assert (tmp_path / "sheet.png").read_bytes() == before


def test_unlabelled_scans_are_still_counted_and_nothing_is_an_error(tmp_path, scans):
    with pytest.raises(InputError, match="does not exist"):
        run(tmp_path / "absent")
    Image.fromarray(scans[0]).save(tmp_path / "a.png")
    found = json.loads(run(tmp_path, "--json"))
    assert (found["images"], found["unlabelled"], found["classes"]) == (1, 1, {})


def test_the_cuts_from_two_panel_screenshots_are_printed(tmp_path, scans):
    screen = np.zeros((140, 270, 3), np.uint8)
    screen[10:130, 10:130] = screen[10:130, 140:260] = scans[0][:120, :120, None]
    screen[30:100, 160:240] = (0, 60, 250)
    (tmp_path / "benign").mkdir()
    Image.fromarray(screen).save(tmp_path / "benign" / "a.png")
    text = run(tmp_path, "--us-panel", "10,10,130,130", "--swe-panel", "140,10,260,130", "--colour-box")
    assert "benign/a.png: B-mode 30,30,110,100, elastogram 160,30,240,100" in text


def test_torch_is_not_imported(table, tmp_path):
    script = (
        "import sys; from pathlib import Path; from bcus_zoo.cli.inspect import inspect\n"
        "inspect([Path(sys.argv[1])], True, Path(sys.argv[2])); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, table, tmp_path / "s.jpg"], check=True)
    assert (tmp_path / "s.jpg").exists()
