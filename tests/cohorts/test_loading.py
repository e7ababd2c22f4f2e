from itertools import count, islice

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bcus_zoo.cohorts import loading
from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.loading import load_case, map_cases
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Rect
from tests.sample_files import block, region, save_dicom, speckle

CROP = Rect(10, 5, 50, 45)


def test_masks_and_boxes_follow_the_crop():
    loaded = load_case(Case(speckle(), "benign", masks=(block(), block(24, 10, 30, 20)), crop=CROP))
    assert_array_equal(loaded.pixels, speckle()[5:45, 10:50])
    assert_array_equal(loaded.mask, (block() | block(24, 10, 30, 20))[5:45, 10:50])
    assert loaded.boxes == (Box(0, 5, 14, 25, "benign"), Box(14, 5, 20, 15, "benign"))
    assert (loaded.area, loaded.size) == (CROP, (48, 64))


def test_annotated_boxes_are_clipped_and_keep_their_own_label():
    boxes = (Box(40, 0, 60, 20, "benign"), Box(20, 20, 30, 30), Box(0, 0, 9, 9))
    loaded = load_case(Case(speckle(), "malignant", boxes=boxes, crop=CROP))
    assert loaded.boxes == (Box(30, 0, 40, 15, "benign"), Box(10, 15, 20, 25, "malignant"))
    assert loaded.mask is None


def test_a_mask_that_nobody_drew_is_absent_but_a_normal_image_has_an_empty_one():
    undrawn, normal = (load_case(Case(speckle(), label, crop=CROP)) for label in ("benign", "normal"))
    assert (undrawn.mask, undrawn.boxes, normal.boxes) == (None, None, ())
    assert_array_equal(normal.mask, np.zeros((40, 40), bool))


def test_the_elastogram_has_its_own_area():
    case = Case(speckle(), crop=CROP, elastogram=speckle(1), elastogram_crop=Rect(0, 0, 8, 6))
    assert load_case(case).elastogram is None
    assert_array_equal(load_case(case, elastogram=True).elastogram, speckle(1)[:6, :8])


def test_the_header_region_reaches_the_search(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "find_scan_area", lambda pixels, hint: hint)
    assert (
        load_case(Case(save_dicom(tmp_path / "a", SequenceOfUltrasoundRegions=[region(10, 5, 49, 44)]))).area
        == CROP
    )


def test_a_crop_outside_the_picture_is_refused():
    with pytest.raises(InputError, match=r"64×48.*--crop"):
        load_case(Case(speckle(), crop=Rect(0, 0, 65, 48)))


def test_map_cases_keeps_order_and_does_not_run_ahead():
    numbers = count()
    assert list(islice(map_cases(lambda number: -number, numbers), 100)) == list(range(0, -100, -1))
    assert next(numbers) < 140
