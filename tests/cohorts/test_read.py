import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydicom import uid

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from tests.sample_files import block, by_name, dicom, reasons, save, save_dicom, scans, speckle, write


def test_a_missing_path_and_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="gone does not exist"):
        read_cohort(tmp_path / "gone")
    with pytest.raises(InputError, match="holds no PNG"):
        read_cohort(tmp_path)
    with pytest.raises(InputError, match="path to the data is empty"):
        read_cohort("")


def test_all_faults_come_at_once_as_an_error_or_as_problems(tmp_path):
    scans(tmp_path, "benign/good.png", "loose.png")
    write(tmp_path / "benign/empty.png", "")
    save_dicom(tmp_path / "benign/long.dcm", NumberOfFrames=10_001)
    with pytest.raises(InputError, match=r"(?s)3 faults.*outside any class.*empty\.png.*long\.dcm"):
        read_cohort(tmp_path)
    cohort = read_cohort(tmp_path, strict=False)
    assert [case.name for case in cohort] == ["benign/good.png"]
    assert [p.image for p in cohort.problems if p.excluded] == [
        "loose.png",
        "benign/empty.png",
        "benign/long.dcm",
    ]


def test_a_dicom_report_is_noted_and_left_out(tmp_path):
    report = dicom(SOPClassUID=uid.BasicTextSRStorage)
    del report.Rows, report.PixelData
    save_dicom(tmp_path / "SR1", report)
    save_dicom(tmp_path / "IM1")
    assert reasons(read_cohort(tmp_path, labelled=False)) == ["not a picture"]


def test_a_loop_gives_one_stated_frame_to_train_on_and_all_to_predict(tmp_path):
    save_dicom(tmp_path / "benign/loop", np.stack([speckle(seed) for seed in range(5)]))
    assert by_name(read_cohort(tmp_path), "frame") == {"benign/loop#2": 2}
    assert_array_equal(load_case(read_cohort(tmp_path, frame=4, crop="none")[0]).pixels, speckle(4))
    every = read_cohort(tmp_path, labelled=False)
    assert [case.frame for case in every] == [0, 1, 2, 3, 4]
    assert read_cohort(every, labelled=False) is every
    table = write(tmp_path / "t.csv", "image,frame\nloop,0\nloop,3\n")
    assert by_name(read_cohort(table), "frame") == {"benign/loop#0": 0, "benign/loop#3": 3}
    with pytest.raises(InputError, match="no frame 5"):
        read_cohort(tmp_path / "benign", frame=5)


def test_single_files_keep_their_order_and_paths_but_a_globbed_mask_is_no_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans(tmp_path, "x/a.png", "b.png")
    save(tmp_path / "x/a_mask.png", block())
    cohort = read_cohort("x/a.png", "x/a_mask.png", "b.png", labelled=False)
    assert ([case.name for case in cohort], reasons(cohort)) == (
        ["x/a.png", "b.png"],
        ["mask listed as an image"],
    )
    with pytest.raises(InputError, match=r"b\.png has no label"):
        read_cohort("b.png")


def test_clashing_names_gain_their_source_and_overlaps_count_once(tmp_path):
    scans(tmp_path, "north/scans/benign/1.png", "south/scans/benign/1.png")
    north, south = tmp_path / "north/scans", tmp_path / "south/scans"
    assert list(by_name(read_cohort(north, south), "label")) == [
        "north/scans/benign/1.png",
        "south/scans/benign/1.png",
    ]
    assert len(read_cohort(north, north / "benign")) == 1


def test_an_unchanged_cohort_keeps_its_groups(tmp_path):
    scans(tmp_path, "benign/a.png")
    grouped = Cohort(read_cohort(tmp_path), groups=["g"])
    assert read_cohort(grouped).groups == read_cohort([grouped]).groups == ("g",)


@pytest.mark.parametrize(
    ("image", "mask", "table"),
    [
        ("{part}/{label}/{patient}/{n}.png", "{part}/{label}/{patient}/{n}_mask.png", None),
        ("images/{part}/{label}/{patient}/{n}.tif", "masks/{n}.png", None),
        ("scans/{n}.bmp", "drawn/x{n}.png", "labels.csv"),
        ("IM{n}", "M{n}.png", "labels.xlsx"),
    ],
)
def test_one_cohort_in_each_layout_gives_the_same_cases(tmp_path, image, mask, table):
    truth = [("test", "malignant", "P2"), ("train", "benign", "007"), ("train", "malignant", "007")]
    rows = [
        {"n": n, "part": part, "label": label, "patient": who} for n, (part, label, who) in enumerate(truth)
    ]
    for n, row in enumerate(rows):
        row |= {"image": image.format(**row), "mask": mask.format(**row)}
        (save if "." in image else save_dicom)(tmp_path / row["image"], speckle(n))
        save(tmp_path / row["mask"], block(left=n))
    if table:
        frame = pd.DataFrame(rows)
        (frame.to_csv if table.endswith("csv") else frame.to_excel)(tmp_path / table)
    cohort = read_cohort(tmp_path, crop="none")
    assert [(case.part, case.label, case.patient) for case in cohort] == truth
    for n, loaded in enumerate(map(load_case, cohort)):
        assert_array_equal(loaded.pixels, speckle(n))
        assert_array_equal(loaded.mask, block(left=n))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": "10,10,5"}, "left,top,right,bottom"),
        ({"us_panel": "0,0,5,5"}, "both --us-panel and --swe-panel"),
        ({"labels": {"0": "cyst"}}, "--label 0=cyst"),
        ({"lables": {}}, "lables is not a reading option"),
    ],
)
def test_bad_options(tmp_path, options, message):
    scans(tmp_path, "benign/a.png")
    with pytest.raises(InputError, match=message):
        read_cohort(tmp_path, **options)


def test_the_public_dicom_folder_opens(public_data):
    cohort = read_cohort(public_data / "dicom", labelled=False)
    assert len(cohort) == 11 + 2 + 30
    assert by_name(cohort, "spacing")["OBXXXX1A.dcm"] == pytest.approx((0.2623, 0.2623), abs=1e-4)
