import numpy as np
import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.visuals.privacy import Redactor


def redactor(column, value, patients):
    return Redactor(
        Cohort(Case(np.zeros((2, 2)), patient=patient, columns={column: value}) for patient in patients)
    )


MANY = ["P-17", "P-18", "P-19", "P-20", "P-21"]


@pytest.mark.parametrize(
    ("column", "value", "patients", "shown"),
    [
        ("Device", "GE Logiq 7 @10-14MHz", MANY, True),
        ("Device", "Aplio 300", [*MANY, "300"], True),
        ("Year", "2019", MANY, True),
        ("BIRADS", "4a", [None], True),
        ("BIRADS", "Jane Roe", ["P-17"], False),
        ("Device", "Jane Roe", ["P-17"] * 9, False),
        ("Device", "Jane Roe", [None] * 9, False),
        ("Surname", "Roe", MANY, False),
        ("Batch", "D:\\roe\\scans", MANY, False),
        ("Batch", "with P-17", MANY, False),
        ("Batch", "1961-04-12", MANY, False),
    ],
)
def test_a_value_is_shown_only_if_it_identifies_nobody(column, value, patients, shown):
    assert redactor(column, value, patients).column_values(column, [value]) == {
        value: value if shown else "value 1"
    }


def test_settings_keep_numbers_and_plain_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roe_model").mkdir()
    settings = {
        "model": "roe_model",
        "data": ["roe"],
        "out": "roe",
        "recipe": {"epochs": 3, "backbone": "resnet18.a1_in1k"},
    }
    assert redactor("a", "b", MANY).settings(settings) == {"epochs": "3", "backbone": "resnet18.a1_in1k"}
