"""The optimisers and learning-rate schedules that constructors name."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from bcus_zoo.errors import InputError

WARM_UP = 0.15


def _one_cycle(progress: float) -> float:
    if progress < WARM_UP:
        return 0.04 + 0.96 * progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2


# The share of the learning rate, by the share of training done.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "decay": lambda progress: 0.01**progress,
    "one-cycle": _one_cycle,
}
OPTIMIZERS: dict[str, tuple[type[torch.optim.Optimizer], dict[str, Any]]] = {
    "sgd": (torch.optim.SGD, {"momentum": 0.9}),
    "adam": (torch.optim.Adam, {}),
    "adamw": (torch.optim.AdamW, {}),
}


@dataclass(frozen=True)
class Optimisation:
    """An optimiser and a schedule by name, checked when the model is built rather than when it trains."""

    optimizer: str
    lr: float
    weight_decay: float
    schedule: str

    def __post_init__(self) -> None:
        for kind, known in (("optimizer", OPTIMIZERS), ("schedule", SCHEDULES)):
            if getattr(self, kind) not in known:
                raise InputError(f'There is no {kind} "{getattr(self, kind)}". Choose {", ".join(known)}.')

    def build(self, parameters: Iterable[Any], fused: bool) -> torch.optim.Optimizer:
        kind, options = OPTIMIZERS[self.optimizer]
        settings = {"lr": self.lr, "weight_decay": self.weight_decay, "fused": fused or None, **options}
        return kind(parameters, **settings)

    def factor(self, step: int, steps: float) -> float:
        return SCHEDULES[self.schedule](min(step / max(steps, 1), 1.0))
