"""Which edits the copy finder and the stored hash see through, and whether they chain different patients.

Run: python benchmarks/copies_edited.py path/to/BUSBRA
"""

import sys
import time

import cv2
import numpy as np
from screens import draw_screen, through_jpeg

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.groups import copy_pairs, with_groups
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.seen import SeenImages
from bcus_zoo.cohorts.survey import check_cohort, survey
from bcus_zoo.io.images import as_grey, read_image

rng = np.random.default_rng(1)


def recropped(scan, most):
    top, bottom, left, right = (rng.uniform(0, most, 4) * np.repeat(scan.shape, 2)).astype(int)
    return scan[top : len(scan) - bottom, left : scan.shape[1] - right]


def with_calipers(scan):
    scan, (height, width) = scan.copy(), scan.shape
    for x, y in rng.uniform((0.2, 0.15), (0.8, 0.6), (4, 2)) * (width, height):
        cv2.drawMarker(scan, (int(x), int(y)), 255, cv2.MARKER_CROSS, width // 22, 2)
    return cv2.putText(scan, "RT BREAST 10:00", (width // 5, height * 4 // 5), 0, width / 600, 255, 2)


EDITS = {
    "half size": lambda scan: cv2.resize(scan, None, fx=0.5, fy=0.5),
    "stretched to 224×224": lambda scan: cv2.resize(scan, (224, 224)),
    "JPEG quality 30": lambda scan: through_jpeg(scan, 30),
    "gamma 0.6": lambda scan: np.uint8(255 * (scan / 255) ** 0.6),
    "mirrored": np.fliplr,
    "calipers and text": with_calipers,
    "inside a screen": lambda scan: draw_screen(rng, [scan])[0],
    "up to 10% off each side": lambda scan: recropped(scan, 0.1),
    "up to 20% off each side": lambda scan: recropped(scan, 0.2),
    "10% crop, calipers, JPEG 50": lambda scan: through_jpeg(with_calipers(recropped(scan, 0.1)), 50),
}


def hashes_of(cases):
    return np.stack([survey(case).hash for case in cases])


def chained(name, cohort):
    check_cohort(cohort)
    start = time.process_time()
    pairs = [(cohort[a], cohort[b]) for a, b in copy_pairs(cohort)]
    seconds = time.process_time() - start
    across = sorted(sorted([a.name, b.name]) for a, b in pairs if a.patient != b.patient)
    print(f"{name}, {len(cohort)} images, searched in {seconds:.1f} s of CPU: links across patients {across}")
    half = set(sorted({case.patient for case in cohort})[::2])
    seen, rest = ([case for case in cohort if (case.patient in half) == side] for side in (True, False))
    known = SeenImages(hashes_of(seen)).contains(hashes_of(rest))
    print(f"  hash, {len(seen)}×{len(rest)}: {[rest[i].name for i in np.flatnonzero(known)]}")


whole = read_cohort(sys.argv[1])
chained("BUS-BRA", whole)
chained("phantom", make_phantom(150, seed=1, normal=True))

originals = whole.cases[1::9]
scans = [as_grey(read_image(case.image)) for case in originals]
screens = [draw_screen(np.random.default_rng(0), [cv2.resize(scan, (400, 380))])[0] for scan in scans]
uncut = (0, 0, screens[0].shape[1], screens[0].shape[0])
for name, crop in {"one screen frame": None, "one screen frame, left uncut": uncut}.items():
    framed = zip(screens, originals, strict=True)
    chained(name, Cohort(Case(screen, patient=c.patient, name=c.name, crop=crop) for screen, c in framed))

seen = SeenImages.of(whole)
for name, edit in EDITS.items():
    copies = [Case(edit(scan), name=f"copy {i}") for i, scan in enumerate(scans)]
    groups = np.reshape(with_groups(Cohort([*originals, *copies])).groups, (2, -1))
    found, known = np.mean(groups[0] == groups[1]), seen.contains(hashes_of(copies)).mean()
    print(f"{name}: finder {found:.1%}, hash {known:.1%} of {len(copies)}")
