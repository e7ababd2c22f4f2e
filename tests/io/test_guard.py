import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from skimage import data

from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.guard.flags import BLANK, NOT_A_SCAN, picture_flag
from bcus_zoo.io.images import as_grey
from benchmarks.screens import as_sector, draw_screen, through_jpeg

RANDOM = np.random.default_rng(5)
BLACK = np.zeros((300, 400), np.uint8)
OTHERS = {
    "noise": RANDOM.integers(0, 256, (300, 400), dtype=np.uint8),
    "colour noise": RANDOM.integers(0, 256, (64, 64, 3), dtype=np.uint8),
    "gradient": BLACK + np.linspace(0, 255, 300).astype(np.uint8)[:, None],
    "mask": cv2.ellipse(BLACK.copy(), ((200, 120), (150, 90), 10), 255, -1),
    "text": cv2.putText(BLACK.copy(), "NO PROBE CONNECTED", (10, 150), 0, 1.1, 255, 2),
    "empty screen": draw_screen(RANDOM, [BLACK])[0],
    "colour photograph": data.astronaut(),
    "grey photograph": data.camera(),
    "page": data.page(),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_pictures_are_flagged(name):
    assert picture_flag(OTHERS[name]) == NOT_A_SCAN


@pytest.mark.parametrize("level", [0, 120, 255])
def test_plain_frames_are_blank_despite_noise_and_a_speck(level):
    frame = np.clip(RANDOM.normal(level, 2, BLACK.shape), 0, 255).astype(np.uint8)
    frame[:8, :30] = 255 - level
    assert picture_flag(frame) == picture_flag(frame, is_b_mode=False) == BLANK


@pytest.mark.parametrize("size", [48, 110, 420])
def test_the_phantom_passes(size):
    assert {picture_flag(case.image) for case in make_phantom(4, seed=77, normal=True, size=size)} == {""}


def test_scans_of_a_scanner_that_was_not_fitted_pass_however_they_are_shown(public_data):
    cases = [case for case in read_cohort(public_data / "BUSBRA") if "Toshiba" in case.columns["Device"]]
    for case in cases[::14]:
        scan = as_grey(load_case(case).pixels)
        shown = [
            scan // 3,
            cv2.GaussianBlur(scan, (0, 0), 2),
            through_jpeg(scan, 30),
            cv2.resize(scan, None, fx=4, fy=4),
            cv2.resize(scan, (96, 96), interpolation=cv2.INTER_AREA),
            (scan[..., None] * np.array([1, 0.8, 0.55])).astype(np.uint8),
            as_sector(scan),
        ]
        assert [picture_flag(picture) for picture in (scan, *shown)] == [""] * 8, case.name


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_shape_gets_a_verdict_and_grey_in_colour_the_same(pixels):
    assert picture_flag(np.dstack([pixels] * 3)) == picture_flag(pixels)
