"""From any bit depth to eight bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Pixels

_USUAL_DEPTHS = (8, 10, 12, 14, 16, 32, 64)


def to_eight_bits(values: NDArray[Any], bits: int | None = None) -> Pixels:
    """Keep the top eight of `bits` bits. Floats that stay within 0–1 are fractions of white.

    A 16-bit file does not say how many bits it uses, so by default this takes the smallest usual depth that
    holds the brightest pixel. Unlike stretching to that pixel, it gives an 8-bit original back exactly.
    """
    if values.dtype == np.uint8 and bits in (None, 8):
        return values
    if values.dtype.kind in "fb":
        values = np.rint(values * 255.0 if values.max() <= 1 else values)
    whole = values.astype(np.int64)
    whole -= min(whole.min(), 0)
    bits = bits or _depth_in_use(whole)
    scaled = whole >> (bits - 8) if bits >= 8 else whole * 255 // (2**bits - 1)
    return scaled.clip(0, 255).astype(np.uint8)


def _depth_in_use(values: NDArray[np.int64]) -> int:
    brightest = int(values.max())
    bits = next(depth for depth in _USUAL_DEPTHS if brightest < 2**depth)
    # A dark picture that was widened from eight bits shows its depth in the steps between its values.
    step = int(np.gcd.reduce(values[::4], axis=None)) if 8 < bits < 16 else 1
    return max(bits, {16: 12, 256: 16, 257: 16}.get(step, 0))
