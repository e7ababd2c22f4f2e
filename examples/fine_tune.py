"""Fine-tune the shipped LesionZoom on your own folder, and test whether that helped.

python examples/fine_tune.py OUT [DATA]

DATA needs labels; masks are optional. Without it this runs on the phantom, whose scores are not
clinical results.
"""

import sys

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import read_splits

# Loader processes on Windows and macOS import this file again.
if __name__ == "__main__":
    out, *path = sys.argv[1:]
    scans = bz.read_cohort(path) if path else bz.make_phantom(14, views=1)
    run = bz.train("lesion-zoom", scans, out, init="lesion-zoom", epochs=None if path else 1)
    print(run)

    (split,) = read_splits(out, scans)
    before = bz.load("lesion-zoom").predict(split.test)
    print(bz.compare(run.predictions, before, names=["fine-tuned", "as shipped"]))
