"""Trains one of the models whose weights ship, and writes it into the package with its card.

python release/make_weights.py NAME BUSBRA BUSI WORK

WORK keeps the runs. The same command goes on after a kill, and repeats nothing that is finished.
"""

import json
import logging
import sys
from pathlib import Path

from model_cards import ON_ONE_SPLIT, notes, summary

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import make_folds
from bcus_zoo.models.saving import CARD
from bcus_zoo.models.shipped import FOLDER, SUMMARY
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.plan import Training, make_plan
from bcus_zoo.workflows.recipes import FINE_TUNING_LR

OPTIONS = {
    # A ResNet-18 alone would take three quarters of the room that the package has for weights.
    "rpf-eld": {
        "backbone": "mobilenetv3_small_100.lamb_in1k",
        "image_size": 192,
        "epochs": 10,
        "teacher_epochs": 3,
        "arguments": {"lr": 2e-3, "teacher.lr": 2e-3},
    },
}


def figures(workflow, model: str, data: str, run: Path, **options):
    """The test figures of `bz.train` or `bz.cross_validate`."""
    if not (run / "report.html").exists():
        workflow(model, data, run, resume=True, **options)
    return json.loads((run / "metrics.json").read_bytes())["image"]


def on_both_sets(name: str, busbra: str, busi: str, work: Path):
    """Every image trains it, but for a tenth that picks the epoch and the calibration."""
    split = bz.split_cohort(bz.read_cohort(busbra, busi), validation=0.1, test=0)
    return Fitter(make_plan(name, Training(epochs=16))).fit(split, work / f"{name}-both"), split


def ship(name: str, model, split, scores) -> None:
    folder = FOLDER / name
    if hasattr(model, "lr"):  # whoever trains it further under their own Trainer is fine-tuning
        model.adapted(lr=FINE_TUNING_LR * model.lr).save(folder, half=True)
        model = bz.load(folder).calibrate(split)  # with its weights rounded, as users will have them
    model.save(folder, notes(name, scores), half=True)
    card = folder / CARD
    card.write_text(card.read_text("utf-8").replace("path/to/this/folder", name), "utf-8")
    (folder / SUMMARY).write_text(json.dumps(summary(name, model, scores), indent=2) + "\n", "utf-8")


def main(name: str, busbra: str, busi: str, folder: str) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("bcus_zoo").setLevel(logging.INFO)
    work = Path(folder)
    run = work / f"{name}-busbra"
    if name in ON_ONE_SPLIT:
        scores = {"BUS-BRA": figures(bz.train, name, busbra, run)}
        model, split = bz.load(run), bz.split_cohort(bz.read_cohort(busbra))
    else:
        scores = {"BUS-BRA": figures(bz.cross_validate, name, busbra, run, **OPTIONS.get(name, {}))}
        # The first fold, not the best, which test scores would have chosen.
        model, split = bz.load(run / "folds" / "1"), make_folds(bz.read_cohort(busbra))[0]
    if name == "lesion-zoom":
        tuning = {"init": run / "folds" / "1", "epochs": 6}
        scores["BUSI"] = figures(bz.cross_validate, name, busi, work / f"{name}-busi", **tuning)
        model, split = on_both_sets(name, busbra, busi, work)
    ship(name, model, split, scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
