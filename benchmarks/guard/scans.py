"""Real scans as other scanners and other people's software would show them."""

import cv2
import numpy as np

from bcus_zoo.io.images import as_grey, as_rgb
from benchmarks.screens import as_sector, draw_screen, through_jpeg


def eight_bits(values):
    return np.clip(values, 0, 255).astype(np.uint8)


def clouds(rng, shape, cells):
    """A smooth random field of about unit variance."""
    coarse = rng.standard_normal((cells, max(2, round(cells * shape[1] / shape[0]))), dtype=np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def crop(rng, picture, least=0.35):
    height, width = (max(8, round(side * rng.uniform(least, 1))) for side in picture.shape[:2])
    top, left = rng.integers(len(picture) - height + 1), rng.integers(picture.shape[1] - width + 1)
    return np.ascontiguousarray(picture[top : top + height, left : left + width])


def toned(picture, gamma, black, white):
    return cv2.LUT(picture, eight_bits(black + (white - black) * np.linspace(0, 1, 256) ** gamma))


def dark(rng, scan):
    return toned(scan, rng.uniform(1, 2), rng.uniform(-15, 5), rng.uniform(90, 300))


def bright(rng, scan):
    return toned(scan, rng.uniform(0.5, 1), rng.uniform(-40, 40), rng.uniform(200, 380))


def smoothed(rng, scan):
    if rng.random() < 0.5:
        return cv2.medianBlur(scan, int(rng.choice([3, 5])))
    return cv2.GaussianBlur(scan, (0, 0), rng.uniform(0.002, 0.007) * max(scan.shape))


def grainy(rng, scan):
    sharp = cv2.addWeighted(scan, 1.8, cv2.GaussianBlur(scan, (0, 0), 2), -0.8, 0)
    return eight_bits(sharp + rng.uniform(0, 12) * rng.standard_normal(scan.shape, dtype=np.float32))


def resized(rng, scan):
    scale = np.exp(rng.uniform(np.log(64), np.log(900))) / max(scan.shape)
    method = rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST])
    return cv2.resize(scan, None, fx=scale, fy=scale, interpolation=int(method))


def stretched(rng, scan):
    return cv2.resize(scan, None, fx=rng.uniform(0.6, 1.2), fy=rng.uniform(0.7, 1.2))


def shadowed(rng, scan):
    """Deep fields fade to black, and so does the part where the probe has left the skin."""
    down, across = (np.linspace(0, 1, side, dtype=np.float32) for side in scan.shape)
    fade = np.clip((rng.uniform(0.35, 1) - down) * 4, 0, 1)[:, None]
    contact = np.clip((np.abs(across - rng.random()) - rng.uniform(-0.1, 0.25)) * 10, 0, 1)
    return eight_bits(scan * fade * contact)


def sector(rng, scan):
    return as_sector(scan)


def calipers(rng, scan):
    picture, (height, width) = as_rgb(scan).copy(), scan.shape[:2]
    ink = [(255, 255, 255), (255, 255, 0), (0, 255, 255), (0, 255, 0)][rng.integers(4)]
    for _ in range(rng.integers(1, 4)):
        ends = rng.uniform(0.15, 0.8, (2, 2)) * (width, height)
        for x, y in np.linspace(*ends, 16).astype(int).tolist():
            cv2.circle(picture, (x, y), 1, ink, -1)
        for x, y in ends.astype(int).tolist():
            cv2.drawMarker(picture, (x, y), ink, cv2.MARKER_CROSS, 12, 2)
        place = int(rng.integers(width // 2)), int(rng.uniform(0.7, 1) * height)
        cv2.putText(picture, "RT 10:00 D 1.24cm", place, 0, rng.uniform(0.5, 1.3) * width / 600, ink, 2)
    return picture


def tinted(rng, scan):
    ramps = [255 * np.linspace(0, 1, 256) ** gamma for gamma in rng.uniform(0.7, 1.5, 3)]
    return cv2.LUT(as_rgb(scan), eight_bits(np.stack(ramps, 1) * rng.uniform(0.7, 1.1, 3))[None])


def _in_a_box(rng, scan, paint, least):
    picture = as_rgb(scan).copy()
    height, width = (max(8, round(side * rng.uniform(least, 1))) for side in scan.shape[:2])
    top, left = (len(scan) - height) // 3, (scan.shape[1] - width) // 2
    box = picture[top : top + height, left : left + width]
    box[:] = paint(box)
    return cv2.rectangle(picture, (left, top), (left + width, top + height), (200, 230, 200))


def doppler(rng, scan):
    def paint(box):
        flow = clouds(rng, box.shape, int(rng.integers(8, 24)))
        speed = eight_bits(110 * np.abs(flow) - 110)
        colours = np.dstack([(flow > 0) * np.uint8(230), speed, (flow < 0) * np.uint8(240)])
        return np.where((np.abs(flow) > rng.uniform(1.1, 2.2))[..., None], colours, box)

    return _in_a_box(rng, scan, paint, 0.4)


def elastogram(rng, scan):
    def paint(box):
        stiffness = 60 * clouds(rng, box.shape, int(rng.integers(3, 16))) + rng.uniform(40, 150)
        colours = cv2.cvtColor(cv2.applyColorMap(eight_bits(stiffness), cv2.COLORMAP_JET), cv2.COLOR_BGR2RGB)
        opacity = rng.uniform(0.25, 0.55)
        return cv2.addWeighted(box, 1 - opacity, colours, opacity, 0)

    return _in_a_box(rng, scan, paint, 0.5)


def screen(rng, scan):
    return draw_screen(rng, [scan] * (1 + (rng.random() < 0.2)), gap=4)[0]


def jpeg(rng, scan):
    return through_jpeg(scan, int(rng.integers(20, 90)))


# In the order in which they would happen, each with its chance of being among a picture's edits.
EDITS = {
    crop: 0.3, stretched: 0.2, dark: 0.2, bright: 0.15, smoothed: 0.25, grainy: 0.12, shadowed: 0.12,
    sector: 0.1, tinted: 0.08, doppler: 0.08, elastogram: 0.06, calipers: 0.15, screen: 0.12, resized: 0.25,
    jpeg: 0.2,
}  # fmt: skip


MOST_EDITS = 3


def edited(rng, scan):
    """The scan after a few of the edits, and their names. One that leaves nothing to read is passed over."""
    chosen = [edit for edit, chance in EDITS.items() if rng.random() < chance]
    while len(chosen) > MOST_EDITS:
        del chosen[rng.integers(len(chosen))]
    scan, names = as_grey(scan), []
    for edit in chosen:
        changed = edit(rng, scan)
        if edit not in (crop, dark, bright, shadowed) or _is_legible(changed):
            scan, names = changed, [*names, edit.__name__]
    return scan, names


def _is_legible(scan):
    """At least a quarter of it is not black, and at most a fifth is white."""
    upper, top = np.quantile(scan[::4, ::4], (0.75, 0.8))
    return upper > 20 and top < 250
