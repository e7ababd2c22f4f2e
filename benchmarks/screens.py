"""A scanner's screen drawn round given scans, for the benchmarks and tests of the code that finds them."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from bcus_zoo.io.geometry import Pixels, Rect

_WORDS = ("GENERAL HOSPITAL", "L12-5 38Hz", "MI 0.7 TIS 0.1", "Gn 54", "DR 66", "LEFT BREAST 2:00", "Map F/1")
_BACKGROUNDS = ((0, 0, 0), (0, 0, 0), (0, 0, 0), (16, 16, 16), (30, 32, 38))
_BANNERS = ((38, 62, 96), (60, 60, 60), (128, 128, 128), (20, 24, 44))


def draw_screen(
    rng: np.random.Generator, panels: Sequence[Pixels], *, stacked: bool = False, gap: int = 0
) -> tuple[Pixels, list[Rect]]:
    """A screen with banners, text, a grey bar and a ruler, and where each of the equal-sized panels lies."""
    height, width = panels[0].shape[:2]
    left, right = rng.integers(90, 220, 2).tolist()
    top, bottom = rng.integers(60, 130, 2).tolist()
    down, across = (height + gap, 0) if stacked else (0, width + gap)
    corners = [(left + n * across, top + n * down) for n in range(len(panels))]
    rects = [Rect(x, y, x + width, y + height) for x, y in corners]
    scan = Rect(left, top, rects[-1].right, rects[-1].bottom)

    screen = np.empty((scan.bottom + bottom, scan.right + right, 3), np.uint8)
    screen[:] = _BACKGROUNDS[rng.integers(len(_BACKGROUNDS))]
    _draw_furniture(rng, screen, scan)
    for panel, rect in zip(panels, rects, strict=True):
        screen[rect.slices] = np.atleast_3d(panel)
    return screen, rects


def as_sector(scan: Pixels) -> Pixels:
    """A grey scan bent into the fan of a curved probe, in the smallest black rectangle that holds it."""
    height, width = scan.shape
    near, far, half_angle = 0.35 * height, 1.35 * height, 0.55
    reach = far * np.sin(half_angle)
    y, x = np.mgrid[near * np.cos(half_angle) : far, -reach:reach].astype(np.float32)
    columns = (np.arctan2(x, y) / half_angle + 1) / 2 * (width - 1)
    return np.asarray(cv2.remap(scan, columns, np.hypot(x, y) - near, cv2.INTER_LINEAR), np.uint8)


def through_jpeg(pixels: Pixels, quality: int) -> Pixels:
    """`pixels` after saving as JPEG, which also halves the resolution of colour."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def _draw_furniture(rng: np.random.Generator, screen: Pixels, scan: Rect) -> None:
    banner = _BANNERS[rng.integers(len(_BANNERS))]
    if rng.random() < 0.7:
        screen[: scan.top - rng.integers(0, 25)] = banner
    if rng.random() < 0.5:
        screen[-28:] = banner
    if rng.random() < 0.3:
        screen[:, : scan.left - 30] = banner

    def write(x: int, y: int, letters: int = 20) -> None:
        text = _WORDS[rng.integers(len(_WORDS))][:letters]
        cv2.putText(screen, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (235, 235, 235), 1, cv2.LINE_AA)

    for x in range(8, screen.shape[1] - 100, 190):
        for y in (14, 30, len(screen) - 9):
            write(x, y)
    for y in range(scan.top + 14, scan.top + 150, 17):
        write(4, y, (scan.left - 30) // 10)
    write(scan.left + 20, scan.bottom + 22)

    for y in range(scan.top, scan.bottom, 30):
        screen[y : y + 2, scan.right + 4 : scan.right + 11] = 220
    x, rows = scan.right + int(rng.integers(16, 50)), min(scan.height, 160)
    screen[scan.top : scan.top + rows, x : x + 20] = np.linspace(255, 0, rows)[:, None, None]
