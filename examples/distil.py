"""RPF-ELD under your own Trainer: a teacher that sees the masks, then a student that does not.

python examples/distil.py OUT [DATA]

Without DATA it runs on the phantom, whose scores are not clinical results.
"""

import sys
from pathlib import Path

import lightning as L
from lightning.pytorch.callbacks import ModelCheckpoint

import bcus_zoo as bz

out, *path = sys.argv[1:]
if path:
    scans, network, epochs = path[0], {"backbone": "resnet18", "image_size": 160}, 12
else:
    scans, network, epochs = bz.make_phantom(40), {"backbone": "test_resnet", "image_size": 64}, 2
adamw = {"optimizer": "adamw", "lr": 1e-3, "weight_decay": 0.05, "schedule": "one-cycle"}


def best_epoch_of(model: bz.UltrasoundModule) -> bz.UltrasoundModule:
    best = ModelCheckpoint(monitor="val_auc", mode="max")
    L.Trainer(max_epochs=epochs, callbacks=[best], default_root_dir=out, devices=1).fit(model, data)
    return type(model).load_from_checkpoint(best.best_model_path)


L.seed_everything(0)
data = bz.UltrasoundDataModule(scans, balance=True)
teacher = best_epoch_of(bz.PriorFusedTeacher(data.classes, pretrained=bool(path), **network, **adamw))
student = best_epoch_of(bz.DistilledStudent(teacher, **adamw))
student.calibrate(data).save(Path(out, "student"))

print(bz.evaluate(bz.load(Path(out, "student")).predict(data.split.test)))
