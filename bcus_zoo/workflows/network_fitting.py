"""Training a network, and its teacher first if it has one, so that a killed run can go on."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.samples import SampleCache
from bcus_zoo.datamodules.ultrasound import UltrasoundDataModule
from bcus_zoo.errors import InputError
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.models.registry import model_class
from bcus_zoo.workflows.callbacks import History, Reseed
from bcus_zoo.workflows.growing import GrowImages, can_grow
from bcus_zoo.workflows.hardware import pick_hardware
from bcus_zoo.workflows.plan import TEACHER, Plan, build
from bcus_zoo.workflows.recipes import Recipe

log = logging.getLogger("bcus_zoo")


class NetworkFitter:
    """Fits a plan to one split after another, resizing each image once for all of them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.hardware = pick_hardware(plan.training.device, plan.training.precision)
        self.cache = SampleCache()

    def build(self, split: Split) -> list[tuple[str, Any, Recipe]]:
        """The stages in order, as name, model and recipe. All are built first, so that none fails late."""
        recipe, classes = self.plan.recipe, split.cohort.classes
        with _seeded(self.plan.training.seed):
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
        data = UltrasoundDataModule(
            split,
            recipe.batch_size,
            augment=recipe.augment,
            balance=recipe.balance,
            num_workers=self.hardware.workers if training.workers is None else training.workers,
            cache=self.cache,
        )
        # A subclass with metrics of its own may not log the recipe's.
        monitor = recipe.monitor if recipe.monitor in model.val_metrics.keys() else "val_loss"  # noqa: SIM118
        watch: dict[str, Any] = {"monitor": monitor, "mode": "min" if "loss" in monitor else "max"}
        saving: dict[str, Any] = {"enable_version_counter": False, "save_on_train_epoch_end": True}
        history = History(stage)
        callbacks: list[L.Callback] = [
            Reseed(training.seed),
            history,
            ModelCheckpoint(folder, "best", save_weights_only=True, **watch, **saving),
            ModelCheckpoint(folder, "latest", **saving),
        ]
        if recipe.grow and can_grow(model):
            callbacks.append(GrowImages())
        if recipe.patience:
            callbacks.append(EarlyStopping(patience=recipe.patience, check_on_train_epoch_end=True, **watch))
        trainer = L.Trainer(
            max_epochs=recipe.epochs,
            callbacks=callbacks,
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=sys.stdout.isatty(),
            num_sanity_val_steps=0,
            # Under SLURM, Lightning would start each fold from any requeue checkpoint in the working folder.
            default_root_dir=folder,
            plugins=[LightningEnvironment()],
            **self.hardware.trainer_options(),
        )
        latest = folder / "latest.ckpt"
        verb = "Resuming" if latest.exists() else "Training"
        log.info("%s the %s: up to %d epochs on %s.", verb, stage, recipe.epochs, self.hardware)
        model.to(memory_format=torch.channels_last)
        try:
            with _seeded(training.seed):
                trainer.fit(model, data, ckpt_path=latest if latest.exists() else None, weights_only=True)
        except SIGTERMException:
            # Lightning exits with 0 here, which a script or a scheduler takes for a finished run.
            raise SystemExit(128 + signal.SIGTERM) from None
        best = torch.load(folder / "best.ckpt", map_location="cpu", weights_only=True)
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
        return history.rows


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed torch for a while, and give the caller's random state back."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield
