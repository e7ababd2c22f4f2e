import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import read_image
from bcus_zoo.io.scan_area import find_scan_area, is_dual_panel
from benchmarks.screens import as_sector, draw_screen, through_jpeg


@pytest.fixture(scope="module")
def scans():
    return [case.image[:250, :260] for case in make_phantom(8, views=1, size=330)]


def whole(pixels):
    return Rect(0, 0, pixels.shape[1], pixels.shape[0])


def error(found, true):
    return np.abs(np.subtract(found, true)).max()


def screen_of(*panels, seed=0, **layout):
    return draw_screen(np.random.default_rng(seed), panels, **layout)


def bordered(scan, level=0):
    return np.pad(scan, ((50, 70), (90, 60)), constant_values=level), Rect(90, 50, 350, 300)


@pytest.mark.parametrize(("quality", "tolerance"), [(None, 1), (85, 8)])
def test_the_scan_is_found_among_text_and_bars(scans, quality, tolerance):
    for seed, scan in enumerate(scans):
        screen, (true,) = screen_of(scan, seed=seed)
        assert error(find_scan_area(through_jpeg(screen, quality) if quality else screen), true) <= tolerance


def test_a_sector_is_found(scans):
    for seed, scan in enumerate(scans[:4]):
        screen, (true,) = screen_of(as_sector(scan), seed=seed)
        assert error(find_scan_area(screen), true) <= 10


@pytest.mark.parametrize("level", [0, 40, 255])
def test_plain_borders_go(scans, level):
    picture, true = bordered(scans[0], level)
    assert find_scan_area(picture) == true


def test_borders_at_the_sides_alone_go(scans):
    assert find_scan_area(np.pad(scans[0], ((0, 0), (80, 80)))) == (80, 0, 340, 250)


def test_a_noisy_video_frame(scans):
    picture, true = bordered(scans[0], 16)
    noisy = (picture + np.random.default_rng(0).normal(0, 1.2, picture.shape)).round().clip(0, 255)
    assert error(find_scan_area(noisy.astype(np.uint8)), true) <= 3


def test_a_screen_inside_a_window(scans):
    picture, _ = bordered(scans[0])
    assert find_scan_area(np.pad(picture, 30, constant_values=200)) == (120, 80, 380, 330)


def test_a_rescaled_screenshot(scans):
    screen, (true,) = screen_of(scans[0])
    larger = cv2.resize(screen, None, fx=1.5, fy=1.5, interpolation=cv2.INTER_LINEAR)
    assert error(find_scan_area(larger), 1.5 * np.array(true)) <= 3


def test_thumbnails_are_not_the_scan(scans):
    picture = np.zeros((420, 480), np.uint8)
    picture[50:300, 110:370] = scans[0]
    for n in range(3):
        picture[50 + 70 * n : 110 + 70 * n, 10:72] = picture[340:400, 110 + 80 * n : 172 + 80 * n] = scans[1][
            :60, :62
        ]
    assert find_scan_area(picture) == (110, 50, 370, 300)


def test_cropped_scans_keep_their_shadows_and_black_depths(scans):
    fade = np.clip(np.linspace(2, -1.5, 260), 0, 1)
    for scan in scans:
        for dimmed in (scan, scan * fade[:250, None], scan * fade, scan * fade * fade[:250, None]):
            assert find_scan_area(dimmed.astype(np.uint8)) == whole(scan)
        assert find_scan_area(as_sector(scan)) == whole(as_sector(scan))


@pytest.mark.parametrize("dark", [np.s_[90:170], np.s_[:, 150:200]], ids=["implant", "nipple shadow"])
def test_tissue_beyond_a_black_band_is_kept(scans, dark):
    scan = scans[0].copy()
    scan[dark] = 0
    picture, true = bordered(scan)
    assert find_scan_area(picture) == true


def test_an_anechoic_depth_one_level_above_the_background_is_kept(scans):
    scan = scans[0].copy()
    scan[100:] = 1
    picture, true = bordered(scan)
    assert error(find_scan_area(picture), true) <= 2


@pytest.mark.parametrize(
    "hint",
    [
        (60, 30, 400, 360),
        (90, 50, 700, 600),
        (90, 50, 220, 300),
        (0, 0, 40, 40),
        (350, 300, 90, 50),
        (0, 0, 0, 0),
    ],
    ids=["loose", "outside", "half", "elsewhere", "inverted", "empty"],
)
def test_a_header_does_not_part_a_dicom_from_its_screenshot(scans, hint):
    picture, true = bordered(scans[0])
    assert find_scan_area(picture, Rect(*hint)) == true


def test_a_sound_header_trims_and_stands_in(scans):
    picture, true = bordered(scans[0])
    assert find_scan_area(picture, Rect(92, 50, 350, 298)) == (92, 50, 350, 298)
    assert find_scan_area(np.zeros_like(picture), true) == true


def test_a_stale_header_does_not_cut_a_cropped_scan(scans):
    assert find_scan_area(scans[0], Rect(30, 20, 200, 200)) == whole(scans[0])


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 10**6))
def test_any_picture_gives_a_rectangle_inside_it(height, width, seed):
    rng = np.random.default_rng(seed)
    picture = np.full((height, width), rng.choice([0, 30, 255]), np.uint8)
    for _ in range(rng.integers(4)):
        patch = picture[
            slice(*sorted(rng.integers(height + 1, size=2))), slice(*sorted(rng.integers(width + 1, size=2)))
        ]
        patch[:] = rng.integers(256, size=patch.shape)
    left, top, right, bottom = find_scan_area(picture)
    assert 0 <= left < right <= width
    assert 0 <= top < bottom <= height
    assert is_dual_panel(picture) in (True, False)


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize("gap", [0, 12])
def test_two_panels_are_recognised_and_both_kept(scans, stacked, gap):
    screen, (first, second) = screen_of(scans[1], scans[2], stacked=stacked, gap=gap)
    assert error(find_scan_area(screen), (*first[:2], *second[2:])) <= 1
    assert is_dual_panel(screen)
    assert is_dual_panel(through_jpeg(screen, 85))


def test_one_panel_is_not_two(scans):
    assert not any(is_dual_panel(scan) or is_dual_panel(screen_of(scan)[0]) for scan in scans)


@pytest.mark.parametrize(
    ("name", "true", "tolerance", "dual"),
    [
        ("US1_UNCR.dcm", (14, 108, 623, 337), 3, True),  # read off the picture
        ("OBXXXX1A.dcm", (120, 60, 800, 518), 15, False),  # its header's region
        ("gdcm-US-ALOKA-16.dcm", (32, 24, 640, 416), 8, True),  # its header's two regions together
    ],
)
def test_real_screens_and_their_jpeg_screenshots(public_data, name, true, tolerance, dual):
    pixels = read_image(public_data / "dicom" / name)
    assert error(find_scan_area(pixels), true) <= tolerance
    assert error(find_scan_area(through_jpeg(pixels, 85)), true) <= tolerance
    assert is_dual_panel(pixels) == dual


def test_public_scans_with_dark_depths_and_text_are_left_alone(public_data):
    hard = ["0193-l", "0207-l", "0232-r", "0541-r", "0759-s", "0886-s", "0913-r", "0927-l"]
    files = [public_data / "BUSBRA" / "Images" / f"bus_{name}.png" for name in hard]
    for file in [*files, *(public_data / "BUSI-sample").rglob("*).png")]:
        pixels = read_image(file)
        assert find_scan_area(pixels) == whole(pixels), file.name
