"""LesionZoom's BUS-BRA models on BUSI, of which they have seen nothing.

python benchmarks/lesion_zoom_outside.py RUN BUSI

RUN is the folder of `bcus crossval BUSBRA --model lesion-zoom`. Each fold that is there is scored.
"""

import sys
from pathlib import Path

import numpy as np

import bcus_zoo as bz
from bcus_zoo.cohorts.groups import with_groups

run, busi = sys.argv[1:]
cohort = with_groups(bz.read_cohort(busi))
is_lesion = np.array([case.label != "normal" for case in cohort])


def show(name, predictions, *metrics):
    figures = bz.evaluate(predictions)["image"]
    each = (
        f"{metric} " + "{value:.3f} ({low:.3f} to {high:.3f})".format(**figures[metric]) for metric in metrics
    )
    print(f"{name}: {', '.join(each)}", flush=True)


calibrated, raw = [], []
for fold in sorted(Path(run, "folds").iterdir()):
    model = bz.load(fold)
    # No weight depends on the classes, so one pass gives its own two classes and also "normal".
    found = model.adapted(("benign", "malignant", "normal")).predict(cohort)
    two = found.probabilities[:, :2] / found.probabilities[:, :2].sum(1, keepdims=True)
    calibrated.append(model.calibrated(two))
    raw.append(found.probabilities)
    lesions = found.select(is_lesion).replace(classes=model.classes, probabilities=calibrated[-1][is_lesion])
    show(f"fold {fold.name}, lesions", lesions, "auc", "dice")

show("their mean, lesions", lesions.replace(probabilities=np.mean(calibrated, 0)[is_lesion]), "auc")
show("their mean, with normal images", found.replace(probabilities=np.mean(raw, 0)), "auc_normal")
