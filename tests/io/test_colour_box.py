import cv2
import numpy as np
import pytest

from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.simulation.elastogram import overlay_stiffness
from bcus_zoo.io.colour_box import find_colour_box
from bcus_zoo.io.geometry import Rect
from benchmarks.screens import through_jpeg

BOX = Rect(41, 23, 170, 148)
CASE = make_phantom(1, size=260)[0]
PLAIN = np.dstack([CASE.image] * 3)


def coloured(box=BOX, opacity=0.5):
    return overlay_stiffness(np.random.default_rng(0), CASE.image, CASE.masks[0], 0.9, box, opacity)


def error(found, true=BOX):
    return np.abs(np.subtract(found, true)).max()


@pytest.mark.parametrize("quality", [None, 90, 50])
@pytest.mark.parametrize("opacity", [0.25, 0.5, 1])
@pytest.mark.parametrize("box", [BOX, Rect(0, 0, 90, 60), Rect(0, 0, *CASE.image.shape[::-1])])
def test_within_two_pixels(quality, opacity, box):
    panel = coloured(box, opacity)
    assert error(find_colour_box(through_jpeg(panel, quality) if quality else panel), box) <= 2


def test_outline_colour_bar_caliper_and_holes_do_not_move_it():
    panel = coloured()
    for hole in (np.s_[110:148, 41:75], np.s_[23:148, 100:120]):
        panel[hole] = PLAIN[hole]
    cv2.rectangle(panel, (40, 22), (170, 148), (255, 255, 255))
    cv2.line(panel, (10, 190), (200, 60), (255, 255, 0), 2)
    panel[10:150, 185:200] = (255, 0, 0)
    assert error(find_colour_box(through_jpeg(panel, 80))) <= 2


def test_a_sepia_grey_map_is_not_colour():
    sepia = (PLAIN * (1, 0.8, 0.5)).astype(np.uint8)
    panel = sepia.copy()
    panel[BOX.slices] = coloured()[BOX.slices]
    assert error(find_colour_box(panel, sepia)) <= 2
    assert find_colour_box(sepia, sepia) is None


def test_nothing_is_guessed():
    doppler = cv2.circle(PLAIN.copy(), (100, 100), 45, (255, 0, 0), -1)
    ragged = coloured()
    below = np.arange(len(PLAIN))[:, None] > 70 + 0.4 * np.arange(PLAIN.shape[1])
    ragged[below] = PLAIN[below]
    for panel in (CASE.image, PLAIN, through_jpeg(PLAIN, 50), doppler, ragged):
        assert find_colour_box(panel) is None
