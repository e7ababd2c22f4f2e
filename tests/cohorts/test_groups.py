from pathlib import Path

import cv2
import numpy as np
import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.seen import SeenImages, image_hash
from bcus_zoo.cohorts.splits import split_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.io.images import as_grey, as_rgb, read_image
from benchmarks.screens import draw_screen, through_jpeg


def with_calipers(scan):
    scan = scan.copy()
    for point in [(60, 90), (170, 100), (110, 50), (120, 150)]:
        cv2.drawMarker(scan, point, 255, cv2.MARKER_CROSS, 13, 2)
    return cv2.putText(scan, "LT 2:00", (40, 250), 0, 0.6, 255, 2)


EDITS = {
    "same": np.copy,
    "in colour": as_rgb,
    "rescaled": lambda scan: cv2.resize(scan, None, fx=0.55, fy=0.55),
    "stretched": lambda scan: cv2.resize(scan, (400, 224)),
    "recompressed": lambda scan: through_jpeg(scan, 40),
    "brightened": lambda scan: np.uint8(255 * (scan / 255) ** 0.8),
    "mirrored": np.fliplr,
    "calipers": with_calipers,
    "recropped": lambda scan: scan[12:-10, 16:],
}


@pytest.fixture(scope="module")
def scans(public_data):
    """Real scans of different patients."""
    paths = sorted((public_data / "BUSBRA" / "Images").glob("*-l.png"))[5::33]
    return [as_grey(read_image(path)) for path in paths]


def groups_of(pictures, **fields):
    return with_groups(Cohort(Case(pixels, **fields) for pixels in pictures)).groups


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_joins_its_original_and_nothing_else(scans, edit):
    groups = groups_of([*scans[:12], *map(EDITS[edit], scans[:6])])
    assert groups[12:] == groups[:6]
    assert len(set(groups)) == 12


@pytest.mark.parametrize("edit", EDITS)
def test_a_model_knows_an_edited_copy_of_what_it_saw(scans, edit):
    seen = SeenImages([image_hash(scan) for scan in scans[:6]])
    known = seen.contains([image_hash(EDITS[edit](scan)) for scan in scans[:12]])
    assert known.tolist() == [True] * 6 + [False] * 6


@pytest.mark.parametrize("cut", [True, False])
def test_one_screen_frame_does_not_chain_patients(scans, cut):
    screens = [draw_screen(np.random.default_rng(0), [cv2.resize(s, (320, 300))])[0] for s in scans]
    crop = None if cut else (0, 0, *screens[0].shape[1::-1])
    groups = groups_of([*screens, through_jpeg(screens[0], 70)], crop=crop)
    assert len(set(groups)) == len(scans)
    assert groups[0] == groups[-1]
    hashes = [image_hash(screen) for screen in screens]
    assert not SeenImages(hashes[6:]).contains(hashes[:6]).any()


def test_the_published_copies_in_the_sample_of_busi(public_data):
    cohort = with_groups(read_cohort(public_data / "BUSI-sample"))
    rows = (public_data / "BUSI-duplicates" / "dataset_comment_list.csv").read_text("utf-8").splitlines()[1:]
    row_of = {name: row for row in rows for name in row.split(";")[1].strip("{}").split("&")}
    listed = [row_of[Path(case.name).stem] for case in cohort]
    assert (
        len(set(zip(listed, cohort.groups, strict=True))) == len(set(listed)) == len(set(cohort.groups)) == 23
    )


def test_one_scan_under_two_of_bus_bras_patient_ids(public_data):
    names = ["0044-l", "0065-l", "0056-l", "0091-l"]
    groups = groups_of([public_data / "BUSBRA" / "Images" / f"bus_{name}.png" for name in names])
    assert groups[0] == groups[1] != groups[2] == groups[3]


def test_the_phantoms_groups_are_its_patients():
    cohort = with_groups(make_phantom(24, normal=True))
    assert (
        len(set(cohort.groups))
        == len({(c.patient, g) for c, g in zip(cohort, cohort.groups, strict=True)})
        == 24
    )
    assert not any(case.patient in group for case, group in zip(cohort, cohort.groups, strict=True))
    assert with_groups(cohort) is cohort


def test_a_copy_joins_two_patients_and_exposes_a_supplied_split():
    a, b, c, d = (case.image for case in make_phantom(4, views=1).cases[:4])
    rows = [(a, "benign", "1", "train"), (b, "benign", "1", "train"), (c, "malignant", "3", "train")]
    rows += [(through_jpeg(b, 80), "benign", "2", "test"), (d, "benign", "2", "test")]
    cohort = with_groups(
        Cohort(Case(pixels, label, patient, part=part) for pixels, label, patient, part in rows)
    )
    assert [group == cohort.groups[0] for group in cohort.groups] == [True, True, False, True, True]
    with pytest.raises(InputError, match=r"array 3, array 4 in test; array 0, array 1 in train \(joined by"):
        split_cohort(cohort)


def test_group_ids_do_not_depend_on_the_order():
    pictures = [case.image for case in make_phantom(5)]
    pictures.append(through_jpeg(pictures[0], 70))
    assert groups_of(pictures) == groups_of(pictures[::-1])[::-1]


def test_blank_tiny_and_noisy_pictures_do_not_chain():
    rng = np.random.default_rng(0)
    pictures = [np.full((50, 60), level, np.uint8) for level in (0, 0, 0, 128, 255)]
    pictures += [rng.integers(0, 256, (side, side), np.uint8) for side in (1, 1, 8, 8, 32, 32, 32, 300, 300)]
    assert len(set(groups_of(pictures))) == len(pictures)
    assert groups_of([]) == ()


def test_the_frames_of_a_loop_stay_together(public_data):
    loop = public_data / "dicom" / "examples_ybr_color.dcm"
    assert len(set(with_groups(Cohort(Case(loop, frame=frame) for frame in (0, 14, 29))).groups)) == 1
