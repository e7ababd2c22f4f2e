import unicodedata

import openpyxl
import pytest

from bcus_zoo.cohorts.layouts.names import folded
from bcus_zoo.cohorts.phantom import make_phantom, write_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box
from tests.sample_files import block, by_name, reasons, save, scans, write

CLEAN = "image,label,patient\nimages/a.png,benign,007\nimages/café 2.png,malignant,7\n"
EXPECTED = [("images/a.png", "benign", "007"), ("images/café 2.png", "malignant", "7")]
VARIANTS = {
    "clean": CLEAN,
    "Excel in Europe": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";").replace("\n", ";;\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "title and gaps": "Breast scans,,\n\n" + CLEAN.replace("\n", "\n,,\n"),
    "shouting": CLEAN.replace("benign", "BENIGN ")
    .replace("malignant", "\xa0Malignant")
    .replace(".png", ".PNG"),
    "usual names": CLEAN.replace("image,label,patient", "File Name,Class,Patient_ID"),
    "hospital number": CLEAN.replace("patient", "Hospital No."),
    "backslashes": CLEAN.replace("images/", ".\\images\\"),
    "another computer": CLEAN.replace("images/", "C:\\Users\\me\\export\\"),
    "bare names": CLEAN.replace("images/", "").replace(".png", ""),
    "macOS accents": unicodedata.normalize("NFD", CLEAN),
    "pandas floats": CLEAN.replace(",7\n", ",7.0\n"),
    "text formula": CLEAN.replace("007", '="007"'),
    "a footer": CLEAN + ",,2\nTotal,2,\n",
    "full width": CLEAN.replace("benign", "\uff42enign."),
    "two files joined": CLEAN + CLEAN,
}


@pytest.fixture
def root(tmp_path):
    scans(tmp_path, "images/a.png", "images/café 2.png")
    return tmp_path


def summary(cohort):
    return [(unicodedata.normalize("NFC", case.name), case.label, case.patient) for case in cohort]


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_give_the_clean_cohort(root, text):
    assert summary(read_cohort(write(root / "t.csv", text))) == summary(read_cohort(root)) == EXPECTED


def test_a_file_keeps_one_name_where_the_disk_ignores_case_and_the_form_of_accents(root, monkeypatch):
    write(root / "t.csv", unicodedata.normalize("NFD", CLEAN).replace("images/a.png", "Images/A.PNG"))
    on_disk = {folded(str(file)) for file in root.rglob("*.*")}
    monkeypatch.setattr("os.path.isfile", lambda path: folded(str(path)) in on_disk)
    assert summary(read_cohort(root, labelled=False)) == EXPECTED


def test_a_workbook_away_from_its_images(root, tmp_path_factory):
    workbook, path = openpyxl.Workbook(), tmp_path_factory.mktemp("elsewhere") / "t.xlsx"
    for line in CLEAN.replace("image,label,patient", "Bild,Befund,Akte").splitlines():
        workbook.active.append(line.split(","))
    workbook.save(path)
    with pytest.raises(InputError, match=r"Bild, Befund, Akte.*--column image=NAME"):
        read_cohort(path)
    columns = {"image": "Bild", "label": "befund", "patient": "Akte"}
    assert summary(read_cohort(path, images=root, columns=columns)) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("malignant", "maligant", 'row 3: label "maligant" is not benign, malignant or normal'),
        ("malignant", "0", "--label 0=benign or --label 0=malignant"),
        ("malignant", "\x1b[2J", r'label "\\x1b'),
        ("malignant", "", "row 3: no label"),
        ("a.png", "gone.png", 'row 2: "images/gone.png" is not in'),
        ("café 2", "a", "row 3: .* is in row 2 too, with another label"),
        ("007", "1.23457E+15", "rounded the id"),
        ("patient", "split", 'split "007" is not train, val or test'),
        ("label", "remark", "no label column"),
    ],
)
def test_faults_name_the_row_and_the_cause(root, old, new, message):
    with pytest.raises(InputError, match=message):
        read_cohort(write(root / "t.csv", CLEAN.replace(old, new)))


