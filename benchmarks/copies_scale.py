"""Time and memory to group 20,000 PNG files, one in twenty of them a recropped copy.

No public set is that large, so each image is new texture with a BUS-BRA scan's spectrum, size and fall in
brightness. The first run writes them (about 2 GB), and later runs reuse them.

Run: python benchmarks/copies_scale.py path/to/BUSBRA path/to/scratch [IMAGES]
"""

import resource
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from scipy import fft

from bcus_zoo.cohorts.groups import with_groups
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.seen import SeenImages
from bcus_zoo.cohorts.survey import check_cohort, survey

folder, count = Path(sys.argv[2]) / "benign", int(sys.argv[3]) if len(sys.argv) > 3 else 20_000


def write_images():
    folder.mkdir(parents=True)
    rng, sources = np.random.default_rng(0), sorted(Path(sys.argv[1]).glob("Images/*.png"))
    for first in range(0, count, 20):
        scan = cv2.imread(sources[first // 20 % len(sources)], cv2.IMREAD_GRAYSCALE).astype(np.float32)
        scan = scan[: fft.prev_fast_len(len(scan), True), : fft.prev_fast_len(scan.shape[1], True)]
        profile = cv2.blur(scan.mean(axis=1, keepdims=True), (1, 61))
        spectrum = cv2.blur(np.abs(fft.rfft2(scan / (profile + 8) - 1, norm="ortho")), (3, 3))
        for number in range(first, first + 19):
            noise = rng.standard_normal((*spectrum.shape, 2), np.float32).view(np.complex64)[..., 0] * 0.7
            image = np.uint8(
                (profile * (1 + fft.irfft2(spectrum * noise, scan.shape, norm="ortho"))).clip(0, 255)
            )
            cv2.imwrite(folder / f"{number:05}.png", image)
        cv2.imwrite(folder / f"{first + 19:05}.png", image[len(image) // 15 :, : -image.shape[1] // 15])


def timed(name, step):
    wall, cpu = time.perf_counter(), time.process_time()
    result = step()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # in KiB on Linux
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{name}: {wall:.0f} s, {cpu:.0f} s of CPU, peak {peak:.2f} GB")
    return result


if not folder.exists():
    write_images()
cohort = timed("listing", lambda: read_cohort(folder.parent))
timed("decoding and fingerprints", lambda: check_cohort(cohort))
groups = np.array(timed("search", lambda: with_groups(cohort)).groups)
found = np.sum(groups[18::20] == groups[19::20])
print(f"{found} of {len(cohort) // 20} copies found; {len(cohort) - len(set(groups)) - found} other links")

hashes = np.stack([survey(case).hash for i, case in enumerate(cohort) if i % 20 != 19])
known = timed("hash look-up", lambda: SeenImages(hashes[::2]).contains(hashes[1::2]))
print(f"{known.sum()} false matches in {len(hashes[::2])}×{len(known)} comparisons")
