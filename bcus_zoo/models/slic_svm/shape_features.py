"""Features of the outline alone."""

import math

import numpy as np

from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.models.slic_svm.outline import Outline

# Harmonics of the outline's departure from its ellipse: so many bumps in one turn.
BANDS = {"lobulation": slice(3, 9), "microlobulation": slice(9, 17), "spiculation": slice(17, 33)}


def shape_features(grey: Pixels, region: Mask) -> dict[str, float]:
    """The usual measures of a region, for the EfficientDet paper's comparator. Sizes are in pixels."""
    outline = Outline.of(region)
    long, short, angle = outline.ellipse
    width, height = np.ptp(outline.xy, axis=0)
    return {
        "area": outline.area,
        "perimeter": outline.perimeter,
        "major_axis": 2 * long,
        "minor_axis": 2 * short,
        "equivalent_diameter": 2 * math.sqrt(outline.area / math.pi),
        "eccentricity": math.sqrt(1 - (short / long) ** 2),
        # Without a sign: which way the probe was held is no property of the lesion.
        "orientation": abs(math.degrees(angle)),
        "solidity": outline.area / outline.hull.area,
        "extent": outline.area / float(width * height),
    }


def irregularity(outline: Outline) -> dict[str, float]:
    """How far an evenly sampled outline is from a level ellipse, whatever its size.

    Most lesions are nearly smooth and a few are far from it, so the departures are given as logarithms.
    """
    long, short, angle = outline.ellipse
    hull = outline.hull
    level = (outline.points - outline.centre) * np.exp(-1j * angle)
    radii = np.hypot(level.real / long, level.imag / short)
    power = np.abs(np.fft.rfft(radii) / len(radii)) ** 2
    return {
        "solidity": outline.area / hull.area,
        "log_elongation": math.log(long / short),
        "tilt": abs(math.sin(angle)),
        "log_hull_gap": math.log(1.003 - outline.area / hull.area),
        "log_detour": math.log(1.001 - hull.perimeter / outline.perimeter),
        "log_fine_winding": math.log(_winding(outline.smoothed(1)) - 0.98),
        "log_coarse_winding": math.log(_winding(outline.smoothed(3)) - 0.98),
    } | {f"log_{name}": math.log(power[band].sum() + 1e-8) for name, band in BANDS.items()}


def _winding(outline: Outline) -> float:
    """All turning, left or right, in whole turns: 1 for any convex shape."""
    normals = outline.normals
    return max(1.0, float(np.abs(np.angle(normals / np.roll(normals, 1))).sum()) / (2 * math.pi))
