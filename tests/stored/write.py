"""Saves a tiny model of each kind as this version does, with what it predicts for the scans beside it.

python tests/stored/write.py tests/stored/format-N [NAME...]

Run it when the format changes, and never touch the folder of a released format: later versions must open
those files as they are. To write an earlier format, put that version first on PYTHONPATH.
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import lightning as L

import bcus_zoo as bz
from bcus_zoo.cohorts.phantom import write_phantom
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.registry import model_class
from bcus_zoo.models.saving import FORMAT_VERSION

SCANS = Path(__file__).parent / "scans"
FAST = {"optimizer": "adamw", "lr": 4e-3, "schedule": "one-cycle"}
TIMM = {"backbone": "test_efficientnet", "pretrained": False, "image_size": 64}
DUAL = {"widths": [4, 4, 4, 4], "dense": 16, "dropout": 0.0, "image_size": [48, 64], **FAST}
RUN = {"recipe": "paper", "arguments": DUAL | {"schedule": "constant"}, "epochs": 6, "batch_size": 2}
HALF = {"half": True} if FORMAT_VERSION > 1 else {}


def split():
    return bz.split_cohort(bz.read_cohort(SCANS), validation=0.35, test=0.15)


def trained(model, epochs=20):
    data = bz.UltrasoundDataModule(split(), batch_size=7, augment=False)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    L.Trainer(max_epochs=epochs, accelerator="cpu", limit_val_batches=0, **quiet).fit(model, data)
    return model.calibrate(data)


def teacher():
    return trained(bz.PriorFusedTeacher(**TIMM, **FAST))


def student():
    return trained(bz.DistilledStudent(teacher(), **FAST))


def detector():
    settings = TIMM | FAST | {"image_size": 96, "frozen_epochs": 0, "image_weight": 1.0, "box_weight": 4.0}
    return trained(bz.EfficientDetClassifier(("benign", "malignant"), **settings))


def dual(fusion):
    return trained(bz.DualModalDCNN(fusion=fusion, **DUAL))


def svm(name):
    model = model_class(name)()
    model.fit_split(split())
    return model.calibrate(split())


def saving(make, **options):
    def write(folder):
        make().save(folder, **options)
        return bz.load(folder)

    return write


def checkpoint(folder):
    """A student's, which carries its teacher."""
    model = student()
    model.trainer.save_checkpoint(folder / "student.ckpt", weights_only=True)
    return model


def finished_run(folder):
    bz.train("dual-modal", SCANS, folder, device="cpu", precision="32", **RUN)
    # They are large, and nothing reads them back.
    shutil.rmtree(folder / "figures")
    (folder / "report.html").write_bytes(b"")
    return bz.load(folder)


def interrupted_run(folder):
    def stop_before_the_last_epoch(model):
        if model.current_epoch == RUN["epochs"] - 1:
            raise InterruptedError

    stopping = patch.object(bz.DualModalDCNN, "on_train_epoch_start", stop_before_the_last_epoch)
    with stopping, suppress(InterruptedError):
        finished_run(folder)
    (folder / "options.json").write_text(json.dumps(RUN) + "\n", "utf-8")


WRITERS = {
    "lesion-zoom": saving(lambda: trained(bz.LesionZoom(**TIMM | FAST | {"image_size": 128}), 30), **HALF),
    "backbone": saving(lambda: trained(bz.BackboneClassifier(**TIMM, **FAST)), **HALF),
    "rpf-eld-teacher": saving(teacher, **HALF),
    "rpf-eld": saving(student, **HALF),
    "efficientdet": saving(detector, **HALF),
    "dual-modal": saving(lambda: dual("ensembled")),
    "slic-svm": saving(lambda: svm("slic-svm")),
    "shape-svm": saving(lambda: svm("shape-svm")),
    "ensemble": saving(lambda: Ensemble([dual("generalized"), dual("parallel")])),
    "checkpoint": checkpoint,
    "finished-run": finished_run,
    "interrupted-run": interrupted_run,
}


def outputs(model):
    found = model.predict(SCANS)
    return {
        "seen": len(model.seen),
        "trained_on": len(model.trained_on),
        "threshold": model.threshold,
        "is_seen": found.seen.tolist(),
        "probabilities": found.probabilities.round(6).tolist(),
        "dice": None if found.dice is None else found.dice.round(4).tolist(),
        "best_box": found.boxes and [boxes[:1].round(4).tolist() for boxes in found.boxes],
    }


if __name__ == "__main__":
    out, *names = sys.argv[1:]
    if not SCANS.exists():  # as files, so that the simulator is free to change
        write_phantom(SCANS, 25, views=1, size=64)
    for name in names or WRITERS:
        folder = Path(out, name)
        folder.mkdir(parents=True)
        L.seed_everything(0)
        if (model := WRITERS[name](folder)) is not None:
            (folder / "expected.json").write_text(json.dumps(outputs(model)) + "\n", "utf-8")
