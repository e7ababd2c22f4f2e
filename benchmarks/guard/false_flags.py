"""How often real scans that had no part in `benchmarks.guard.fit` are flagged.

Run: python -m benchmarks.guard.false_flags path/to/BUSBRA path/to/Dataset_BUSI_with_GT path/to/dicom
"""

import sys
from itertools import repeat

import numpy as np
import pandas as pd

from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.io.guard.flags import picture_flag
from bcus_zoo.io.images import read_image
from bcus_zoo.io.scan_area import find_scan_area
from benchmarks.guard.fit import fold_of
from benchmarks.guard.scans import edited


def flagged(picture):
    return bool(picture_flag(picture[find_scan_area(picture).slices]))


def outcomes(rng, public, dicom):
    for case in (case for folder in public for case in read_cohort(folder) if fold_of(case) is None):
        is_new = case.dataset != "BUSI" and "Logiq" not in case.columns["Device"]
        kind = "scanners not in the fit" if is_new else case.dataset
        scan = read_image(case.image)
        yield f"{kind}, as published", flagged(scan)
        for _ in range(6 if is_new else 2):
            picture, edits = edited(rng, scan)
            yield from zip([f"{kind}, edited", *(f"~ {edit}" for edit in edits)], repeat(flagged(picture)))
    for case in read_cohort(dicom, labelled=False, frame=0):
        flag = picture_flag(load_case(case).pixels)
        print(case.name, flag)
        yield "DICOM files of other organs", bool(flag)
    for size, count in {48: 60, 56: 60, 80: 60, 128: 60, 200: 40, 320: 15, 512: 6, 1024: 2, 2048: 1}.items():
        for case in make_phantom(count, seed=1, normal=True, views=1, size=size):
            yield "phantom", flagged(case.image)


if __name__ == "__main__":
    table = pd.DataFrame(
        outcomes(np.random.default_rng(1), sys.argv[1:3], sys.argv[3]), columns=["of", "flag"]
    )
    print(table.groupby("of")["flag"].agg(["size", "sum", "mean"]).round(4))
