from collections import Counter

import openpyxl
import pandas as pd
import pytest

from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.read import read_cohort
from tests.sample_files import block, by_name, save, scans


def test_bus_bra(public_data):
    root = public_data / "BUSBRA"
    cohort = read_cohort(root)
    assert (len(cohort), len({case.patient for case in cohort}), cohort.problems) == (1875, 1064, ())
    rows = pd.read_csv(root / "bus_data.csv").merge(pd.read_csv(root / "5-fold-cv.csv"))
    assert [(c.name, c.label, c.patient, c.lesion, c.fold, c.columns["BIRADS"]) for c in cohort] == [
        (f"Images/{r.ID}.png", r.Pathology, str(r.Case), str(r.Case), r.kFold, str(r.BIRADS))
        for r in rows.itertuples()
    ]
    # The table's BBOX for this image is [91, 24, 103, 79]: from 1, and from the first pixel to the last.
    assert load_case(cohort[0]).boxes == ((90, 23, 194, 103, "malignant"),)
    assert {case.fold for case in read_cohort(root / "10-fold-cv.csv")} == set(range(1, 11))


def test_busi(public_data):
    cohort = read_cohort(public_data / "BUSI-sample")
    assert (len(cohort), {case.dataset for case in cohort}, cohort.problems) == (27, {"BUSI"}, ())
    assert len(by_name(cohort, "masks")["benign/benign (195).png"]) == 3
    assert all(load_case(case).mask.any() == (case.label != "normal") for case in cohort)


def test_a_batch_renamed_by_windows_is_not_busi(tmp_path):
    save(tmp_path / "mine/benign/benign (1).png")
    save(tmp_path / "mine/benign/benign (1)_mask.png", block())
    assert read_cohort(tmp_path / "mine")[0].dataset is None


def test_breast(public_data):
    cases = {case.patient: case for case in read_cohort(public_data / "BrEaST-sample")}
    assert (len(cases), len(cases["22"].masks), cases["45"].masks, cases["45"].label) == (11, 3, (), "normal")
    assert cases["1"].spacing == pytest.approx((0.078125, 0.078125))
    assert [cases[patient].columns["BIRADS"] for patient in "12"] == ["2", "4b"]
    assert all(load_case(case).mask.any() == (case.label != "normal") for case in cases.values())


def test_bus_uclm_opens_without_the_masks_that_do_not_fit(public_data):
    cohort = read_cohort(public_data / "BUS-UCLM-sample")
    assert Counter(case.patient for case in cohort) == {"ALWI": 2, "HESN": 2, "CHCO": 1, "CHSP": 1, "POFR": 1}
    misfits = ["images/HESN_000.png", "images/HESN_002.png"]
    assert (
        [problem.image for problem in cohort.problems] == [c.name for c in cohort if not c.masks] == misfits
    )
    assert all(load_case(case).mask.any() == (case.label != "normal") for case in cohort if case.masks)


def test_udiat_with_a_workbook(tmp_path):
    scans(tmp_path, "original/000001.png", "original/000002.png")
    masks = [save(tmp_path / "GT" / f"00000{number}.png", block()) for number in (1, 2)]
    workbook = openpyxl.Workbook()
    for row in (["Image", "Type", "Diagnosis"], [1, "Benign", "CYST"], ["000002", "Malignant", "IDC"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "DatasetB.xlsx")
    assert [(case.label, case.masks, case.dataset) for case in read_cohort(tmp_path)] == [
        ("benign", (masks[0],), None),
        ("malignant", (masks[1],), None),
    ]
