"""A stage's two checkpoints, written so that a kill at any moment loses only the epoch under way."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning as L
import torch
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write
from bcus_zoo.models.rpf_eld.module import TEACHER_KEY
from bcus_zoo.workflows.callbacks import History

BEST, LATEST = "best.ckpt", "latest.ckpt"


class CheckpointFiles(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Lightning writes to the system's temporary folder and moves that: between disks, a plain copy.
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        # The student has its teacher already. A rebuilt one has another memory layout, and rounds otherwise.
        checkpoint.pop(TEACHER_KEY, None)
        return checkpoint


@dataclass(frozen=True)
class Goal:
    """Which epoch is best and when to stop, from the history alone, so that a resumed run decides alike.

    Lightning's callbacks forget the best epoch if the folder has moved, and that they had stopped early.
    """

    monitor: str
    epochs: int
    patience: int | None

    def best(self, rows: list[dict[str, Any]]) -> int:
        """The loss settles a tie: on a few images, an untrained network can already have the best AUC."""
        scores = [(_merit(row, self.monitor), _merit(row, "val_loss")) for row in rows]
        return scores.index(max(scores))

    def is_reached(self, rows: list[dict[str, Any]]) -> bool:
        if len(rows) >= self.epochs:
            return True
        if not rows or not self.patience:
            return False
        return len(rows) - 1 - self.best(rows) >= self.patience or not math.isfinite(rows[-1][self.monitor])


def _merit(row: dict[str, Any], name: str) -> float:
    value = row.get(name, math.nan)
    return -math.inf if math.isnan(value) else -value if "loss" in name else value


class KeepEpochs(Checkpoint):
    """Saves the best epoch and the latest, and ends the training when its goal is reached."""

    def __init__(self, folder: Path, history: History, goal: Goal) -> None:
        self.folder, self.history, self.goal = folder, history, goal

    def on_train_epoch_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        rows, goal = self.history.rows, self.goal
        if goal.monitor not in rows[-1]:
            raise InputError(
                f"No {goal.monitor} was logged to choose an epoch by. Log it in validation_step."
            )
        # The first process decides, in case a subclass logs a value that differs between them.
        is_best, is_last = trainer.strategy.broadcast(
            (goal.best(rows) == len(rows) - 1, goal.is_reached(rows))
        )
        if is_best:
            trainer.save_checkpoint(self.folder / BEST, weights_only=True)
        trainer.save_checkpoint(self.folder / LATEST, weights_only=False)  # last: it marks the epoch finished
        trainer.should_stop |= is_last
