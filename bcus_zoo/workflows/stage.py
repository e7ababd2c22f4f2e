"""One network's epochs under a Lightning Trainer: the part of a run that every process takes part in."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning as L
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException

from bcus_zoo.cohorts.splits import Split
from bcus_zoo.datamodules.cache import SampleCache
from bcus_zoo.datamodules.eight_bit import EightBitDataModule
from bcus_zoo.datamodules.shares import seeded
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.workflows.callbacks import History, Reseed
from bcus_zoo.workflows.checkpoints import LATEST, CheckpointFiles, Goal, KeepEpochs
from bcus_zoo.workflows.ddp import TeamStrategy
from bcus_zoo.workflows.growing import GrowImages, can_grow
from bcus_zoo.workflows.hardware import Hardware
from bcus_zoo.workflows.launch import Layout
from bcus_zoo.workflows.recipes import Recipe


@dataclass(frozen=True)
class Stage:
    """What the first process has decided. `epochs_done` are in the folder's latest checkpoint."""

    name: str
    model: UltrasoundModule
    recipe: Recipe
    goal: Goal
    folder: Path
    epochs_done: int
    seed: int
    hardware: Hardware
    workers: int
    progress_bar: bool

    def train(self, split: Split, cache: SampleCache, layout: Layout) -> list[dict[str, Any]]:
        """Returns the history, that of earlier epochs included."""
        recipe, history = self.recipe, History(self.name)
        data = EightBitDataModule(
            split,
            recipe.batch_size,
            augment=recipe.augment,
            balance=recipe.balance,
            num_workers=self.workers,
            cache=cache,
        )
        data.first_epoch = self.epochs_done
        callbacks: list[L.Callback] = [
            Reseed(self.seed),
            history,
            KeepEpochs(self.folder, history, self.goal),
        ]
        if recipe.grow and can_grow(self.model):
            callbacks.append(GrowImages())
        alone = layout.processes == 1
        trainer = L.Trainer(
            max_epochs=recipe.epochs,
            callbacks=callbacks,
            logger=False,
            enable_model_summary=False,
            enable_progress_bar=self.progress_bar,
            num_sanity_val_steps=0,
            # Under SLURM, Lightning would start each fold from any requeue checkpoint in the working folder.
            default_root_dir=self.folder,
            plugins=[CheckpointFiles(), LightningEnvironment()] if alone else [CheckpointFiles()],
            strategy="auto" if alone else TeamStrategy(layout, self.model),
            num_nodes=layout.nodes,
            **self.hardware.trainer_options(layout.devices),
        )
        latest = self.folder / LATEST if self.epochs_done else None
        try:
            with seeded(self.seed):
                trainer.fit(self.model, data, ckpt_path=latest, weights_only=True)
        except SIGTERMException:
            # Lightning exits with 0 here, which a script or a scheduler takes for a finished run.
            raise SystemExit(128 + signal.SIGTERM) from None
        return history.rows
