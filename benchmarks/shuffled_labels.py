"""Cross-validation with the labels shuffled between patients. An AUC that is not chance would be a leak.

python benchmarks/shuffled_labels.py BUSBRA OUT
"""

import sys
from dataclasses import replace

import numpy as np

import bcus_zoo as bz

data, out = sys.argv[1:]
cohort = bz.read_cohort(data)
labels = {case.patient: case.label for case in cohort}
shuffled = dict(
    zip(labels, np.random.default_rng(0).permutation(list(labels.values())).tolist(), strict=True)
)
cases = bz.Cohort(replace(case, label=shuffled[case.patient]) for case in cohort)
run = bz.cross_validate("backbone", cases, out, backbone="resnet18.tv_in1k", image_size=64, epochs=4)
for level in ("image", "patient"):
    print(f"AUC by {level}: " + "{value:.3f} ({low:.3f} to {high:.3f})".format(**run.metrics[level]["auc"]))
