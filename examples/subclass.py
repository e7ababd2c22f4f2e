"""A model with a loss of your own, cross-validated by patient like any of the zoo's.

python examples/subclass.py OUT [DATA]

Without DATA it runs on the phantom, whose scores are not clinical results.
"""

import sys

from torch.nn import functional as F

import bcus_zoo as bz


class Smoothed(bz.BackboneClassifier):
    def loss(self, batch):
        return F.cross_entropy(self(batch["image"]), batch["label"], label_smoothing=0.1)


# Loader processes on Windows and macOS import this file again.
if __name__ == "__main__":
    out, *path = sys.argv[1:]
    small = {"backbone": "test_resnet", "pretrained": False, "image_size": 64, "epochs": 2, "folds": 2}
    print(bz.cross_validate(Smoothed, path or bz.make_phantom(40), out, **({} if path else small)))
