"""`bz.train`'s training, best epoch and calibration, without its report: a table needs dozens of runs."""

import shutil
from collections import defaultdict
from pathlib import Path

from common import timed

import bcus_zoo as bz
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.cache import SampleCache
from bcus_zoo.workflows.folders import CHECKPOINTS, claim
from bcus_zoo.workflows.network_fitting import NetworkFitter
from bcus_zoo.workflows.plan import Plan
from bcus_zoo.workflows.scoring import running
from bcus_zoo.workflows.train import run_settings

_resized: dict[bz.InputSpec, SampleCache] = defaultdict(SampleCache)


def predictions_for(plan: Plan, split: Split, folder: Path, teacher_alone: bool = False) -> bz.Predictions:
    """The predictions for the test part, which `folder` keeps. Work under other settings is refused.

    A teacher is trained once, beside `folder`, and serves every student there.
    """
    file, settings = folder / "predictions.csv", run_settings(plan, [split])
    claim(folder, settings, overwrite=False, resume=True)
    if not file.exists():
        fitter = NetworkFitter(plan)
        for stage, model, recipe in fitter.build(split)[: 1 if teacher_alone else None]:
            work = folder / CHECKPOINTS
            if stage == "teacher":
                work = folder.parent / "shared"
                claim(work, settings | {"arguments": None}, overwrite=False, resume=True)
            fitter.cache = _resized[model.input_spec]
            with timed(work / stage):
                fitter.fit(stage, model, recipe, split, work)
        with running(model, precision=plan.training.precision):
            model.calibrate(split).predict(model.usable_part(split.test)).to_csv(file)
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    return bz.Predictions.from_csv(file)
