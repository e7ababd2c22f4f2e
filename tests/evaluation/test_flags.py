import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bcus_zoo.evaluation.compare import compare
from bcus_zoo.evaluation.evaluate import evaluate
from bcus_zoo.evaluation.flags import error_flag
from bcus_zoo.evaluation.predictions import Predictions

CLASSES = ("benign", "malignant")
FLAGS = ["", "blank", "error: /home/smith/a.png is damaged.", ""]


def test_a_flagged_row_keeps_nothing_that_the_model_said_and_round_trips(tmp_path):
    box, outline = [[0, 0, 5, 5, 0.9, 1]], [[[0, 0], [4, 0], [0, 4]]]
    found = Predictions(
        [0.9, 0.99, np.nan, 0.1],
        CLASSES,
        flags=FLAGS,
        boxes=[box] * 4,
        outlines=[outline] * 4,
        dice=[0.8] * 4,
    )
    assert [len(own) for own in found.outlines] == [1, 0, 0, 1]
    found.to_csv(tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["p_malignant"].isna().tolist() == [False, False, True, False]
    for each in (found, Predictions.from_csv(tmp_path / "p.csv")):
        assert each.flags.tolist() == FLAGS
        assert each.predicted.tolist() == ["malignant", "", "", "benign"]
        assert each.scores.tolist() == [0.9, 0.5, 0.5, 0.1]
        assert [len(own) for own in each.boxes] == [1, 0, 0, 1]
        assert each.dice.tolist() == [0.8, 0, 0, 0.8]


def test_another_tables_flag_column_flags_nothing(tmp_path):
    (tmp_path / "p.csv").write_text("image,p_malignant,flag\na,0.9,1\nb,0.2,blank\n")
    found = Predictions.from_csv(tmp_path / "p.csv")
    assert (found.scores.tolist(), found.columns["flag"].tolist()) == ([0.9, 0.2], ["1", "blank"])


def test_flagged_rows_are_scored_as_wrong_calls():
    found = Predictions([0.9, 0.9, 0.1, 0.1], CLASSES, labels=[1, 1, 0, 0], flags=FLAGS, threshold=0.3)
    result = evaluate(found, resamples=100)
    assert [result["image"][name]["value"] for name in ("sensitivity", "specificity")] == [0.5, 0.5]
    assert result["image"]["auc"]["value"] == pytest.approx(roc_auc_score([1, 1, 0, 0], found.scores))
    assert result["confusion"]["image"]["counts"] == [[1, 1], [1, 1]]
    assert result["flagged"] == {"blank": 1, "error": 1}
    assert "would be 0.250" in str(result).replace("\n", " ")
    assert "smith" not in str(result.to_dict())
    assert "First run: No diagnosis for 2" in " ".join(compare(found, found, resamples=100)["notes"])


def test_a_flagged_view_neither_finds_a_cancer_nor_spoils_a_patient():
    rows = [("missed", 1, 0.1, ""), ("well", 0, 0.1, ""), ("found", 1, 0.9, ""), ("unseen", 1, 0.9, "blank")]
    rows += [("missed", 1, 0.9, "blank"), ("well", 0, 0.9, "blank"), ("unseen", 0, 0.9, "blank")]
    patients, labels, scores, flags = zip(*rows, strict=True)
    found = Predictions(scores, CLASSES, patients=patients, labels=labels, flags=flags, threshold=0.3)
    assert evaluate(found, resamples=100)["confusion"]["patient"]["counts"] == [[1, 0], [2, 1]]


def test_a_file_name_that_is_not_utf_8_can_be_printed():
    name = b"caf\xe9\x1b.png".decode(errors="surrogateescape")
    assert error_flag(f"{name} is damaged.").encode() == rb"error: caf\udce9\x1b.png is damaged."
