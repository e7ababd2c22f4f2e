"""Find the join between two panels."""

import numpy as np

from bcus_zoo.io.geometry import Pixels

MIDDLE = 0.06


def has_seam(grey: Pixels) -> bool:
    """Whether a gap, or a break in the speckle, runs across the middle of `grey` from side to side."""
    height = len(grey)
    reach = int(MIDDLE * height) + 4
    if height < 4 * reach or grey.shape[1] < 32:
        return False
    band = grey[height // 2 - reach : height // 2 + reach].astype(np.int16)
    return _has_break(band) or _has_gap(band, grey)


def _has_break(band: np.ndarray) -> bool:
    change = np.abs(np.diff(band, axis=0))
    here, nearby = change[2:-2], np.maximum(change[:-4], change[4:])
    votes = (here > nearby + 1).astype(np.int8) - (nearby > here + 1)
    # Interlaced video breaks at every other line; a seam stands alone.
    strength = np.minimum(here, 64).mean(axis=1)
    is_seam = (votes.mean(axis=1) > 0.3) & (strength > 1.6 * (np.percentile(strength, 75) + 0.5))
    # Tissue runs on unbroken past the end of a colour box or a line of text.
    for part in np.array_split(np.arange(band.shape[1]), 4):
        is_seam &= (votes[:, part].mean(axis=1) > -0.1) | (nearby[:, part].mean(axis=1) < 2)
    return bool(is_seam.any())


def _has_gap(band: np.ndarray, grey: Pixels) -> bool:
    """A blank line between halves of like brightness. Beyond a wide shadow or an implant they differ."""
    if not np.any(np.ptp(band, axis=1) <= 2):
        return False
    quarter = len(grey) // 4
    first, second = float(grey[quarter].std()), float(grey[-quarter].std())
    return min(first, second) > max(0.5 * max(first, second), 8)
