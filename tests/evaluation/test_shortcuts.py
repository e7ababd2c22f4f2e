import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.evaluation.shortcuts import check_shortcuts


def cohort(height_of, device_of):
    generator, cases = np.random.default_rng(0), []
    for patient in range(40):
        for _ in range(6):
            pixels = generator.integers(60, 200, (height_of(patient), 32), dtype=np.uint8)
            label = ("benign", "malignant")[patient % 2]
            cases.append(Case(pixels, label, str(patient), columns={"Device": device_of(patient)}))
    return Cohort(cases, groups=[case.patient for case in cases])


def test_a_scanner_that_gives_the_label_away_is_found():
    found = check_shortcuts(cohort(lambda _: 32, lambda patient: "ab"[patient % 2]), "malignant")
    assert found["scanner"]["value"] == found["together"]["value"] == 1
    assert found["format"]["reason"] == "it is the same for every image"


def test_a_size_that_only_identifies_the_patient_is_no_shortcut():
    heights = np.random.default_rng(1).permutation(40) + 32
    found = check_shortcuts(cohort(lambda patient: heights[patient], lambda _: "a"), "malignant")
    assert found["size"]["low"] < 0.5 < found["size"]["high"]
