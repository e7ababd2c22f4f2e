"""One plain Lightning Trainer for every contender that needs one."""

import tempfile
import time
from typing import Any

import lightning as L

from benchmarks.speed.epochs import Epoch


class _Clock(L.Callback):
    def __init__(self) -> None:
        self.epochs: list[Epoch] = []

    def on_train_epoch_start(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        self.images = 0

    def on_train_batch_start(self, trainer: L.Trainer, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self.images += len(batch["image"])

    def on_train_epoch_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        self.epochs.append(Epoch(time.time(), self.images, float(trainer.callback_metrics["val_auc"])))


def timed_fit(
    model: L.LightningModule, epochs: int, precision: Any, *data: Any, checkpoints: bool = False
) -> list[Epoch]:
    clock = _Clock()
    with tempfile.TemporaryDirectory() as folder:
        L.Trainer(
            accelerator="cpu",
            max_epochs=epochs,
            precision=precision,
            callbacks=[clock],
            default_root_dir=folder,
            enable_checkpointing=checkpoints,
            logger=False,
            enable_progress_bar=False,
            num_sanity_val_steps=0,
        ).fit(model, *data)
    return clock.epochs
