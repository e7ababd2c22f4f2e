"""A found region's outline, and its overlap with a drawn one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Mask, Rect


def outlines_of(region: Mask, area: Rect) -> list[NDArray[np.float64]]:
    """The edges of a region that covers `area`, as (x, y) corners in the whole picture."""
    pieces, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [piece[:, 0] + np.array([area.left + 0.5, area.top + 0.5]) for piece in pieces]


def dice_of(region: Mask, drawn: Mask | None) -> float:
    """NaN where no lesion is drawn: finding nothing in a normal image must not raise a mean Dice."""
    if drawn is None or not drawn.any():
        return float("nan")
    return float(2 * np.count_nonzero(region & drawn) / (np.count_nonzero(region) + np.count_nonzero(drawn)))
