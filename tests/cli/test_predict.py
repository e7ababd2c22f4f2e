from collections import Counter

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bcus_zoo as bz
from bcus_zoo.cli.app import app
from bcus_zoo.io import images
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.workflows.predict import predict_files
from tests.networks import backbone, detector
from tests.sample_files import save, speckle, write


@pytest.fixture(scope="module")
def saved(phantom, tmp_path_factory):
    model, folder = detector(), tmp_path_factory.mktemp("model")
    model.remember(phantom.select(range(40, 50)))
    model.save(folder)
    return folder


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments), "--precision", "32"])


def cut_short(path):
    write(path, path.read_bytes()[:200])


def test_damaged_files_are_reported_in_their_rows_and_the_rest_finish(saved, phantom, tmp_path):
    files = [save(tmp_path / "in" / f"{row:02}.png", phantom[row].image) for row in range(24)]
    expected = bz.load(saved).predict(files).scores
    for row in range(17):  # more than the first part
        cut_short(files[row])
    write(files[19], b"")
    save(files[21], speckle())
    result = predict(saved, tmp_path / "in", "--out", tmp_path / "p.csv", "--overlays", tmp_path / "drawn")
    table, good = pd.read_csv(tmp_path / "p.csv"), [17, 18, 20, 22, 23]
    assert result.exit_code == 3
    assert "error: 18" in result.output
    assert table["image"].tolist() == [file.name for file in files]
    assert table.index[table["predicted"].notna()].tolist() == good
    assert "19.png is damaged" in table["flag"][19]
    np.testing.assert_allclose(table["p_malignant"][good], expected[good], atol=1e-5)
    assert len(list((tmp_path / "drawn").iterdir())) == 6
    in_python = bz.load(saved).predict(tmp_path / "in", strict=False)
    assert bz.Predictions.from_csv(tmp_path / "p.csv").flags.tolist() == in_python.flags.tolist()
    with pytest.raises(bz.InputError, match="damaged"):
        bz.load(saved).predict(files[0])


def test_a_command_that_fails_at_once_keeps_the_earlier_output(saved, phantom, tmp_path):
    scan, out = save(tmp_path / "a.png", phantom[0].image), tmp_path / "p.csv"
    assert predict(saved, scan, "--out", out).exit_code == 0
    before = out.read_bytes()
    assert predict(saved, scan, tmp_path / "absent", "--out", out).exit_code == 1
    assert predict(saved, scan, "--out", out, "--overlays", scan).exit_code == 1
    cut_short(scan)
    assert predict(saved, scan, "--out", out).exit_code == 1
    assert out.read_bytes() == before


def test_the_printed_table_says_why_there_is_no_diagnosis(saved, tmp_path):
    noise = save(tmp_path / "a.png", speckle())
    guarded, unguarded = predict(saved, noise), predict(saved, noise, "--no-guard")
    assert guarded.stdout.splitlines()[1].endswith("no diagnosis (not an ultrasound scan)")
    assert (guarded.exit_code, unguarded.exit_code) == (0, 0)
    assert "diagnosis" not in unguarded.output


def test_rows_are_on_disk_before_the_end(phantom, tmp_path):
    for row in range(20):
        save(tmp_path / "in" / f"{row}.png", phantom[row].image)
    model, out, written = backbone(), tmp_path / "p.csv", []
    model.register_forward_hook(lambda *_: written.append(len(pd.read_csv(out)) if out.exists() else 0))
    predict_files(model, [tmp_path / "in"], out, precision="32")
    assert 0 < written[-1] < len(pd.read_csv(out)) == 20


def test_an_ensemble_with_overlays_decodes_each_file_once(phantom, tmp_path, monkeypatch):
    files = [save(tmp_path / f"{row}.png", phantom[row].image) for row in range(2)]
    model, decoded, decode = Ensemble([backbone(), backbone(image_size=32)]), Counter(), images.decode_raster
    model.remember(phantom.select([5]))
    monkeypatch.setattr(
        images, "decode_raster", lambda path, *more: decoded.update([path]) or decode(path, *more)
    )
    predict_files(model, files, overlays=tmp_path / "drawn", precision="32")
    assert decoded == dict.fromkeys(files, 1)
    assert len(list((tmp_path / "drawn").iterdir())) == 2
