"""Training a network, and its teacher first if it has one, so that a killed run can go on."""

import logging
import sys
from pathlib import Path
from typing import Any

import torch

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.cache import DEFAULT_GB, SampleCache
from bcus_zoo.datamodules.shares import seeded
from bcus_zoo.errors import InputError
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.models.registry import model_class
from bcus_zoo.workflows.callbacks import History
from bcus_zoo.workflows.checkpoints import BEST, LATEST, CheckpointFiles, Goal
from bcus_zoo.workflows.hardware import pick_hardware
from bcus_zoo.workflows.plan import TEACHER, Plan, build
from bcus_zoo.workflows.recipes import Recipe
from bcus_zoo.workflows.stage import Stage
from bcus_zoo.workflows.team import team_of
from bcus_zoo.workflows.together import train_together

log = logging.getLogger("bcus_zoo")


class NetworkFitter:
    """Fits a plan to one split after another, resizing each image once for all of them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.hardware = pick_hardware(plan.training.device, plan.training.precision)
        self.cache = SampleCache(DEFAULT_GB if plan.training.cache_gb is None else plan.training.cache_gb)

    def build(self, split: Split) -> list[tuple[str, Any, Recipe]]:
        """The stages in order, as name, model and recipe. All are built first, so that none fails late."""
        recipe, classes = self.plan.recipe, split.cohort.classes
        with seeded(self.plan.training.seed):
            if (source := self.plan.source) is not None:
                cls: Any = self.plan.model
                return [("model", cls.started_from(source, classes, **recipe.arguments), recipe)]
            if recipe.teacher is None:
                return [("model", build(self.plan.model, recipe, classes), recipe)]
            teacher = build(model_class(TEACHER), recipe.teacher, classes)
            student = build(self.plan.model, recipe, classes, teacher)
        stages = [("teacher", teacher, recipe.teacher), ("student", student, recipe)]
        return stages if student.distils else stages[1:]

    def try_out(self, model: UltrasoundModule, cohort: Cohort) -> None:
        """Score one image. timm builds many backbones at sizes that they then cannot take."""
        try:
            model.raw_output(cohort.select([0]), batch_size=1)
        except (RuntimeError, AssertionError) as error:
            height, width = model.image_size
            raise InputError(
                f"{model.name} fails on an image of {height}×{width}: {str(error)[:300]}\n"
                "Choose an --image-size that its backbone takes; most take 224 or 256."
            ) from error

    def fit(self, stage: str, model: UltrasoundModule, recipe: Recipe, split: Split, work: Path) -> list[Any]:
        """Train one stage, or go on with it, and leave the model at its best epoch. Returns the history."""
        training, folder = self.plan.training, work / stage
        # A subclass with metrics of its own may not log the recipe's.
        monitor = recipe.monitor if recipe.monitor in model.val_metrics.keys() else "val_loss"  # noqa: SIM118
        goal, layout = Goal(monitor, recipe.epochs, recipe.patience), training.layout
        model.to(memory_format=torch.channels_last)
        rows = _take_up(model, stage, folder / LATEST)
        if not goal.is_reached(rows):
            where = f"{self.hardware}" + f", in {layout.processes} processes" * (layout.processes > 1)
            verb = "Resuming" if rows else "Training"
            log.info("%s the %s: up to %d epochs on %s.", verb, stage, recipe.epochs, where)
            workers = training.workers
            job = Stage(
                stage,
                model,
                recipe,
                goal,
                folder,
                epochs_done=len(rows),
                seed=training.seed,
                hardware=self.hardware,
                workers=self.hardware.workers(layout.sharing_cores) if workers is None else workers,
                progress_bar=sys.stdout.isatty(),
            )
            if layout.processes == 1:
                rows = job.train(split, self.cache, layout)
            else:
                with team_of(layout, training.device) as team:
                    rows = train_together(team, job, split, self.cache.gb)
        best = CheckpointFiles().load_checkpoint(folder / BEST)
        if not all(
            values.isfinite().all() for name, values in best["state_dict"].items() if "weight" in name
        ):
            raise InputError(
                f"The {stage} diverged in its first epoch, at a learning rate of {model.lr:g}. "
                "Lower it with --set lr=VALUE, and start again with --overwrite."
            )
        model.load_state_dict(best["state_dict"])
        log.info("Keeping epoch %d of the %s, by %s.", best["epoch"] + 1, stage, monitor)
        model.eval().trainer = None  # the Trainer would keep the optimiser's state and the data alive
        return rows


def _take_up(model: UltrasoundModule, stage: str, latest: Path) -> list[Any]:
    """The history of the epochs that an earlier call finished. The model recalls the images of those."""
    history = History(stage)
    if latest.exists():
        checkpoint = CheckpointFiles().load_checkpoint(latest)
        model.on_load_checkpoint(checkpoint)
        history.load_state_dict(checkpoint["callbacks"][history.state_key])
    return history.rows
