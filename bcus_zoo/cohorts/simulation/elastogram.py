"""A shear-wave elastogram: stiffness as a colour map, laid over the scan inside a box."""

import cv2
import numpy as np

from bcus_zoo.cohorts.simulation.noise import blurred, smooth_noise
from bcus_zoo.io.geometry import Mask, Pixels, Rect

OPACITY = 0.75


def place_colour_box(rng: np.random.Generator, mask: Mask) -> Rect:
    """A box round the lesion, from the skin to the chest wall. Its shape says nothing of the lesion's."""
    height, width = mask.shape
    x, _, across, _ = cv2.boundingRect(mask.astype(np.uint8))
    middle = x + across / 2 if across else rng.uniform(0.3, 0.7) * width
    left, right = middle + rng.uniform(0.33, 0.42, 2) * min(height, width) * (-1, 1)
    top, bottom = rng.uniform((0.03, 0.85), (0.09, 0.98)) * height
    return Rect(max(int(left), 2), int(top), min(int(right), width - 2), int(bottom))


def overlay_stiffness(
    rng: np.random.Generator, scan: Pixels, mask: Mask, stiffness: float, box: Rect, opacity: float = OPACITY
) -> Pixels:
    """`scan` in RGB, with `box` coloured from blue (soft) to red (stiff)."""
    shape = (box.height, box.width)
    scale = min(scan.shape) / 150
    # Shear waves resolve far less than the beam does: the map shows no margin, lobes or spicules.
    lesion = np.minimum(1.4 * blurred(mask[box.slices], 8 * scale, 8 * scale), 1)
    patches = smooth_noise(rng, shape, 12 * scale, 12 * scale)
    tissue = rng.uniform(0.08, 0.16) + 0.03 * smooth_noise(rng, shape, 14 * scale, 24 * scale)
    modulus = tissue + lesion * (0.05 + 0.7 * stiffness) * rng.lognormal(sigma=0.1) * (1 + 0.25 * patches)
    colours = cv2.applyColorMap((255 * modulus.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_JET)[..., ::-1]

    picture = np.repeat(scan[..., None], 3, axis=2)
    picture[box.slices] = opacity * colours + (1 - opacity) * picture[box.slices]
    return picture
