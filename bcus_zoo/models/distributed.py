"""What differs when Lightning runs a model in several processes."""

import multiprocessing
from typing import Any

import lightning as L
import torch
from torch import Tensor
from torch.utils.data import DistributedSampler

from bcus_zoo.datamodules.shares import Share


def is_padding(loader: Any, batch_idx: int, rows: int) -> Tensor:
    """Which rows of a batch are repeats, added by the sampler so that all processes get as many."""
    sampler = getattr(loader, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or isinstance(sampler, Share) or loader.batch_size is None:
        return torch.zeros(rows, dtype=torch.bool)
    own_positions = batch_idx * loader.batch_size + torch.arange(rows)
    cases: Any = sampler.dataset
    return own_positions * sampler.num_replicas + sampler.rank >= len(cases)


def is_handing_back(trainer: L.Trainer | None) -> bool:
    """Whether this is a spawned process at its end, from which only the state dict reaches the caller."""
    spawned = multiprocessing.parent_process() is not None
    return spawned and trainer is not None and trainer.state.finished and trainer.world_size > 1
