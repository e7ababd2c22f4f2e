import sys

import pytest

from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from tests.sample_files import block, by_name, reasons, save, save_dicom, scans, write


def test_class_folders_in_any_spelling_and_without_clutter(tmp_path):
    root = tmp_path / "unzipped" / "scans"
    shouting = "MALIGNANT" if sys.platform == "win32" else "MALIGNANT "  # there no name ends in a space
    scans(root, "Benign/b 10.PNG", "Benign/b 2.jpeg", f"{shouting}/é.tif", "normal_images/n.bmp")
    save_dicom(root / "Benign" / "1.2.840.5")
    for name in (".DS_Store", "Benign/._b 2.jpeg", "Benign/Thumbs.db", "__MACOSX/x.png", "Benign/notes.txt"):
        write(root / name, "clutter")
    write(root / "run" / "run.json", "{}")
    save(root / "run" / "figures" / "roc.png")
    cohort = read_cohort(tmp_path)
    assert [(case.name, case.label) for case in cohort] == [
        ("Benign/1.2.840.5", "benign"),
        ("Benign/b 2.jpeg", "benign"),
        ("Benign/b 10.PNG", "benign"),
        (f"{shouting}/é.tif", "malignant"),
        ("normal_images/n.bmp", "normal"),
    ]
    assert not any(problem.excluded for problem in cohort.problems)


def test_parts_above_the_classes_or_as_sources(tmp_path):
    scans(tmp_path, "train/benign/a.png", "Validation/benign/a.png", "test/malignant/a.png")
    assert [case.part for case in read_cohort(tmp_path)] == ["test", "train", "val"]
    assert [case.part for case in read_cohort(tmp_path / "train", tmp_path / "test")] == ["train", "test"]
    assert read_cohort(tmp_path / "train")[0].part is None


@pytest.mark.parametrize(
    "mask",
    [
        "benign/img_1_mask.png",
        "benign/IMG_1-Mask2.bmp",
        "benign/mask_1.png",
        "benign/img_1_outline.png",
        "benign/drawn/img_1.png",
        "benign/masks/img_1.png",
        "Benign_mask/img_1.png",
        "masks/benign/img_1_2.png",
        "GT/benign/img_1.png",
    ],
)
def test_a_mask_never_becomes_a_case_and_finds_its_image(tmp_path, mask):
    scans(tmp_path, "benign/img_1.png", "benign/img_1_b.png", "malignant/img_1.png")
    path = save(tmp_path / mask, block())
    expected = {"benign/img_1.png": (path,), "benign/img_1_b.png": None, "malignant/img_1.png": None}
    assert by_name(read_cohort(tmp_path), "masks") == expected


def test_a_mask_is_not_given_to_a_namesake(tmp_path):
    scans(tmp_path, "benign/2.png", "malignant/1.png", "malignant/2.png")
    save(tmp_path / "benign/1_mask.png", block())
    cohort = read_cohort(tmp_path)
    assert [case.masks for case in cohort] == [None] * 3
    assert reasons(cohort) == ["mask without an image"]
    save(tmp_path / "masks/2.png", block())
    with pytest.raises(InputError, match=r"fits both benign/2\.png and malignant/2\.png"):
        read_cohort(tmp_path)


@pytest.mark.parametrize(
    ("image", "elastogram", "option"),
    [
        ("benign/{}.png", "benign/{}_swe.png", None),
        ("benign/{}_us.png", "benign/{}_elasto.png", None),
        ("benign/{}/bmode.png", "benign/{}/swe.png", None),
        ("US/benign/{}.png", "SWE/benign/{}.jpg", None),
        ("benign/{}.png", "../stiff/benign/{}.png", "../stiff"),
        ("benign/{}.png", "stiff/{}.png", "stiff"),
    ],
)
def test_elastograms_are_paired_and_lone_ones_are_cases_only_on_request(tmp_path, image, elastogram, option):
    root = tmp_path / "data"
    root.mkdir()
    paired, _ = scans(root, image.format("a"), image.format("b"))
    partner, lone = (save((root / elastogram.format(name)).resolve()) for name in "ac")
    folder = option and root / option
    cohort = read_cohort(root, elastograms=folder, labelled=False)
    assert [case.elastogram for case in cohort] == [partner, None]
    assert "elastogram without an image" in reasons(cohort)
    cohort = read_cohort(root, elastograms=folder, labelled=False, lone_elastograms=True)
    assert (cohort[0].image, cohort[2].elastogram, cohort[2].has_image) == (paired, lone, False)


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{patient}/{n}.png",
        "{label}/{patient}/day{n}/a.png",
        "{patient}/{label}/day{n}/a.png",
        "site/{label}/{patient}/{n}.png",
    ],
)
def test_patient_folders_hold_a_patient_together_across_classes(tmp_path, pattern):
    views = [("benign", "P1", 1), ("malignant", "P1", 2), ("benign", "P2", 1), ("malignant", "P3", 1)]
    names = {pattern.format(label=label, patient=patient, n=n): patient for label, patient, n in views}
    scans(tmp_path, *names)
    assert by_name(read_cohort(tmp_path), "patient") == {
        name.removeprefix("site/"): p for name, p in names.items()
    }
    assert {case.patient for case in read_cohort(tmp_path, patient_folders=False)} == {None}


