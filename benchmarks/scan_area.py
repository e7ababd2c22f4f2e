"""The scan-area finder on real scans, as they are and pasted into generated screens.

Run: python benchmarks/scan_area.py path/to/BUSBRA path/to/Dataset_BUSI_with_GT
"""

import sys
import time
from collections import defaultdict

import numpy as np
from screens import as_sector, draw_screen, through_jpeg

from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.images import as_grey, read_image
from bcus_zoo.io.masks import read_mask
from bcus_zoo.io.scan_area import find_scan_area, is_dual_panel

rng = np.random.default_rng(0)
rows = defaultdict(list)


def record(kind, picture, true, lesion=None):
    start = time.process_time()
    found = find_scan_area(picture)
    seconds = time.process_time() - start
    cut = False
    if lesion is not None:
        placed = np.zeros(picture.shape[:2], bool)
        placed[true[1] : true[3], true[0] : true[2]] = lesion
        cut = placed[found.slices].sum() < placed.sum()
    rows[kind].append((np.abs(np.subtract(found, true)).max(), cut, is_dual_panel(picture), seconds))


previous = None
for number, case in enumerate(case for source in sys.argv[1:] for case in read_cohort(source)):
    scan = read_image(case.image)
    height, width = scan.shape[:2]
    lesion = np.any([read_mask(mask, (height, width)) for mask in case.masks], axis=0) if case.masks else None
    record(f"{case.dataset} as published", scan, (0, 0, width, height), lesion)
    if number % 5 == 1:
        screen, (true,) = draw_screen(rng, [scan])
        record("linear screen", screen, true, lesion)
        record("linear screen, JPEG 75", through_jpeg(screen, 75), true, lesion)
    if number % 20 == 2:
        screen, (true,) = draw_screen(rng, [as_sector(as_grey(scan))])
        record("sector screen", screen, true)
        record("sector screen, JPEG 75", through_jpeg(screen, 75), true)
        pair = [
            each[: min(height, len(previous)), : min(width, previous.shape[1])] for each in (scan, previous)
        ]
        screen, (first, second) = draw_screen(
            rng, pair, stacked=rng.random() < 0.5, gap=rng.choice([0, 4, 16])
        )
        record("two panels, JPEG 75", through_jpeg(screen, 75), (*first[:2], *second[2:]))
    previous = scan

print("pictures | count | exact | within 2 px | within 10 px | worst px | lesions cut | called dual | CPU ms")
for kind, results in rows.items():
    error, cut, dual, seconds = np.array(results).T
    counts = [
        len(error),
        *(np.sum(error <= limit) for limit in (0, 2, 10)),
        error.max(),
        cut.sum(),
        dual.sum(),
    ]
    print(kind, *map(int, counts), f"{1000 * seconds.mean():.1f}", sep=" | ")
