from pathlib import Path

import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Rect
from tests.sample_files import speckle


def test_loose_values_are_tidied():
    case = Case(
        "a.png", " Benign", 7.0, masks="m.png", boxes=[(1, 2, 3, 4)], crop=[0, 0, 5, 5], part="Validation"
    )
    assert (case.image, case.label, case.patient, case.part) == (Path("a.png"), "benign", "7", "val")
    assert (case.masks, case.boxes, case.crop) == ((Path("m.png"),), (Box(1, 2, 3, 4),), Rect(0, 0, 5, 5))
    assert Case("a.png", patient=float("nan")).patient is None


@pytest.mark.parametrize(
    "field", [{"label": 1}, {"part": "x"}, {"boxes": [(3, 2, 1, 4)]}, {"crop": (5, 0, 5, 5)}, {"spacing": 0}]
)
def test_bad_values_name_the_case_and_the_field(field):
    with pytest.raises(InputError, match=rf"a\.png: its {next(iter(field))}"):
        Case("a.png", **field)


def test_names_are_unique_and_survive_selection():
    cohort = Cohort([Case("a.png"), Case("a.png"), Case(speckle())])
    assert [case.name for case in cohort.select([2, 1, 0])] == ["array 2", "a.png (2)", "a.png"]
