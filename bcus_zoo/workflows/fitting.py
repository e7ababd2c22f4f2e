"""From one split to a calibrated, saved model."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bcus_zoo.cohorts.splits import EXCLUDED, Split
from bcus_zoo.errors import InputError
from bcus_zoo.io.tables import write_csv
from bcus_zoo.models.zoo_model import ZooModel, load
from bcus_zoo.workflows.folders import CHECKPOINTS, EPOCHS, MODEL, is_fitted
from bcus_zoo.workflows.plan import Plan, build
from bcus_zoo.workflows.scoring import running

log = logging.getLogger("bcus_zoo")


class Fitter:
    """Fits a plan's model to splits. Only the training and validation parts are touched."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.networks = None
        if plan.is_network:
            from bcus_zoo.workflows.network_fitting import NetworkFitter

            self.networks = NetworkFitter(plan)

    def check(self, splits: list[Split]) -> None:
        """Raise now whatever would stop one of the splits later."""
        for _, model, _ in self._stages(splits[0]):
            model.config()
            for split in splits:
                model.check_training_data(split.train)
                model.usable_part(split.test)
                _check_unseen(model, split)
                if len(model.usable_part(split.val).classes) < 2:
                    where = "" if split.fold is None else f" of fold {split.fold}"
                    raise InputError(
                        f"The validation part{where} has fewer than two classes that {model.name} can use, "
                        "so no epoch or threshold can be chosen. Give it cases of every class."
                    )
            if self.networks is not None:
                self.networks.try_out(model, model.usable_part(splits[0].val))

    def fit(self, split: Split, folder: Path) -> ZooModel:
        """The model in `folder`, trained first unless an earlier call finished it."""
        if is_fitted(folder):
            return load(folder / MODEL)
        rows: list[Any] = []
        for stage, model, recipe in self._stages(split):
            _tell_what_is_lacking(model, split)
            if self.networks is None:
                model.fit_split(split)
            else:
                rows += self.networks.fit(stage, model, recipe, self._fair(split), folder / CHECKPOINTS)
            if stage == "teacher":
                model.save(folder / stage)
        training = self.plan.training
        with running(model, training.device, training.precision):
            model.calibrate(split, target_sensitivity=training.target_sensitivity)
        log.info("%s", model.calibration.describe())
        if rows:
            write_csv(folder / EPOCHS, pd.DataFrame(rows))
        model.save(folder / MODEL, notes=_training_notes(self.plan, split))
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
        return model

    def _fair(self, split: Split) -> Split:
        """Images that the starting weights were fitted to would favour the epoch closest to them."""
        if self.plan.source is None:
            return split
        known = set(split.val) - set(self.plan.source.untrained_part(split.val))
        parts = (
            EXCLUDED if case in known else part for case, part in zip(split.cohort, split.parts, strict=True)
        )
        return replace(split, parts=tuple(parts))

    def _stages(self, split: Split) -> list[tuple[str, Any, Any]]:
        if self.networks is not None:
            return self.networks.build(split)
        return [("model", build(self.plan.model, self.plan.recipe, split.cohort.classes), self.plan.recipe)]


def _check_unseen(model: ZooModel, split: Split) -> None:
    """Starting weights may know these very images, which would otherwise show only after the training."""
    for part, cases in (("validation", split.val), ("test", split.test)):
        if len(model.seen) and len(model.unseen_part(cases).classes) < min(2, len(cases.classes)):
            raise InputError(
                f"The starting weights have already seen the {part} images, or their patients, so no honest "
                "score is left. Fine-tune on other scans, or leave out --init."
            )


def _tell_what_is_lacking(model: ZooModel, split: Split) -> None:
    lacking = [(case, lack) for case in split.train if (lack := model.lacks_for_training(case))]
    for lack in dict.fromkeys(lack for _, lack in lacking):
        cases = [case for case, own in lacking if own == lack]
        fate = "leaves them out" if model.lacks(cases[0]) else "learns only their labels"
        log.warning(
            "%d training images, such as %s, lack %s: %s %s.",
            len(cases),
            cases[0].name,
            lack,
            model.name,
            fate,
        )


def _training_notes(plan: Plan, split: Split) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in split.train.counts.items())
    sources = sorted({case.dataset or "the trainer's own scans" for case in split.train})
    return (
        f"## Training\n\nThe {plan.training.recipe} recipe with seed {plan.training.seed}. The training part "
        f"held {counts} images, from {' and '.join(sources)}."
        + ("" if plan.source is None else f" It started from a trained {plan.source.name}.")
    )
