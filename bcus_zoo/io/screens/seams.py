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
    # Counted column by column, so that the edge of a lesion or of a Doppler box is not enough.
    lead = (here > nearby + 1).mean(axis=1) - (nearby > here + 1).mean(axis=1)
    # Interlaced video breaks at every other line; a seam stands alone.
    strength = np.minimum(here, 64).mean(axis=1)
    return bool(np.any((lead > 0.3) & (strength > 1.6 * (np.percentile(strength, 75) + 0.5))))


def _has_gap(band: np.ndarray, grey: Pixels) -> bool:
    """A blank line between halves of like brightness. Beyond a wide shadow or an implant they differ."""
    if not np.any(np.ptp(band, axis=1) <= 2):
        return False
    quarter = len(grey) // 4
    first, second = float(grey[quarter].std()), float(grey[-quarter].std())
    return min(first, second) > max(0.5 * max(first, second), 8)
