"""Whether a picture may be given a diagnosis."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bcus_zoo.io.geometry import Pixels
from bcus_zoo.io.guard.texture import Values, describe, small_grey

BLANK, NOT_A_SCAN = PICTURE_FLAGS = ("blank", "not an ultrasound scan")
FITTED = Path(__file__).with_name("scan_texture.json")
NOISE_LEVELS = 3
LEAST_DRAWN = 0.01


def picture_flag(pixels: Pixels, is_b_mode: bool = True) -> str:
    """One of `PICTURE_FLAGS` for a scan area, or "" if it passes. An elastogram need only not be blank."""
    small = small_grey(pixels)
    if is_blank(small):
        return BLANK
    if not is_b_mode:
        return ""
    fitted = _fitted()
    return NOT_A_SCAN if strangeness(describe(pixels, small), fitted) > fitted["limit"] else ""


def is_blank(small: Pixels) -> bool:
    """Whether nearly all of it has one grey level."""
    counts = np.bincount(small.ravel(), minlength=256)
    plain = np.convolve(counts, np.ones(2 * NOISE_LEVELS + 1)).max()
    return bool(plain > (1 - LEAST_DRAWN) * small.size)


def strangeness(features: Values, fitted: Mapping[str, Any]) -> Any:
    """The log-odds of being no scan, from one hidden layer."""
    hidden = np.maximum((features - fitted["mean"]) / fitted["scale"] @ fitted["hidden"] + fitted["bias"], 0)
    return hidden @ fitted["output"] + fitted["offset"]


@cache
def _fitted() -> dict[str, Values]:
    return {name: np.array(values) for name, values in json.loads(FITTED.read_bytes()).items()}
