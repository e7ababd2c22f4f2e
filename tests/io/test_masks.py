import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Polygon
from bcus_zoo.io.masks import RunLengths, mask_boxes, read_mask
from tests.sample_files import block, save, speckle

FIRST, SECOND = block(), block(40, 5, 50, 15)
BOTH = FIRST | SECOND


def painted(ground, first, second=None, dtype=np.uint8):
    return np.array([ground, first, first if second is None else second], dtype)[FIRST + 2 * SECOND]


def with_palette(colours):
    picture = Image.fromarray(painted(0, 1, 2)).convert("P")
    picture.putpalette(colours)
    return picture


FORMS = {
    "one bit": BOTH,
    "0 and 1": painted(0, 1),
    "0 and 255": painted(0, 255),
    "a value each": painted(0, 1, 255),
    "16 bits": painted(0, 1, 40_000, np.uint16),
    "palette": with_palette([0, 0, 0, 128, 0, 0, 0, 128, 0]),
    "green and red": painted((0, 0, 0), (0, 255, 0), (255, 0, 0)),
    "opaque alpha": painted((0, 0, 0, 255), (255, 255, 255, 255)),
    "black on transparent white": painted((255, 255, 255, 0), (0, 0, 0, 255)),
    "translucent red": painted((0, 0, 0, 0), (255, 0, 0, 100)),
    "a transparent margin": np.dstack([painted(0, 255), block(2, 2, 62, 46) * np.uint8(255)]),
    "black on white": painted(255, 0),
    "a saved plot": painted((68, 1, 84), (253, 231, 36)),
    "soft edges": cv2.GaussianBlur(painted(0, 255), (3, 3), 0.5),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_mask(tmp_path, form):
    assert_array_equal(read_mask(save(tmp_path / "m.png", form), BOTH.shape), BOTH, strict=True)


def test_jpeg_ringing_is_not_lesion_even_when_saved_again_as_png(tmp_path):
    path = save(tmp_path / "m.jpg", painted(0, 255), quality=60)
    with Image.open(path) as picture:
        assert (np.asarray(picture) > 0).sum() > 1.2 * BOTH.sum()
        again = save(tmp_path / "m.png", picture)
    assert_array_equal(read_mask(path, BOTH.shape), BOTH)
    assert_array_equal(read_mask(again, BOTH.shape), BOTH)


@pytest.mark.parametrize("colour", [(0, 0, 0), (0, 0, 0, 255), (0, 0, 0, 0), (255, 255, 255, 0)])
def test_empty_masks(tmp_path, colour):
    assert not read_mask(save(tmp_path / "m.png", painted(colour, colour)), BOTH.shape).any()


@pytest.mark.parametrize("array", [BOTH, painted(0, 1, 2, int), painted(0.1, 0.9, dtype=float), BOTH * 1.0])
def test_arrays(array):
    assert_array_equal(read_mask(array, BOTH.shape), BOTH)


def test_a_faint_probability_is_not_a_lesion():
    assert not read_mask(painted(0.0, 0.2, dtype=float), BOTH.shape).any()


def test_a_scan_or_a_mask_of_another_size_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"scan\.png is a picture"):
        read_mask(save(tmp_path / "scan.png"), BOTH.shape)
    with pytest.raises(InputError, match=r"m\.png is 64×48 pixels, but its image is 128×96"):
        read_mask(save(tmp_path / "m.png", BOTH), (96, 128))


@given(st.integers(0, 30), st.integers(0, 20), st.integers(1, 30), st.integers(1, 25))
def test_a_rectangle_is_filled_exactly_and_gives_its_box_back(left, top, width, height):
    right, bottom = left + width, top + height
    mask = read_mask(Polygon(((left, top), (right, top), (right, bottom), (left, bottom))), BOTH.shape)
    assert_array_equal(mask, block(left, top, right, bottom))
    assert mask_boxes(mask) == [Box(left, top, right, bottom)]


def test_run_lengths_go_down_the_columns():
    assert read_mask(RunLengths((2, 3), (1, 2, 3)), (2, 3)).tolist() == [[0, 1, 0], [1, 0, 0]]
    with pytest.raises(InputError, match="run-length"):
        read_mask(RunLengths((2, 3), (1, 20)), (2, 3))


def test_a_box_for_each_lesion_but_none_for_a_speck():
    assert mask_boxes(BOTH | block(60, 40, 61, 41)) == [Box(8, 10, 24, 30), Box(40, 5, 50, 15)]
    assert mask_boxes(np.zeros((4, 4), bool)) == []


def test_a_scan_on_a_black_screen_is_no_mask_but_a_blurred_lesion_is(tmp_path):
    screen = np.pad(speckle(), 40)
    with pytest.raises(InputError, match="not a mask"):
        read_mask(save(tmp_path / "screen.png", screen), screen.shape)
    soft = cv2.GaussianBlur(FIRST.astype(np.uint8) * 255, (0, 0), 2)
    assert (read_mask(save(tmp_path / "soft.png", soft), soft.shape) != FIRST).sum() < 0.05 * FIRST.sum()