def test_the_label_column_is_the_one_with_class_names(root):
    write(root / "t.csv", "image,label,class,diagnosis\na.png,1,benign,cyst\n")
    assert read_cohort(root)[0].label == "benign"
    write(root / "t.csv", "image,label,pathology\na.png,benign,malignant\n")
    with pytest.raises(InputError, match="either could be the label column"):
        read_cohort(root)


def test_every_role(root):
    first, second, swe = (save(root / "more" / name, block()) for name in ("1.png", "2.png", "3.png"))
    header = (
        "image;label;lesion;mask;swe;split;fold;seed_x;seed_y;xmin;ymin;xmax;ymax;spacing_mm;BI-RADS;Site\n"
    )
    rows = (
        "a.png;benign;L;more/1.png & more/2.png;3.png;Valid;0;1,5;2;1;2;3;4;0,07;4a;North\n"
        "a.png;benign;L;;3.png;Valid;0;;;5;6;7;8;;4a;North\n"
        "café 2.png;normal;;NA;;test;1;;;;;;;;1;South\n"
    )
    full, empty = read_cohort(write(root / "t.csv", header + rows))
    assert (full.lesion, full.masks, full.elastogram, full.part) == ("L", (first, second), swe, "val")
    assert (full.click, full.spacing, full.fold, empty.fold) == ((1.5, 2), (0.07, 0.07), 1, 2)
    assert full.boxes == (Box(1, 2, 3, 4, "benign"), Box(5, 6, 7, 8, "benign"))
    assert full.columns == {"BIRADS": "4a", "Site": "North"}
    assert (empty.masks, empty.boxes, empty.elastogram, empty.click) == (None,) * 4


def test_a_row_with_only_an_elastogram(root):
    write(root / "t.csv", "image,elastogram,label\na.png,,benign\n,café 2.png,malignant\n")
    assert [case.has_image for case in read_cohort(root, lone_elastograms=True)] == [True, False]
    assert reasons(read_cohort(root)) == ["elastogram without an image"]


def test_namesakes_are_told_apart_or_refused(tmp_path):
    scans(tmp_path, "benign/P1/1.png", "malignant/P2/1.png")
    table = write(tmp_path / "t.csv", "image,label\n1.png,malignant\n1.png,benign\n")
    assert [case.name for case in read_cohort(table)] == ["malignant/P2/1.png", "benign/P1/1.png"]
    for path in ("benign/P2/1.png", "P3/1.png", "D:\\scans\\benign\\P2\\1.png"):
        with pytest.raises(InputError, match="is not in"):
            read_cohort(write(table, f"image,label\n{path},benign\n"))


def test_a_table_of_patients_beside_class_folders_is_used_and_gaps_are_reported(tmp_path):
    scans(tmp_path, "benign/a.png", "malignant/b.png", "malignant/c.png")
    write(tmp_path / "ids.csv", "filename,patient\na.png,1\nb.png,1\n")
    write(tmp_path / "scanners.csv", "name,year\nLogiq,2019\n")
    cohort = read_cohort(tmp_path)
    assert summary(cohort) == [("benign/a.png", "benign", "1"), ("malignant/b.png", "malignant", "1")]
    assert reasons(cohort) == ["table not used", "not in the table"]
    assert len(read_cohort(tmp_path, labelled=False)) == 3


def test_tables_named_as_parts(root):
    write(root / "train.csv", "image,label\na.png,benign\n")
    write(root / "test_labels.csv", "image,label\ncafé 2.png,benign\n")
    cohort = read_cohort(root)
    assert ([case.part for case in cohort], cohort.problems) == (["test", "train"], ())
    write(root / "old.csv", CLEAN)
    with pytest.raises(InputError, match="several tables"):
        read_cohort(root)


