from bcus_zoo.cohorts.audit import audit
from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from tests.sample_files import speckle


def test_a_box_that_the_crop_cuts_away_is_reported():
    boxes = {"inside": (2, 2, 9, 9), "straddling": (25, 2, 40, 9), "outside": (40, 2, 50, 9)}
    cases = [
        Case(speckle(), "benign", name=name, boxes=[box], crop=(0, 0, 32, 48)) for name, box in boxes.items()
    ]
    problems = audit(Cohort(cases)).problems
    assert [p.image for p in problems if p.reason == "box outside the scan area"] == ["outside"]
