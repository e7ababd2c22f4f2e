import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.io.geometry import Box

TWO, THREE = ("benign", "malignant"), ("benign", "malignant", "normal")


def read(folder, text, **options):
    (folder / "scores.csv").write_text(text, encoding="utf-8")
    return Predictions.from_csv(folder / "scores.csv", **options)


def test_the_threshold_decides_malignant_and_the_likeliest_decides_the_rest():
    rows = [[0.6, 0.2, 0.2], [0.3, 0.1, 0.6], [0.1, 0.8, 0.1]]
    assert Predictions(rows, THREE, threshold=[0.2, 0.2, 0.9]).predicted.tolist() == [
        "malignant",
        "normal",
        "benign",
    ]
    assert Predictions(rows, THREE).predicted.tolist() == ["benign", "normal", "malignant"]


def test_joining_and_selecting_keep_each_rows_own_values():
    first = Predictions([0.4, 0.1], TWO, images="ab", threshold=0.3, columns={"Site": "xy"})
    second = Predictions([0.4], TWO, images="c", patients=[7.0], dice=[0.5])
    both = Predictions.concatenate([first, second]).select([2, 0])
    assert both.predicted.tolist() == ["benign", "malignant"]
    assert (both.patients.tolist(), both.columns["Site"].tolist()) == (["7", ""], ["", "x"])
    assert len(both.select([])) == 0


@pytest.mark.parametrize(
    ("probabilities", "more", "message"),
    [
        ([[2.0, -1.0]], {}, "softmax"),
        ([[np.nan, np.nan]], {}, "diverged"),
        ([[0.2, 0.3, 0.5]], {}, "shape"),
        ([0.5], {"labels": ["maligant"]}, "maligant"),
        ([0.5], {"patients": "ab"}, "2 entries for 1 images"),
    ],
)
def test_bad_arguments_are_refused(probabilities, more, message):
    with pytest.raises(InputError, match=message):
        Predictions(probabilities, TWO, **more)


def test_a_csv_gives_everything_back(tmp_path):
    written = Predictions(
        np.random.default_rng(0).dirichlet([1, 1, 1], 3),
        THREE,
        images=["=1+1.png", "a, b.png", "'c"],
        labels=["benign", None, "normal"],
        patients=["007", "7", None],
        groups="ggh",
        lesions=[1, 2, None],
        folds=[1, 1, 2],
        columns={"Label": "xyz", "Case": "123", "score": "456", "BIRADS": ["4a", "3", ""]},
        threshold=[0.1, 0.1, np.nan],
        seen=[True, False, False],
        boxes=[[[1, 2, 3.5, 4, 0.123456789, 1]], [], []],
        true_boxes=[(Box(1, 2, 3, 4, "benign"),), None, ()],
        dice=[0.25, np.nan, 1],
        given="needs the mask",
        simulated=True,
    )
    written.to_csv(tmp_path / "p.csv")
    found = Predictions.from_csv(tmp_path / "p.csv")
    pd.testing.assert_frame_equal(found.to_frame(), written.to_frame(), check_exact=True)
    assert found.true_boxes == written.true_boxes
    assert list(found.columns) == ["Label", "Case", "score", "BIRADS"]


@given(st.lists(st.tuples(st.text("a'=+,;\"é0", min_size=1), st.floats(0, 1)), min_size=1, max_size=4))
def test_any_names_and_scores_survive_a_csv(tmp_path_factory, rows):
    names, scores = zip(*rows, strict=True)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    Predictions(scores, TWO, images=names).to_csv(path)
    found = Predictions.from_csv(path)
    assert (tuple(found.images), tuple(found.scores)) == (names, scores)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("File name;Patient ID;Pathology;Probability\na;7;Benign;0,25\nb;8;MALIGNANT;75%\n", {}),
        (
            "id,case,y_true,y_score\na,7.0,0,.25\nb,8.0,1,7.5e-1\n",
            {"labels": {"0": "benign", "1": "malignant"}},
        ),
        ("Scores\n\nimage,patient,label,P(malignant)\na,7,benign,0.25\n\nb,8,malignant,0.75\n", {}),
        ("image,patient,label,out\na,7,benign,0.25\nb,8,malignant,0.75\n", {"columns": {"score": "out"}}),
    ],
)
def test_other_tools_tables_are_read(tmp_path, text, options):
    found = read(tmp_path, text, **options)
    assert [*found.images, *found.patients, *found.labels, *found.scores] == [
        "a",
        "b",
        "7",
        "8",
        *TWO,
        0.25,
        0.75,
    ]


def test_another_tools_calls_stand_unless_a_threshold_is_given(tmp_path):
    text = "image,score,predicted\na,0.3,malignant\nb,0.1,benign\n"
    assert read(tmp_path, text).predicted.tolist() == ["malignant", "benign"]
    assert read(tmp_path, text, threshold=0.4).predicted.tolist() == ["benign", "benign"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,score\na,0.5\nb,3.2\n", r'row 3: score "3.2" is not between 0 and 1'),
        ("image,score\na,\n", "row 2: score .* is empty"),
        ("image,label,score\na,1,0.5\n", "could mean any class"),
        ("image,output\na,0.5\n", "no probability of malignant"),
        ("image,score,probability\na,0.5,0.4\n", "could both be the score"),
        ("image,p_benign,p_malignant\na,0.2,0.2\n", "sum to 0.4"),
        ("image,predicted,probability\na,benign,0.9\nb,malignant,0.8\n", "confidence in each call"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_notebook_shows_a_short_table_with_text_as_text():
    page = Predictions([0.9] * 100, TWO, images=["<i>a"] * 100, given="a click")._repr_html_()
    assert "100 images (100 malignant); input: a click" in page
    assert "<i>" not in page
    assert page.count("<tr") < 20


def test_placeholder_ids_do_not_make_one_patient(tmp_path):
    found = read(tmp_path, "image,patient,score\na,Anonymous,.1\nb,unknown,.2\nc,–,.3\nd,7,.4\n")
    assert found.patients.tolist() == ["", "", "", "7"]


def test_a_named_column_is_taken_before_one_spelt_nearly_alike(tmp_path):
    found = read(tmp_path, "image,out,Out\na,0.25,0.75\n", columns={"score": "out"})
    assert found.scores.tolist() == [0.25]