def test_prediction_needs_no_labels(root):
    for text in ("image\nimages/a.png\n", "image,label\nimages/a.png,1\n"):
        assert by_name(read_cohort(write(root / "t.csv", text), labelled=False), "label") == {
            "images/a.png": None
        }


def test_the_phantom_is_known_but_no_table_can_claim_to_be_public(root, tmp_path_factory):
    written = read_cohort(write_phantom(tmp_path_factory.mktemp("phantom"), 2, size=48))
    for field in ("label", "patient", "lesion", "columns", "dataset"):
        assert by_name(written, field) == by_name(make_phantom(2, size=48), field)
    write(root / "labels.csv", "image,label,dataset\na.png,benign,phantom\ncafé 2.png,benign,BUSI\n")
    assert [case.dataset for case in read_cohort(root)] == [None, None]


def test_paths_start_at_the_tables_own_folder(tmp_path):
    _, own = scans(tmp_path, "1.png", "site/1.png")
    write(tmp_path / "site/t.csv", "image,label\n1.png,benign\n")
    assert [case.image for case in read_cohort(tmp_path)] == [own]


@pytest.mark.parametrize("written", ["1.png", "1"])
def test_a_table_in_each_part(tmp_path, written):
    files = scans(tmp_path, "test/1.png", "train/1.png")
    tables = [write(file.parent / "labels.csv", f"image,label\n{written},benign\n") for file in files]
    for cohort in (read_cohort(tmp_path), read_cohort(*tables)):
        assert [(case.image, case.part) for case in cohort] == [(files[0], "test"), (files[1], "train")]


def test_prediction_covers_what_several_tables_leave_out(root):
    write(root / "train.csv", "image,label\na.png,benign\n")
    write(root / "test.csv", "image,label\ncafé 2.png,benign\n")
    scans(root, "new/c.png")
    cohort = read_cohort(root, labelled=False)
    assert ([case.part for case in cohort], cohort[2].name, cohort.problems) == (
        ["test", "train", None],
        "new/c.png",
        (),
    )


def test_part_folders_count_though_some_images_are_in_none(tmp_path):
    names = ("train/a.png", "test/b.png", "extra/c.png")
    scans(tmp_path, *names)
    write(tmp_path / "t.csv", "image,label\n" + "".join(f"{name},benign\n" for name in names))
    assert [case.part for case in read_cohort(tmp_path)] == ["train", "test", None]


@pytest.mark.parametrize("pattern", ["P{p}/{n}.png", "202{n}/P{p}/series1/a.png"])
def test_patient_folders_need_no_class_folder(tmp_path, pattern):
    names = {pattern.format(p=p, n=n): f"P{p}" for p in range(10) for n in range(2)}
    scans(tmp_path, *names)
    table = write(tmp_path / "t.csv", "image,label\n" + "".join(f"{name},benign\n" for name in names))
    assert by_name(read_cohort(table), "patient") == names
    assert {case.patient for case in read_cohort(table, patient_folders=False)} == {None}


def test_an_image_with_two_boxed_lesions_takes_the_worse_label(root):
    text = "image,class,xmin,ymin,xmax,ymax\na.png,benign,1,2,3,4\na.png,malignant,5,6,7,8\n"
    (case,) = read_cohort(write(root / "t.csv", text))
    assert (case.label, case.boxes) == (
        "malignant",
        (Box(1, 2, 3, 4, "benign"), Box(5, 6, 7, 8, "malignant")),
    )
    with pytest.raises(InputError, match="with another label"):
        read_cohort(write(root / "t.csv", text.replace("5,6,7,8", "1,2,3,4")))


def test_a_table_deep_in_the_folder_is_reported(tmp_path):
    scans(tmp_path, "benign/a.png")
    write(tmp_path / "meta/tables/ids.csv", "image,patient\na.png,1\n")
    assert reasons(read_cohort(tmp_path)) == ["table not used"]
