"""A simulated lesion, and the cut that one view takes through it."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from bcus_zoo.io.geometry import Mask

# The classes' hidden scores are unit normals this far apart, which caps the AUC that any model can reach.
LOOK_SEPARATION = 2.3
STIFFNESS_SEPARATION = 2.0


@dataclass(frozen=True)
class Lesion:
    """What the views of a lesion share.

    Attributes:
        suspicion: How malignant it looks in B-mode, from 0 to 1.
        stiffness: From 0 to 1. Within a class it is independent of `suspicion`, so it adds to B-mode.
        radius: That of a disc of the same area, as a share of the image's shorter side.
    """

    suspicion: float
    stiffness: float
    radius: float

    @property
    def birads(self) -> int:
        """The category given by a simulated reader who sees B-mode alone."""
        return 2 + int(np.searchsorted([0.1, 0.3, 0.85], self.suspicion))


def draw_lesion(rng: np.random.Generator, malignant: bool) -> Lesion:
    side = 0.5 if malignant else -0.5
    return Lesion(
        suspicion=float(expit(1.3 * rng.normal(side * LOOK_SEPARATION))),
        stiffness=float(expit(1.3 * rng.normal(side * STIFFNESS_SEPARATION))),
        radius=rng.uniform(0.11, 0.19),
    )


def cut_lesion(rng: np.random.Generator, shape: tuple[int, int], radius: float, suspicion: float) -> Mask:
    """One view's outline: a smooth wide oval at suspicion 0; tall, lobed and spiculated at 1."""
    height, width = shape
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    orders = np.arange(2, 12)[:, None]
    waves = rng.normal(size=orders.shape) * np.cos(orders * angles + rng.uniform(0, 2 * np.pi, orders.shape))
    lobes = (waves / orders**0.6).sum(axis=0)
    spikes = np.exp(120 * (np.cos(angles - rng.uniform(0, 2 * np.pi, (7, 1))) - 1)).max(axis=0)
    reach = 1 + (0.015 + 0.11 * suspicion) * lobes / lobes.std() + 0.3 * suspicion**2 * (spikes - 0.2)

    wideness = np.sqrt((1.95 - 1.25 * suspicion) * rng.lognormal(sigma=0.08))
    points = reach * (wideness * np.cos(angles) + 1j * np.sin(angles) / wideness)
    points *= radius * min(shape) * rng.uniform(0.85, 1.1) * np.exp(1j * rng.normal(scale=0.15))

    # It lies whole in the image, under the skin, and leaves room for what it casts behind it.
    x = np.clip(
        width * rng.uniform(0.25, 0.75), 0.06 * width - points.real.min(), 0.94 * width - points.real.max()
    )
    y = max(height * rng.uniform(0.28, 0.52), 0.1 * height - points.imag.min())
    corners = np.stack([points.real + x, points.imag + y], axis=1).round().astype(np.int32)
    return np.asarray(cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (1,)), bool)
