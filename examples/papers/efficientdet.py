"""EfficientDet beside its comparator, the drawn mask's shape in a linear SVM, on one split.

    python examples/papers/efficientdet.py OUT [DATA] [--recipe paper]

OUT gets a run folder for each, with the confusion matrices in figures/, and a Grad-CAM for each class.
"""

from argparse import Namespace
from pathlib import Path

import numpy as np
from common import command_line, given, print_table, run, timed

import bcus_zoo as bz
from bcus_zoo.visuals.overlays import write_overlays

ON_THE_PHANTOM = {"backbone": "test_resnet", "pretrained": False, "image_size": 96, "epochs": 10}


def main(options: Namespace) -> None:
    cohort = bz.read_cohort(options.data or bz.make_phantom(options.patients, normal=True, size=96))
    folder = options.detector or options.out / "efficientdet"
    if options.detector is None:
        training = {} if options.data or options.recipe == "paper" else ON_THE_PHANTOM
        training = training | given(options, "recipe", "pretrained", "image_size", "epochs")
        with timed(folder):
            bz.train("efficientdet", cohort, folder, resume=True, **training)
    with timed("shape-svm"):
        svm = bz.train("shape-svm", cohort, options.out / "shape-svm", split=folder, resume=True)

    found = bz.Predictions.from_csv(folder / "predictions.csv")
    results = {"EfficientDet": bz.evaluate(found), "shape SVM (needs the mask)": svm.metrics}
    rows = {
        name: {"images": result["counts"]["images"], **result["papers"]["efficientdet"]}
        | {title: result["image"].get(title.lower(), "") for title in ("AUC", "AP50", "mAP50")}
        for name, result in results.items()
    }
    print_table("Table 1", rows)

    # The SVM has nothing to measure in a normal image.
    lesions = found.select(np.isin(found.images, svm.predictions.images))
    gain = bz.compare(lesions, svm.predictions)["image"]
    row = {"AUC": gain["auc"], "Mean accuracy": gain["balanced_accuracy"]}
    print_table("EfficientDet minus the SVM", {f"{len(lesions)} images with a lesion": row})

    first_of_each_class = found.select(np.unique(found.labels, return_index=True)[1])
    write_overlays(options.out / "grad-cam", cohort, first_of_each_class, bz.load(folder).grad_cam)


if __name__ == "__main__":
    parser = command_line(__doc__, patients=80)
    parser.add_argument(
        "--detector", type=Path, help="a finished `bcus train` run on DATA, to train no other"
    )
    parser.add_argument("--pretrained", help="coco, imagenet or a file")
    parser.add_argument("--image-size", type=int)
    parser.add_argument("--epochs", type=int)
    run(main, parser)
