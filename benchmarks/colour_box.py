"""How closely the colour box is found on generated two-panel screenshots.

Run: python benchmarks/colour_box.py
"""

import cv2
import numpy as np
from screens import draw_screen, through_jpeg

from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.simulation.elastogram import overlay_stiffness
from bcus_zoo.cohorts.simulation.noise import smooth_noise
from bcus_zoo.io.colour_box import find_colour_box
from bcus_zoo.io.geometry import Rect

QUALITIES = (None, 90, 75, 50)


def screenshot(rng, case):
    """A screen whose map has a random opacity and holes, beside a colour bar and under a caliper."""
    size = case.image.shape[::-1]
    box = Rect(*(rng.uniform((0, 0, 0.65, 0.6), (0.35, 0.3, 1, 1)) * (*size, *size)).astype(int).tolist())
    panel = overlay_stiffness(rng, case.image, case.masks[0], rng.random(), box, rng.uniform(0.3, 0.8))
    holes = smooth_noise(rng, case.image.shape, 16, 16) > 1.3
    panel[holes] = case.image[holes, None]
    if box.left > 40:
        panel[20:120, 8:22] = cv2.applyColorMap(
            np.linspace([0], [255], 100).astype(np.uint8), cv2.COLORMAP_JET
        )
    cv2.line(panel, (box.left + 20, box.top + 20), (box.right + 20, box.bottom + 20), (255, 255, 0))
    screen, (us, swe) = draw_screen(
        rng, [case.image, panel], stacked=rng.random() < 0.5, gap=rng.integers(12)
    )
    return screen, us, swe, box


rng = np.random.default_rng(1)
errors = {quality: [] for quality in QUALITIES}
for case in make_phantom(200, seed=1, views=1, size=280).cases[:200]:
    screen, us, swe, box = screenshot(rng, case)
    for quality in QUALITIES:
        saved = through_jpeg(screen, quality) if quality else screen
        found = find_colour_box(saved[swe.slices], saved[us.slices])
        errors[quality].append(np.abs(np.subtract(found, box)).max() if found else np.nan)

for quality, worst_edges in errors.items():
    worst = np.array(worst_edges)
    print(
        f"{f'JPEG {quality}' if quality else 'lossless'}: {np.sum(worst <= 2)} of {len(worst)} within 2 px,"
        f" {np.isnan(worst).sum()} not found, largest error {np.nanmax(worst):.0f} px"
    )
