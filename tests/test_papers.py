"""Each paper's script at a tiny size. Printed figures are checked against scikit-learn and hand counts."""

import logging
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

FOLDER = Path(__file__).parents[1] / "examples" / "papers"


@pytest.fixture
def script(tmp_path, monkeypatch, capsys, caplog, no_network):
    """Runs one, and gives its tables as {title: {row: {column: text}}}."""
    monkeypatch.syspath_prepend(FOLDER)
    for name in ("bcus_zoo", "lightning.pytorch.utilities.rank_zero"):
        caplog.set_level(logging.INFO, name)  # which puts back the levels that a script sets

    def run(name, options, *paths):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path), *options.split(), *map(str, paths)])
        runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
        note, *sections = capsys.readouterr().out.split("\n## ")
        assert "not clinical" in note
        tables = {}
        for section in sections:
            title, _, header, _, *lines = section.splitlines()
            columns, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in (header, *lines))
            tables[title] = {row[0]: dict(zip(columns, row, strict=True)) for row in rows}
        return tables

    return run


def value(cell):
    return pytest.approx(float(cell.split()[0]), abs=6e-4)


def read(folder, pattern):
    return [pd.read_csv(file) for file in sorted(folder.glob(f"{pattern}/predictions.csv"))]


def auc(table, label="malignant"):
    return roc_auc_score(table.label == label, table[f"p_{label}"])


def test_rpf_eld(script, tmp_path, caplog, capsys):
    options = (
        "--patients 24 --folds 2 --epochs 1 --image-size 32 --precision 32 --backbones test_efficientnet"
    )
    tables = script("rpf_eld", options)
    assert caplog.text.count("Training the teacher") == 2  # once a fold, for three students and its own row
    assert list(tables["Table 1: backbones, on one fold"]) == ["test_resnet", "test_efficientnet"]
    assert "needs the mask" in tables["Table 2: the prior"]["B+RPF (needs the mask)"]["given"]

    arms = {arm: pd.concat(read(tmp_path, f"seed-0/*/{arm}")) for arm in tables["Table 3: distillation"]}
    macro = {arm: np.mean([auc(found, label) for label in set(found.label)]) for arm, found in arms.items()}
    assert len(set(macro.values())) > 2
    for arm, row in tables["Table 3: distillation"].items():
        assert macro[arm] == value(row["AUC"])
    assert macro["ED+LD"] - macro["B"] == value(tables["Each student minus B"]["ED+LD"]["AUC"])
    leak = tables["B split by image, minus B split by group"]["all images"]
    assert macro["B-by-image"] - macro["B"] == value(leak["AUC"])
    for arm, leaks in (("B", False), ("B-by-image", True)):
        first, second = read(tmp_path, f"seed-0/*/{arm}")
        assert bool(set(first.patient) & set(second.patient)) == leaks

    caplog.clear()
    assert script("rpf_eld", options) == tables
    assert "Training" not in caplog.text
    with pytest.raises(SystemExit):
        script("rpf_eld", options + " --epochs 2")
    assert "differs in: epochs" in capsys.readouterr().err


def test_efficientdet(script, tmp_path, caplog):
    tables = script("efficientdet", "--patients 24 --epochs 1")
    (detector,), (svm,) = read(tmp_path, "efficientdet"), read(tmp_path, "shape-svm")
    lesions = detector[detector.label != "normal"]
    assert set(svm.image) == set(lesions.image) != set(detector.image)
    for found, row in zip((detector, svm), tables["Table 1"].values(), strict=True):
        assert balanced_accuracy_score(found.label, found.predicted) == value(row["Mean accuracy"])
    (gain,) = tables["EfficientDet minus the SVM"].values()
    assert auc(lesions) - auc(svm) == value(gain["AUC"])
    assert len(list((tmp_path / "grad-cam").iterdir())) == 3

    caplog.clear()
    elsewhere = (tmp_path / "efficientdet").rename(tmp_path / "elsewhere")
    assert script("efficientdet", "--patients 24 --detector", elsewhere) == tables
    assert "Training" not in caplog.text


def test_dual_modal(script, tmp_path):
    (table,) = script("dual_modal", "--patients 30 --epochs 1 --repeats 2 --image-size 32").values()
    assert list(table) == ["US", "SWE", "RE-US", "RE-SWE", "generalized", "ensembled", "parallel"]
    aucs = {name: [auc(found) for found in read(tmp_path, f"{name}/*")] for name in table}
    for name, row in table.items():
        assert np.mean(aucs[name]) == value(row["AUC"])
    z = (np.mean(aucs["parallel"]) - np.mean(aucs["US"])) / np.std(aucs["parallel"], ddof=1)
    assert table["parallel"]["AUC against US"].startswith(f"Z {z:.1f},")
    whole, box = (read(tmp_path, f"{name}/seed-0")[0] for name in ("US", "RE-US"))
    assert list(whole.image) == list(box.image)
    assert not np.allclose(whole.p_malignant, box.p_malignant)


def test_slic_svm(script, tmp_path):
    folds, pooled = script("slic_svm", "--patients 20 --given rough-click").values()
    counts = {name: sum(int(row[name]) for row in folds.values()) for name in ("TP", "TN", "FP", "FN")}
    (found,), row = read(tmp_path, "default-rough-click"), pooled["rough-click"]
    assert len(folds) == 5
    assert sum(counts.values()) == len(found)
    assert counts["TP"] / (counts["TP"] + counts["FN"]) == value(row["Sensitivity"])
    assert counts["TN"] / (counts["TN"] + counts["FP"]) == value(row["Specificity"])
    assert auc(found) == value(row["AUC"])
    assert (tmp_path / "default-rough-click" / "figures" / "roc.png").exists()
