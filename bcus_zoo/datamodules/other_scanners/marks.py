"""Calipers and text, taken off and put on whatever the label, so that they say nothing about it."""

import string

import cv2
import numpy as np

from bcus_zoo.io.geometry import Pixels, Rect

_STROKE = np.ones((5, 5), np.uint8)
_ROUND_STROKE = np.ones((3, 3), np.uint8)
# How much brighter than its surroundings a drawn stroke is. Speckle seldom comes near it.
_STROKE_CONTRAST = 60


def erase_marks(image: Pixels) -> Pixels:
    """Thin bright strokes, covered with the tissue beside them."""
    background = cv2.medianBlur(cv2.morphologyEx(image, cv2.MORPH_OPEN, _STROKE), 5)
    contrast = cv2.subtract(image, background)
    strong = cv2.dilate((contrast > _STROKE_CONTRAST).astype(np.uint8), _STROKE)
    strokes = cv2.dilate(strong * (contrast > _STROKE_CONTRAST // 3), _ROUND_STROKE)
    # Tissue runs in level layers, so the best stand-in lies to the side.
    beside = np.roll(cv2.copyTo(background, strokes, image.copy()), 11, axis=1)
    return np.asarray(cv2.copyTo(np.maximum(beside, background), strokes, image.copy()))


def draw_marks(rng: np.random.Generator, image: Pixels, scan: Rect, mask: Pixels | None) -> Pixels:
    """Pairs of calipers across the lesion or anywhere else, and sometimes a label."""
    image, unit = image.copy(), max(image.shape) / 384
    shade = int(rng.integers(190, 256))
    style = cv2.MARKER_CROSS if rng.random() < 0.7 else cv2.MARKER_TILTED_CROSS
    for ends in _caliper_ends(rng, scan, mask):
        for x, y in ends.tolist():
            cv2.drawMarker(image, (x, y), shade, style, round(rng.uniform(7, 13) * unit), 1, cv2.LINE_AA)
        if rng.random() < 0.5:
            count = 2 + int(np.hypot(*(ends[1] - ends[0])) / (6 * unit))
            dots = np.linspace(ends[0], ends[1], count).astype(int)
            image[dots[:, 1], dots[:, 0]] = shade
    if rng.random() < 0.5:
        text = "".join(rng.choice(list(string.ascii_uppercase + "0123    "), rng.integers(2, 14)))
        x, y = rng.integers((scan.left, scan.height // 2), (scan.right, scan.bottom)).tolist()
        size = rng.uniform(0.35, 0.7) * unit
        cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA)
    return image


def _caliper_ends(rng: np.random.Generator, scan: Rect, mask: Pixels | None) -> list[np.ndarray]:
    centre = rng.uniform(0.2, 0.7, 2) * (scan.width, scan.height) + scan[:2]
    reach = rng.uniform(0.05, 0.2, 2) * (scan.width, scan.height)
    if mask is not None and mask.any() and rng.random() < 0.6:
        left, top, width, height = cv2.boundingRect(mask)
        centre, reach = np.array([left + width / 2, top + height / 2]), np.array([width, height]) / 2
    tilt = rng.normal(0, 0.25)
    pairs = []
    for angle in (tilt, tilt + np.pi / 2)[: rng.integers(1, 3)]:
        arm = reach * (np.cos(angle), np.sin(angle))
        ends = np.clip([centre - arm, centre + arm], scan[:2], (scan.right - 1, scan.bottom - 1))
        pairs.append(ends.astype(int))
    return pairs
