"""One cohort, written in each annotation format, gives the same cases."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pycocotools import mask as coco_masks

from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from tests.sample_files import HEIGHT, WIDTH, block, reasons, save, scans, write

CLASSES = ["malignant", "benign"]
TRUTH = {
    "a": [("benign", (8, 10, 24, 30))],
    "b": [("benign", (2, 4, 12, 14)), ("malignant", (30, 20, 60, 44))],
    "c": [],
}


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def voc(root, truth):
    for stem, findings in truth.items():
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax>"
            f"<ymax>{y1}</ymax></bndbox></object>"
            for name, (x0, y0, x1, y1) in findings
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        write(
            root / "Annotations" / f"{stem}.xml",
            f"<annotation><filename>old.png</filename>{size}{objects}</annotation>",
        )


def yolo(root, truth, outlined=False):
    write(root / "data.yaml", f"names: {CLASSES}")
    for stem, findings in truth.items():
        lines = []
        for name, (x0, y0, x1, y1) in findings:
            points = (
                corners(x0, y0, x1, y1) if outlined else [[(x0 + x1) / 2, (y0 + y1) / 2], [x1 - x0, y1 - y0]]
            )
            lines.append(
                f"{CLASSES.index(name)} " + " ".join(f"{x / WIDTH:.6f} {y / HEIGHT:.6f}" for x, y in points)
            )
        write(root / "labels" / f"{stem}.txt", "\n".join(lines))


def labelme(root, truth, outlined=False):
    for stem, findings in truth.items():
        shapes = [
            {"label": name.title(), "shape_type": "polygon", "points": corners(*box)}
            if outlined
            else {"label": name, "shape_type": "rectangle", "points": [box[2:], box[:2]]}
            for name, box in findings
        ]
        write(root / "images" / f"{stem}.json", json.dumps({"shapes": shapes, "imagePath": f"{stem}.png"}))


def coco(root, truth, outlined=False, runs=False):
    def outline(box):
        if not runs:
            return [np.ravel(corners(*box)).tolist()] if outlined else []
        encoded = coco_masks.encode(np.asfortranarray(block(*box), np.uint8))
        return encoded | {"counts": encoded["counts"].decode()}

    content = {
        "images": [{"id": n, "file_name": f"C:\\scans\\{stem}.png"} for n, stem in enumerate(truth)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(CLASSES, 1)],
        "annotations": [
            {
                "image_id": n,
                "category_id": CLASSES.index(name) + 1,
                "bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]],
                "segmentation": outline(box),
            }
            for n, findings in enumerate(truth.values())
            for name, box in findings
        ],
    }
    write(root / "annotations" / "instances.json", json.dumps(content))


FORMATS = [(voc, {}), (coco, {"outlined": True, "runs": True})]
FORMATS += [
    (writer, {"outlined": outlined}) for writer in (yolo, labelme, coco) for outlined in (False, True)
]


@pytest.fixture
def root(tmp_path):
    scans(tmp_path, *(f"images/{stem}.png" for stem in TRUTH))
    return tmp_path


@pytest.mark.parametrize(("writer", "options"), FORMATS)
def test_every_format_gives_the_same_cases(root, writer, options):
    writer(root, TRUTH, **options)
    cohort = read_cohort(root, crop="none")
    assert [case.label for case in cohort] == ["benign", "malignant", "normal"]
    assert reasons(cohort) == ["normal by an empty annotation"]
    for case, findings in zip(cohort, TRUTH.values(), strict=True):
        loaded = load_case(case)
        assert [box.label for box in loaded.boxes] == [name for name, _ in findings]
        assert_allclose([box[:4] for box in loaded.boxes], [box for _, box in findings], atol=1e-3)
        if options.get("outlined") or not findings:
            assert_array_equal(loaded.mask, sum((block(*box) for _, box in findings), block(0, 0, 0, 0)))
        else:
            assert loaded.mask is None


@given(
    st.sampled_from(FORMATS), st.integers(0, 30), st.integers(0, 20), st.integers(1, 34), st.integers(1, 28)
)
def test_any_box_comes_back(tmp_path_factory, form, left, top, width, height):
    root, box = tmp_path_factory.mktemp("box"), (left, top, left + width, top + height)
    save(root / "images" / "a.png")
    form[0](root, {"a": [("benign", box)]}, **form[1])
    assert_allclose(read_cohort(root)[0].boxes[0][:4], box, atol=1e-3)


def test_a_lesion_without_a_class_takes_the_label_of_its_table_or_asks(root):
    voc(root, {stem: [("tumour", (8, 10, 24, 30))] for stem in TRUTH})
    with pytest.raises(InputError, match="--label tumour=CLASS"):
        read_cohort(root)
    table = write(root / "t.csv", "image,label\na.png,malignant\n")
    assert load_case(read_cohort(table, crop="none")[0]).boxes == ((8, 10, 24, 30, "malignant"),)


def test_yolo_numbers_without_names_need_a_mapping(root):
    yolo(root, TRUTH)
    (root / "data.yaml").unlink()
    with pytest.raises(InputError, match="--label 1=benign or --label 1=malignant"):
        read_cohort(root)
    assert read_cohort(root, labels=dict(enumerate(CLASSES))).counts == {
        "benign": 1,
        "malignant": 1,
        "normal": 1,
    }


def test_an_image_that_nobody_annotated_is_not_normal(root):
    voc(root, {"a": TRUTH["a"], "b": TRUTH["b"]})
    with pytest.raises(InputError, match=r"c\.png is in no class folder and has no annotation"):
        read_cohort(root)


def test_annotations_from_elsewhere_and_notes_beside_images(root, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    coco(elsewhere, TRUTH)
    assert read_cohort(root, annotations=elsewhere / "annotations" / "instances.json")[1].label == "malignant"
    write(root / "images" / "a.txt", "Seen again in 6 months.")
    assert reasons(read_cohort(root, labelled=False)) == ["annotation not used"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "benign">]><annotation>&e;</annotation>', "entities"),
        ("a.xml", "<annotation><object>", "not valid XML"),
        ("a.xml", "<annotation><object><name>benign</name></object></annotation>", "'xmin' is missing"),
        (
            "a.xml",
            "<annotation><size><width>640</width><height>480</height></size></annotation>",
            "another size",
        ),
        ("all.json", "", "not valid JSON"),
        ("a.txt", "0 16 20 16 20", "line 1.*fractions"),
        ("a.txt", "0 .5 .5 .2 .2\n0 .5 .5 .2", "line 2.*neither a box"),
        ("a.json", '{"shapes": [', "not valid JSON"),
        ("a.json", '{"shapes": [{"label": "benign", "points": [[1, 1], [5, 5]]}]}', "three corners"),
        (
            "all.json",
            '{"images": [], "annotations": [{"image_id": 4, "category_id": 1}]}',
            "no image has the id 4",
        ),
    ],
)
def test_bad_annotations_are_named(root, name, text, cause):
    write(root / "images" / name, text)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_cohort(root, labelled=False)


def test_coco_files_named_for_parts_are_a_split(tmp_path):
    scans(tmp_path, "images/a.png", "images/b.png")
    for stem, part in (("a", "train2017"), ("b", "test")):
        coco(tmp_path, {stem: TRUTH[stem]})
        (tmp_path / "annotations/instances.json").rename(tmp_path / f"annotations/instances_{part}.json")
    assert [case.part for case in read_cohort(tmp_path)] == ["train", "test"]


@pytest.mark.parametrize(
    ("writer", "folder", "line"), [(voc, "ImageSets/Main", "{}\n"), (yolo, "", "./images/{}.png\r\n")]
)
def test_lists_of_parts_are_a_split(tmp_path, writer, folder, line):
    scans(tmp_path, *(f"images/{stem}.png" for stem in TRUTH))
    writer(tmp_path, TRUTH)
    write(tmp_path / folder / "train.txt", line.format("a") + line.format("c"))
    assert [case.part for case in read_cohort(tmp_path)] == [None] * 3
    write(tmp_path / folder / "val.txt", line.format("b"))
    assert [case.part for case in read_cohort(tmp_path)] == ["train", "val", "train"]
    write(tmp_path / folder / "test.txt", line.format("a"))
    with pytest.raises(InputError, match=r"a\.png is listed for both test and train"):
        read_cohort(tmp_path)