def test_patients_below_years_are_not_split_by_year(tmp_path):
    names = {f"benign/{year}/P{n}/a.png": f"P{n}" for n in range(12) for year in (2020, 2021)}
    scans(tmp_path, *names)
    assert by_name(read_cohort(tmp_path), "patient") == names


def test_unknown_folders_need_a_mapping(tmp_path):
    scans(tmp_path, "0/1/a.png", "1/b.png", "unsure/c.png")
    with pytest.raises(InputError, match=r'(?s)--label 0=benign or --label 0=malignant.*"unsure"'):
        read_cohort(tmp_path)
    cohort = read_cohort(tmp_path, labels={"0": "malignant", "1": "Benign", "unsure": "skip"})
    assert by_name(cohort, "label") == {"0/1/a.png": "malignant", "1/b.png": "benign"}
    assert [problem.image for problem in cohort.problems if problem.excluded] == ["unsure/c.png"]
    assert len(read_cohort(tmp_path, labelled=False)) == 3


def test_a_class_folder_dropped_into_another_is_refused(tmp_path):
    scans(tmp_path, "benign/a.png", "benign/malignant/b.png")
    with pytest.raises(InputError, match='"malignant" lies inside'):
        read_cohort(tmp_path)


def test_an_unsupported_format_is_reported(tmp_path):
    scans(tmp_path, "benign/a.png", "benign/b.gif")
    assert [(p.image, p.excluded) for p in read_cohort(tmp_path).problems] == [("benign/b.gif", True)]


@pytest.mark.parametrize("damage", [b"", bytes(500)])
@pytest.mark.parametrize("names", [("IM0001", "IM0002"), ("1.2.840.5", "1.2.840.77.6")])
def test_a_damaged_file_without_an_extension_is_a_fault(tmp_path, names, damage):
    save_dicom(tmp_path / "benign" / names[0])
    write(tmp_path / "benign" / "LOCKFILE", damage)
    assert len(read_cohort(tmp_path)) == 1
    write(tmp_path / "benign" / names[1], damage)
    with pytest.raises(InputError, match=f"{names[1]} is damaged"):
        read_cohort(tmp_path)


def test_a_bitmap_needs_no_extension_and_text_is_no_bitmap(tmp_path):
    save(tmp_path / "benign" / "scan", format="BMP")
    write(tmp_path / "benign" / "notes", "BMI was recorded for every patient")
    assert [case.name for case in read_cohort(tmp_path)] == ["benign/scan"]


def test_archives_and_videos_among_the_scans_are_reported(tmp_path):
    scans(tmp_path, "benign/a.png")
    for name in ("download.zip", "benign/more.zip", "benign/sweep.mpg"):
        write(tmp_path / name, "packed")
    assert {problem.image for problem in read_cohort(tmp_path).problems} == {
        "benign/more.zip",
        "benign/sweep.mpg",
    }


def test_prediction_loses_no_picture_to_its_name(tmp_path):
    names = ["a.png", "a_seg.png", "GT/b.png", "labels/c.png", "P01_GT.png"]
    scans(tmp_path, *names, "a_swe.png")
    mask = save(tmp_path / "a_mask.png", block())
    save(tmp_path / "a_2.png", block(0, 0, 0, 0))
    cohort = read_cohort(tmp_path, labelled=False)
    assert [case.name for case in cohort] == names
    assert mask in cohort[0].masks
    said = " ".join(problem.message for problem in cohort.problems)
    assert "a_swe.png" in said
    assert "a_2.png" in said


def test_a_split_survives_however_its_pieces_are_named(tmp_path):
    files = scans(tmp_path, "train/benign/a.png", "test/benign/b.png", "extra/benign/c.png")
    for sources in (files, [file.parent for file in files], [file.parents[1] for file in files]):
        assert [case.part for case in read_cohort(*sources)] == ["train", "test", None]


def test_a_shell_pattern_may_name_clutter_and_a_dicomdir_means_its_folder(tmp_path):
    scan = save_dicom(tmp_path / "IM1")
    clutter = [write(tmp_path / name, "clutter") for name in ("DICOMDIR", "Thumbs.db", "._IM1")]
    for sources in ([scan, *clutter], clutter[:1]):
        assert [case.image for case in read_cohort(*sources, labelled=False)] == [scan]
