"""Training on small images first. Early epochs learn as much from them, in a fraction of the time."""

from typing import Any

import lightning as L
from torch.nn import functional as F

from bcus_zoo.models.layers import Encoder
from bcus_zoo.models.lesion_zoom.view import View

SHARES = (0.6, 0.8, 1.0)
"""The share of the full size, in each third of the epochs."""
STEP, SMALLEST = 16, 64
ANY_SIZE = ("ResNet", "VGG", "EfficientNet", "EfficientNetFeatures", "MobileNetV3", "MobileNetV3Features")


def size_at(epoch: int, epochs: int, full: tuple[int, int]) -> tuple[int, int]:
    """The last epoch, and so the only one of a run of one, is always at the full size."""
    share = SHARES[-1 - (epochs - 1 - epoch) * len(SHARES) // epochs]
    height, width = (min(side, max(SMALLEST, round(side * share / STEP) * STEP)) for side in full)
    return full if share == 1 else (height, width)


def can_grow(model: L.LightningModule) -> bool:
    """Only these convolutional networks are known to take any size, and only in the zoo's own models."""
    encoders = [layer.backbone for layer in model.modules() if isinstance(layer, Encoder | View)]
    own = type(model).__module__.startswith("bcus_zoo.")
    return own and bool(encoders) and all(type(each).__name__ in ANY_SIZE for each in encoders)


class GrowImages(L.Callback):
    """Shrinks each training batch's images and masks. Validation and prediction keep the full size."""

    def on_train_batch_start(
        self, trainer: L.Trainer, pl_module: L.LightningModule, batch: Any, batch_idx: int
    ) -> None:
        full = tuple(batch["image"].shape[2:])
        size = size_at(trainer.current_epoch, trainer.max_epochs or 1, full)
        if size != full:
            batch["image"] = F.interpolate(batch["image"], size, mode="bilinear", antialias=True)
            if "mask" in batch:
                batch["mask"] = F.interpolate(batch["mask"], size, mode="nearest-exact")
