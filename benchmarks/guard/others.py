"""Pictures that are no scans: those that come with our dependencies, and generated ones."""

import gzip
import string
from importlib.resources import files

import cv2
import numpy as np

from bcus_zoo.io.images import as_grey, read_image
from benchmarks.guard import scans
from benchmarks.guard.scans import clouds, eight_bits

SKIMAGE, SKLEARN = files("skimage") / "data", files("sklearn") / "datasets/images"
MATPLOTLIB, PYDICOM = files("matplotlib") / "mpl-data/sample_data", files("pydicom") / "data/test_files"


def _in(folder, names):
    return [folder / name for name in names.split()]


BUNDLED = {
    "photograph": [
        *_in(SKIMAGE, "astronaut.png camera.png chelsea.png coffee.png coins.png rocket.jpg"),
        *_in(SKIMAGE, "motorcycle_left.png clock_motion.png hubble_deep_field.jpg"),
        *_in(SKLEARN, "china.jpg flower.jpg"),
        MATPLOTLIB / "grace_hopper.jpg",
    ],
    "texture": _in(SKIMAGE, "brick.png grass.png gravel.png moon.png"),
    "page or logo": _in(SKIMAGE, "page.png text.png logo.png horse.png color.png"),
    "microscopy, fundus": _in(SKIMAGE, "cell.png ihc.png retina.jpg microaneurysms.png"),
    "CT, MR": [
        *_in(PYDICOM, "CT_small.dcm MR_small.dcm examples_overlay.dcm J2K_pixelrep_mismatch.dcm"),
        MATPLOTLIB / "s1045.ima.gz",
        SKIMAGE / "phantom.png",
    ],
}


def read_bundled(path):
    if path.suffix == ".gz":
        return read_image(np.frombuffer(gzip.decompress(path.read_bytes()), ">u2").reshape(256, 256))
    picture = read_image(path)
    scale = min(1, 512 / max(picture.shape))
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def varied(rng, picture):
    """With the edits that scans get too, so that none of them comes to mean "scan"."""
    if rng.random() < 0.65:
        picture = as_grey(picture)
    if rng.random() < 0.7:
        picture = scans.crop(rng, picture)
    if rng.random() < 0.35:
        picture = np.ascontiguousarray(np.rot90(picture, rng.integers(1, 4)))
    for edit in (scans.stretched, scans.dark, scans.bright, scans.smoothed, scans.resized, scans.jpeg):
        if rng.random() < 0.15 and min(picture.shape[:2]) > 32:
            picture = edit(rng, picture)
    return picture


def _ink(rng):
    return rng.integers(0, 256, 3).tolist()


def _point(rng, shape):
    return int(rng.integers(shape[1])), int(rng.integers(shape[0]))


def noise(rng, shape):
    shape = (*shape, 3) if rng.random() < 0.3 else shape
    if rng.random() < 0.35:
        return rng.integers(0, rng.choice([40, 128, 256, 256]), shape, dtype=np.uint8)
    values = rng.standard_normal(shape, dtype=np.float32)
    if rng.random() < 0.3:
        values = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.5, 4))
    return eight_bits(rng.uniform(10, 200) + rng.uniform(5, 60) * values / values.std())


def gradient(rng, shape):
    y, x = np.indices(shape, dtype=np.float32) / max(shape)
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, 6.3)])
    ramp = x * np.cos(angle) + y * np.sin(angle)
    waves = rng.uniform(5, 100)
    kinds = ramp, ramp, np.hypot(x - 0.5, y - 0.4), np.sin(waves * ramp), np.sin(waves * ramp) > 0
    values = [*kinds, np.sin(waves * x) * np.sin(waves * y) > 0][rng.integers(6)].astype(np.float32)
    values = cv2.normalize(values, None, 0, 255, cv2.NORM_MINMAX)
    return eight_bits(values + rng.choice([0, 0, 3]) * rng.standard_normal(shape, dtype=np.float32))


def text(rng, shape):
    paper, ink = [(255, 0), (235, 40), (0, 255), (0, 200), (25, 230)][rng.integers(5)]
    page, size = np.full(shape, paper, np.uint8), rng.uniform(0.25, 0.9)
    filled, letters = rng.uniform(0.15, 1.5), list(string.ascii_letters + string.digits + " " * 12)
    for y in range(15, shape[0], int(size * rng.uniform(28, 60))):
        if y == 15 or rng.random() < filled:
            line = "".join(rng.choice(letters, rng.integers(10, 90)))
            cv2.putText(page, line, (10, y), int(rng.integers(4)), size, ink, 1, cv2.LINE_AA)
    return page


