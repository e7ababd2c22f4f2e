"""Tell a screen's plain fills (borders, banners, side panels) from what is drawn on them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Mask, Pixels

RIM = 3
RUN = 7
LOUDEST_NOISE = 3
# JPEG disturbs a fill by up to this many levels next to a letter.
RINGING = 16
LETTER_CONTRAST = 96


class Background(NamedTuple):
    """Where a picture shows a plain fill, and by how many grey levels noise moves a fill."""

    mask: Mask
    noise: int


def find_background(grey: Pixels) -> Background | None:
    """The fills that reach the picture's top or sides, or `None` if there are none.

    A level counts only if it is seen on that rim: an anechoic depth is just as flat, but belongs to the scan.
    """
    rim = np.concatenate([grey[:RIM].ravel(), grey[:, :RIM].T.ravel(), grey[:, -RIM:].T.ravel()])
    step = int(np.median(np.abs(np.diff(rim.astype(np.int16)))))
    if step > LOUDEST_NOISE:
        return None
    noise = 3 * step  # frames grabbed from a video signal have no exactly flat pixel

    runs = rim[_spread(rim[None], (1, RUN))[0] <= noise]
    is_fill = np.bincount(runs, minlength=256) >= RUN
    # Dim tissue is as smooth as a noisy fill, but never all the way round.
    if np.count_nonzero(is_fill[runs]) < (0.5 if noise else 0.15) * len(rim):
        return None

    # Tissue has pixels of a fill's level too, but no flat run of that level close by.
    is_flat = np.minimum(_spread(grey, (1, RUN)), _spread(grey, (RUN, 1))) <= noise
    is_flat &= cv2.LUT(grey, is_fill.astype(np.uint8)) > 0
    window = np.ones((RUN, 2 * RUN + 1), np.uint8)
    lightest = cv2.dilate(grey * is_flat, window)
    darkest = cv2.erode(np.where(is_flat, grey, 255), window)
    distance = np.minimum(cv2.absdiff(grey, lightest), cv2.absdiff(grey, darkest))
    is_ringing = (distance <= RINGING) & (_spread(grey, (3, 3)) >= LETTER_CONTRAST)
    return Background((darkest <= lightest) & ((distance <= noise) | is_ringing), noise)


def _spread(grey: Pixels, window: tuple[int, int]) -> NDArray[np.uint8]:
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones(window, np.uint8)), np.uint8)
