"""The paper's nine features: four of shape, four of texture, and the attenuation behind the lesion."""

import math

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops

from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.models.slic_svm.outline import Outline

GREY_LEVELS = 32
DIRECTIONS = np.arange(4) * np.pi / 4


def paper_features(grey: Pixels, region: Mask) -> dict[str, float]:
    """All nine, in the picture's own pixels."""
    outline = Outline.of(region)
    once_a_pixel = outline.resampled(max(8, round(outline.perimeter)))
    return geometry(once_a_pixel) | texture(grey, region) | attenuation(grey, region)


def geometry(outline: Outline) -> dict[str, float]:
    """Equations 4 to 7."""
    width, height = np.ptp(outline.xy, axis=0)
    radii = np.abs(outline.points - outline.centre)
    return {
        "aspect_ratio": float(height / width),
        "roundness": 4 * math.pi * outline.area / outline.perimeter**2,
        # As printed, this is roundness over 16π².
        "compactness": outline.area / (4 * math.pi * outline.perimeter**2),
        "roughness": float(np.abs(radii - np.roll(radii, 1)).mean() / radii.max()),
    }


def texture(grey: Pixels, region: Mask) -> dict[str, float]:
    """Equations 8 to 11, over pairs of neighbours that both lie in the region, in four directions."""
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    window = np.s_[top : top + height, left : left + width]
    # graycomatrix takes no mask, so level 0 stands for "outside" and is dropped.
    levels = (grey[window] // (256 // GREY_LEVELS) + 1) * region[window]
    counts = graycomatrix(levels, [1], DIRECTIONS, GREY_LEVELS + 1, symmetric=True)[1:, 1:]
    pooled = counts.sum(axis=3, keepdims=True)
    names = {
        "contrast": "contrast",
        "energy": "ASM",
        "homogeneity": "homogeneity",
        "correlation": "correlation",
    }
    return {name: float(graycoprops(pooled, measure)[0, 0]) for name, measure in names.items()}


def attenuation(grey: Pixels, region: Mask) -> dict[str, float]:
    """Equation 12: the lesion's mean over that of the rectangle behind it, which is as large as its box."""
    left, top, width, height = cv2.boundingRect(region.astype(np.uint8))
    behind = grey[top + height : top + 2 * height, left : left + width]
    if not behind.size:
        return {"attenuation": 1.0}
    # A shadow can be wholly black; below one grey level the ratio would mean nothing.
    return {"attenuation": float(max(grey[region].mean(), 1) / max(behind.mean(), 1))}
