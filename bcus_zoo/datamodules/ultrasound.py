"""The LightningDataModule for B-mode scans."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lightning as L
import torch
from torch.utils.data import DataLoader, RandomSampler

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.splits import Split, split_cohort
from bcus_zoo.cohorts.survey import check_cohort
from bcus_zoo.datamodules.augmentation import Policy
from bcus_zoo.datamodules.batch import collate
from bcus_zoo.datamodules.cache import DEFAULT_GB, SampleCache
from bcus_zoo.datamodules.dataset import UltrasoundDataset
from bcus_zoo.datamodules.sampler import BalancedSampler
from bcus_zoo.datamodules.shares import ScoringShare, TrainingShare
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.errors import InputError


class UltrasoundDataModule(L.LightningDataModule):
    """Reads, checks and splits a cohort, and serves it at the size that the attached model asks for.

    Args:
        data: A folder, a table, a `Cohort`, or a ready `Split`.
        batch_size: Images a batch, in each process.
        spec: The input to prepare; by default the attached model's, read at each `setup`.
        augment: `True` for the model's policy, `False`, a policy's name, or albumentations transforms.
        balance: Draw the classes equally often in training.
        validation: The share of the data kept for validation.
        test: The share kept for the test.
        split_seed: Seeds the split, and nothing else.
        allow_leaks: Accept a split of the user's that has a patient or a copy on two sides.
        num_workers: Loader processes. Images are already resized, so 0 keeps up with a CPU.
        reading: Options for `read_cohort`.
        cache_gb: The most memory that resized images take on one machine. The rest are decoded as needed.
        cache: Shares resized images with other DataModules, under a budget of its own.
    """

    def __init__(
        self,
        data: str | Path | Cohort | Split,
        batch_size: int = 16,
        *,
        spec: InputSpec | None = None,
        augment: bool | Policy = True,
        balance: bool = False,
        validation: float = 0.15,
        test: float = 0.15,
        split_seed: int = 0,
        allow_leaks: bool = False,
        num_workers: int = 0,
        reading: Mapping[str, Any] | None = None,
        cache_gb: float = DEFAULT_GB,
        cache: SampleCache | None = None,
    ) -> None:
        super().__init__()
        if batch_size < 1:
            raise InputError(f"The batch size is {batch_size}. Make it 1 or more.")
        if not isinstance(data, Split):
            cohort = read_cohort(data, **(reading or {}))
            check_cohort(cohort)
            data = split_cohort(
                cohort, seed=split_seed, validation=validation, test=test, allow_leaks=allow_leaks
            )
        self.split = data
        self.batch_size, self.num_workers = int(batch_size), int(num_workers)
        self.spec, self.augment, self.balance = spec, augment, balance
        self.cache = cache or SampleCache(cache_gb)
        # Workers start on an epoch before Lightning says which it is, so a resumed run tells it here.
        self.first_epoch = 0
        self._shared_seed = 0

    @property
    def cohort(self) -> Cohort:
        return self.split.cohort

    @property
    def classes(self) -> tuple[str, ...]:
        return self.cohort.classes

    def setup(self, stage: str | None = None) -> None:
        """Refuse data that the model cannot use, before any training."""
        if stage == "fit" and self.trainer is not None and self._processes > 1:
            self._shared_seed = self.trainer.strategy.broadcast(int(torch.randint(2**31, ())))
        if stage == "fit" and self._model is not None:
            self._model.check_training_data(self.split.train)

    def dataset(self, cohort: Cohort, augment: bool | Policy = False) -> UltrasoundDataset:
        """The plain Dataset over some cases, as the attached model wants them."""
        self.cache.processes = self.trainer.num_devices if self.trainer and self._processes > 1 else 1
        model = self._model
        spec = self.spec or (InputSpec() if model is None else model.input_spec)
        if model is None:
            return UltrasoundDataset(cohort, spec, self.classes, augment, self.cache)
        return UltrasoundDataset(model.usable_part(cohort), spec, model.classes, augment, self.cache)

    def train_dataloader(self) -> DataLoader[dict[str, Any]]:
        dataset = self.dataset(self.split.train, self.augment)
        order: Any = BalancedSampler(dataset.labels) if self.balance else RandomSampler(dataset)
        # Starting a pass draws the workers' seed, and Lightning starts the first pass at another moment than
        # the rest. From torch's own generator, that draw would set a resumed run apart.
        seed = int(torch.randint(2**31, ()))
        worker_seeds = torch.Generator().manual_seed(seed)
        if self._processes > 1 or self.num_workers:
            seed = self._shared_seed if self._processes > 1 else seed
            order = TrainingShare(order, self._processes, self._rank, seed, self.first_epoch)
        # Batch norm cannot train on one image, and a batch of two or three gives gradients that undo epochs
        # of work. Which images sit out changes with every epoch.
        batches, left_over = divmod(len(order), self.batch_size)
        scant_last = batches > 0 and left_over <= max(1, self.batch_size // 4)
        return self._loader(dataset, sampler=order, generator=worker_seeds, drop_last=scant_last)

    def val_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._scoring_loader(self.dataset(self.split.val))

    def test_dataloader(self) -> DataLoader[dict[str, Any]]:
        cases = self.split.test
        if self._model is not None:
            unseen = self._model.unseen_part(cases)
            if left_out := len(cases) - len(unseen):
                message = f"{left_out} test images are left out: the model has seen them, or their patients."
                warnings.warn(message, stacklevel=2)
            cases = unseen
        return self._scoring_loader(self.dataset(cases))

    def predict_dataloader(self) -> DataLoader[dict[str, Any]]:
        return self._loader(self.dataset(self.split.test))

    @property
    def _model(self) -> Any:
        """The attached model, if it is one of the zoo's kind."""
        model = None if self.trainer is None else self.trainer.lightning_module
        return model if hasattr(model, "input_spec") else None

    @property
    def _processes(self) -> int:
        """1 once processes that a Trainer spawned have ended."""
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        return self.trainer.world_size if self.trainer is not None and is_distributed else 1

    @property
    def _rank(self) -> int:
        return self.trainer.global_rank if self.trainer is not None and self._processes > 1 else 0

    def _scoring_loader(self, dataset: UltrasoundDataset) -> DataLoader[dict[str, Any]]:
        if self._processes == 1:
            return self._loader(dataset)
        share = ScoringShare(dataset, self._processes, self._rank, self.batch_size)
        return self._loader(dataset, sampler=share, batch_size=share.batch_size)

    def _loader(self, dataset: UltrasoundDataset, **options: Any) -> DataLoader[dict[str, Any]]:
        options.setdefault("batch_size", self.batch_size)
        return DataLoader(
            dataset,
            collate_fn=collate,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            pin_memory=torch.cuda.is_available(),
            **options,
        )
