"""A model of the zoo under your own Trainer, fed by a Dataset of your own.

python examples/own_loader.py OUT [DATA]

Without DATA it runs on the phantom, whose scores are not clinical results.
"""

import sys

import lightning as L
import torch
from torch.utils.data import DataLoader, Dataset

import bcus_zoo as bz


class Scans(Dataset):
    """An item needs `image` (3×H×W, from 0 to 1, not normalised) and `label` (a position in the classes)."""

    def __init__(self, cases: bz.Cohort, model: bz.UltrasoundModule, mirror: bool = False) -> None:
        self.images = model.preprocess(cases)["image"]  # resized as `predict` will resize them
        self.labels = [model.classes.index(case.label) for case in cases]
        self.mirror = mirror

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> dict:
        image = self.images[index]
        if self.mirror and torch.rand(()) < 0.5:
            image = image.flip(-1)
        return {"image": image, "label": self.labels[index]}


out, *path = sys.argv[1:]
L.seed_everything(0)
split = bz.split_cohort(bz.read_cohort(path) if path else bz.make_phantom(24))
small = {"backbone": "test_resnet", "pretrained": False, "image_size": 64}
model = bz.BackboneClassifier(split.cohort.classes, **({} if path else small))

training = DataLoader(Scans(split.train, model, mirror=True), 16, shuffle=True, drop_last=True)
validation = DataLoader(Scans(split.val, model), 16)
L.Trainer(max_epochs=12 if path else 2, default_root_dir=out, devices=1).fit(model, training, validation)

model.remember(split.train)  # it saw only tensors, so tell it which images no evaluation may score
model.calibrate(split).save(f"{out}/model")
print(bz.evaluate(model.predict(split.test)))
