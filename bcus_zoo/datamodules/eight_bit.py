"""Batches that stay 8-bit until they are on the model's device."""

from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.datamodules.augmentation import Policy
from bcus_zoo.datamodules.batch import as_floats
from bcus_zoo.datamodules.dataset import UltrasoundDataset
from bcus_zoo.datamodules.ultrasound import UltrasoundDataModule


class EightBitDataModule(UltrasoundDataModule):
    """A grey scan crosses from worker to device in a twelfth of the bytes. The model gets the usual batch.

    It is for `Trainer.fit(model, data)` alone, which is what converts the batches of its loaders.
    """

    def dataset(self, cohort: Cohort, augment: bool | Policy = False) -> UltrasoundDataset:
        dataset = super().dataset(cohort, augment)
        dataset.eight_bit = True
        return dataset

    def on_after_batch_transfer(self, batch: dict[str, Any], dataloader_idx: int) -> dict[str, Any]:
        return as_floats(batch)
