import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from bcus_zoo.cohorts.cohort import Cohort, Problem
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.splits import make_folds, read_splits
from bcus_zoo.evaluation.calibration import fit_calibration
from bcus_zoo.evaluation.compare import compare
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.workflows.provenance import data_hash
from bcus_zoo.workflows.run_folder import write_results

NAME = "Zebedee"
MARKUP = "<b>$x_1$"


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(30, views=1, size=64)


def guesses(cohort, **more):
    malignant = np.array([case.label == "malignant" for case in cohort])
    scores = 0.2 * malignant + 0.8 * np.random.default_rng(0).random(len(cohort))
    return Predictions.for_cohort(cohort, scores, ("benign", "malignant"), **more)


def page_and_figures(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return page, [b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]+)', page)]


@pytest.fixture(scope="module")
def private(phantom, tmp_path_factory):
    """A name in the pixels, the file names, the ids, the table and the problems."""
    folder, cases = tmp_path_factory.mktemp(NAME), []
    for number, case in enumerate(phantom):
        picture, path = Image.fromarray(case.image), folder / f"{NAME}_{number}.png"
        ImageDraw.Draw(picture).text((2, 2), NAME, fill=255)
        picture.save(path)
        columns = {"Device": MARKUP if number else f"{NAME} Roe", "BIRADS": NAME if number == 1 else "3"}
        cases.append(
            replace(
                case, image=path, name=path.name, patient=f"{NAME}{number}", columns=columns, dataset=None
            )
        )
    problems = [
        Problem(f"{NAME}.png", "unreadable image", f"{folder}/{NAME}.png is damaged", excluded=True),
        Problem("other.png", f"withdrawn by {NAME}3", "", excluded=True),
    ]
    return Cohort(cases, problems)


def test_a_cross_validation_fills_the_folder(phantom, tmp_path):
    splits = make_folds(phantom, folds=2)
    parts = [
        guesses(s.test, folds=[s.fold] * len(s.test), threshold=s.fold / 4, given="a click") for s in splits
    ]
    history = pd.DataFrame(
        {"stage": "student", "fold": [1, 1, 2], "epoch": [0, 1, 0], "train_loss": 0.5, "val_auc": 0.7}
    )
    found = write_results(
        tmp_path,
        Predictions.concatenate(parts),
        phantom,
        settings={"seed": np.int64(3), "out": tmp_path},
        splits=splits,
        history=history,
        calibrations=[fit_calibration(guesses(split.val)) for split in splits],
    )
    assert json.loads((tmp_path / "metrics.json").read_text()) == found.to_dict()
    assert json.loads((tmp_path / "run.json").read_text())["seed"] == 3
    assert [split.parts for split in read_splits(tmp_path, phantom)] == [split.parts for split in splits]
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert list(table)[:8] == [
        "image",
        "patient",
        "group",
        "fold",
        "label",
        "predicted",
        "p_benign",
        "p_malignant",
    ]

    page, figures = page_and_figures(tmp_path)
    assert (
        len(figures)
        == len(list(tmp_path.glob("figures/*.png")))
        == len(list(tmp_path.glob("figures/*.svg")))
        == 7
    )
    assert all("Input: a click. Simulated scans" in figure for figure in figures)
    assert "they are not clinical results" in page
    assert "they are not clinical results" in compare(tmp_path, tmp_path)["notes"][0]
    assert "image/jpeg" in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    rows = [int(row) - 2 for row in re.findall(r"· row (\d+)", page)]
    assert rows
    assert (table.label[rows] != table.predicted[rows]).all()


def test_a_planted_name_stays_out_of_the_report(private, tmp_path):
    settings = {"model": str(private[0].image.parent), "data": [NAME], "labels": {NAME: "benign"}}
    write_results(tmp_path, guesses(private), private, settings=settings, by=["Device", "BIRADS"])
    page, figures = page_and_figures(tmp_path)
    assert NAME.lower() not in "".join([page, *figures]).lower()
    assert set(re.findall(r"data:image/([\w+]+)", page)) == {"svg+xml"}
    assert not any("<image" in figure for figure in figures)
    assert "&lt;b&gt;$x_1$" in page
    assert "Excluded: unreadable image" in page


def test_one_class_without_patient_ids_still_gets_a_report(private, tmp_path):
    cohort = Cohort(replace(case, patient=None) for case in private if case.label == "benign")
    write_results(tmp_path, guesses(cohort), cohort, settings={}, show_images=True)
    page, _ = page_and_figures(tmp_path)
    assert "The AUC is undefined (there is no malignant case)" in page
    assert "The data has no patient ids" in page
    assert "image/jpeg" in page


def test_the_data_hash_follows_content_not_order_or_names(phantom):
    first, *rest = phantom
    assert data_hash(Cohort([*rest, replace(first, name="other")])) == data_hash(phantom)
    for changed in (
        replace(first, label="normal"),
        replace(first, image=first.image[::-1]),
        replace(first, masks=None),
    ):
        assert data_hash(Cohort([changed, *rest])) != data_hash(phantom)
