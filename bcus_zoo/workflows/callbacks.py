"""The Lightning callbacks that the workflows give their own Trainers."""

import logging
import time
from typing import Any

import lightning as L
import torch

from bcus_zoo.datamodules.shares import mixed_seed

log = logging.getLogger("bcus_zoo")


class Reseed(L.Callback):
    """Checkpoints hold no random state, so each epoch's is made from the seed, the epoch and the rank."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        torch.manual_seed(mixed_seed(self.seed, trainer.current_epoch, trainer.global_rank))


class History(L.Callback):
    """A row of logged values for each epoch. It travels in checkpoints, so a resumed run's is whole."""

    def __init__(self, stage: str) -> None:
        self.stage = stage
        self.rows: list[dict[str, Any]] = []
        self._started = 0.0

    def on_train_epoch_start(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        self._started = time.perf_counter()

    def on_train_epoch_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        values = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        epoch, seconds = trainer.current_epoch + 1, round(time.perf_counter() - self._started, 1)
        self.rows.append({"stage": self.stage, "epoch": epoch, "seconds": seconds, **values})
        if trainer.progress_bar_callback is None and trainer.is_global_zero:
            shown = ", ".join(f"{name} {value:.3f}" for name, value in values.items())
            log.info("%s, epoch %d of %s (%.0f s): %s", self.stage, epoch, trainer.max_epochs, seconds, shown)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = list(state_dict["rows"])
