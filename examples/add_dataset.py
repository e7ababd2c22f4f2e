"""A dataset in a layout that `read_cohort` does not know: one function that yields its cases.

python examples/add_dataset.py OUT

The layout here is an archive of arrays for each patient. The script first makes one from the phantom,
whose scores are not clinical results.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bcus_zoo as bz


def archived_cases(folder: Path) -> Iterator[bz.Case]:
    for file in sorted(folder.glob("*.npz")):
        with np.load(file) as archive:
            yield bz.Case(
                archive["scan"],  # a path will do as well
                label="malignant" if archive["is_cancer"] else "benign",
                patient=file.stem,  # splits keep a patient on one side
                masks=archive["outline"],
                name=file.name,
                dataset="phantom",  # leave this out for your own scans, and reports will not show them
            )


def write_archives(folder: Path) -> None:
    folder.mkdir(parents=True)
    for case in bz.make_phantom(40, views=1):
        is_cancer = case.label == "malignant"
        np.savez(folder / case.patient, scan=case.image, outline=case.masks[0], is_cancer=is_cancer)


# Loader processes on Windows and macOS import this file again.
if __name__ == "__main__":
    out = Path(sys.argv[1])
    write_archives(out / "archives")
    cohort = bz.read_cohort(archived_cases(out / "archives"))  # which every function takes, as it does a path
    print(cohort)
    print(bz.train("shape-svm", cohort, out / "run"))