def empty_screen(rng, shape):
    return scans.screen(rng, eight_bits(rng.choice([0, 0, 2]) * rng.standard_normal(shape)))


def drawing(rng, shape):
    picture = np.full((*shape, 3), [255, 0, _ink(rng)][rng.integers(3)], np.uint8)
    for _ in range(rng.integers(2, 30)):
        width = int(rng.choice([-1, 1, 2, 4]))
        match rng.integers(3):
            case 0:
                cv2.rectangle(picture, _point(rng, shape), _point(rng, shape), _ink(rng), width)
            case 1:
                cv2.circle(picture, _point(rng, shape), int(rng.integers(4, 70)), _ink(rng), width)
            case _:
                cv2.line(picture, _point(rng, shape), _point(rng, shape), _ink(rng), abs(width))
    return picture


def mask(rng, shape):
    field = clouds(rng, shape, int(rng.integers(3, 9)))
    return (field > np.quantile(field[::8, ::8], rng.uniform(0.6, 0.97))) * np.uint8(255)


def _fractal(rng, shape):
    roughness = rng.uniform(0.4, 1.1)
    return sum(clouds(rng, shape, cells) * (3 / cells) ** roughness for cells in (3, 6, 12, 24, 48, 96))


def scene(rng, shape):
    """Shaded things that hide each other, which gives the statistics of a photograph."""
    picture, cast = np.full((*shape, 3), _ink(rng), np.uint8), rng.uniform(0.1, 1)
    for size in np.sort(6 / rng.uniform(0.04, 1, rng.integers(20, 250)))[::-1]:
        ink = (cast * np.array(_ink(rng)) + (1 - cast) * rng.integers(256)).tolist()
        box = (
            _point(rng, shape),
            (size * rng.uniform(0.5, 3, 2)).tolist(),
            rng.choice([0, rng.uniform(0, 180)]),
        )
        if rng.random() < 0.5:
            cv2.ellipse(picture, box, ink, -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), ink)
    shading = rng.uniform(0.6, 1) + rng.uniform(0.05, 0.3) * _fractal(rng, shape)
    return cv2.GaussianBlur(eight_bits(picture * shading[..., None]), (0, 0), rng.uniform(0.4, 1.5))


def radiograph(rng, shape):
    """A body on black, with soft shadows that add up, bones and fine noise."""
    y, x = np.indices(shape, dtype=np.float32) / np.float32(shape)[:, None, None]
    radius = np.hypot(
        (x - rng.choice([0, 0.5, 0.5])) / rng.uniform(0.35, 0.7), (y - 0.5) / rng.uniform(0.4, 0.7)
    )
    organs = np.zeros(shape, np.float32)
    for _ in range(rng.integers(0, 10)):
        box = _point(rng, shape), rng.uniform(10, 170, 2).tolist(), rng.uniform(0, 180)
        cv2.ellipse(organs, box, rng.uniform(-90, 110), int(rng.choice([-1, -1, 7])))
    ribs = rng.choice([0, 20]) * np.sin(rng.uniform(35, 70) * (y - np.abs(x - 0.5) ** 2))
    body = rng.uniform(80, 160) + cv2.GaussianBlur(organs, (0, 0), rng.uniform(0.7, 5)) + ribs
    body = (body + rng.uniform(4, 25) * _fractal(rng, shape)) * np.clip(
        (1 - radius) * rng.uniform(3, 40), 0, 1
    )
    return eight_bits(body + rng.uniform(0, 6) * rng.standard_normal(shape, dtype=np.float32))


def generated(rng):
    """A picture and its kind."""
    kinds = (noise, gradient, text, empty_screen, drawing, mask, scene, scene, scene, radiograph, radiograph)
    kind = kinds[rng.integers(len(kinds))]
    side = rng.integers(48, 160) if kind is noise and rng.random() < 0.4 else rng.integers(200, 340)
    picture = kind(rng, (int(side), int(side * rng.uniform(0.8, 1.5))))
    picture = varied(rng, picture) if rng.random() < 0.6 else picture
    return picture, kind.__name__.replace("_", " ")
