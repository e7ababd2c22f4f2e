"""Which images each training process gets. None is repeated to make the shares equal."""

import math
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils.data import DistributedSampler

from bcus_zoo.errors import InputError


class Draw(int):
    """A position in a dataset, with the seed of its augmentation: the one way to reach a running worker."""

    seed: int


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch on the CPU for a while, and give the caller's random state back."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))  # it refuses NumPy's integers
        yield


def mixed_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


class Share(DistributedSampler[int]):
    """Lightning leaves a `DistributedSampler` as it is, and would pad any other."""

    def __init__(self, images: Any, processes: int, rank: int, fewest: int, part: str) -> None:
        super().__init__(images, processes, rank)
        self.images = len(images)
        if processes > 1 and self.images < fewest * processes:
            raise InputError(
                f"{self.images} {part} images are too few for {processes} processes, which need {fewest} "
                "each. Use fewer devices."
            )


class TrainingShare(Share):
    """Every process draws the same epoch from `order`, and takes its own part of it.

    Order and augmentation follow from the seed and the epoch alone, so they do not depend on the number of
    workers, nor on whether the run was resumed. What is left over after equal shares sits out the epoch.
    """

    def __init__(self, order: Any, processes: int, rank: int, seed: int, epoch: int = 0) -> None:
        super().__init__(order, processes, rank, 2, "training")  # batch norm cannot train on one image
        self.order: Iterable[int] = order
        self.seed, self.epoch = seed, epoch

    def __len__(self) -> int:
        return self.images // self.num_replicas

    def __iter__(self) -> Iterator[int]:
        with seeded(mixed_seed(self.seed, self.epoch)):
            draws = list(zip(list(self.order), torch.randint(2**31, (self.images,)).tolist(), strict=True))
        self.epoch += 1  # for loops that never call `set_epoch`
        for position, seed in draws[self.rank :: self.num_replicas][: len(self)]:
            draw = Draw(position)
            draw.seed = seed
            yield draw


class ScoringShare(Share):
    """The batches that one process would make, dealt out whole, so that even a loss by batch is the same.

    Attributes:
        batch_size: The one asked for, or less where a process would otherwise get no batch.
    """

    def __init__(self, images: Sized, processes: int, rank: int, batch_size: int) -> None:
        super().__init__(images, processes, rank, 1, "validation or test")
        enough = math.ceil(self.images / batch_size) >= processes
        self.batch_size = batch_size if enough else self.images // processes
        self.own = [i for i in range(self.images) if i // self.batch_size % processes == rank]

    def __len__(self) -> int:
        return len(self.own)

    def __iter__(self) -> Iterator[int]:
        return iter(self.own)
