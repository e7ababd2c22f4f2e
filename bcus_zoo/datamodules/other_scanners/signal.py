"""Other gains, grey maps, resolutions and speckle filters."""

import cv2
import numpy as np

from bcus_zoo.io.geometry import Pixels


def other_signal(rng: np.random.Generator, image: Pixels) -> Pixels:
    values, unit = image.astype(np.float32) / 255, max(image.shape) / 384
    if rng.random() < 0.5:
        smooth = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.6, 1.6) * unit)
        values = smooth + rng.uniform(0, 2) * (values - smooth)  # below 1 it smooths, and above it sharpens
    if rng.random() < 0.25:
        grain = rng.uniform(1, 2.5) * unit * np.array([1, 2])  # speckle is wider than it is tall
        noise = rng.standard_normal(np.ceil(image.shape / grain).astype(int), np.float32)
        values = values * (1 + rng.uniform(0.03, 0.14) * cv2.resize(noise, image.shape[::-1]))
    if rng.random() < 0.8:
        values = values.clip(0, 1) ** np.float32(np.exp(rng.uniform(-0.45, 0.35)))
        sliders = np.exp(rng.uniform(-0.25, 0.3) + rng.normal(0, 0.1, 4))  # the gain, and its trim by depth
        by_depth = np.interp(np.linspace(0, 3, len(values)), range(4), sliders)
        values = values * by_depth[:, None].astype(np.float32)
    return np.asarray((values.clip(0, 1) * 255).round(), np.uint8)
