"""Resized images, kept within a budget so that epochs, stages and folds decode each once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.heap import Arena
from typing import Any

import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.loading import map_cases
from bcus_zoo.datamodules.samples import Sample, prepare
from bcus_zoo.datamodules.shared_memory import can_hand_over, shared_block
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.errors import InputError

DEFAULT_GB = 2.0
_PICTURES = ("image", "mask", "elastogram")


@dataclass(frozen=True)
class _Kept:
    """A sample whose pictures lie in a shared block, each at an offset and with a shape."""

    rest: Sample
    block: Arena
    places: dict[str, tuple[int, tuple[int, ...]]]

    def sample(self) -> Sample:
        # Copies, so that a transform that works in place cannot change what later epochs see.
        pictures: dict[str, Any] = {
            name: np.ndarray(shape, np.uint8, self.block.buffer, offset).copy()
            for name, (offset, shape) in self.places.items()
        }
        return replace(self.rest, **pictures)


@dataclass
class Samples:
    """The sample of each case: from the cache if it had room, and otherwise decoded at each access."""

    cases: list[Case]
    spec: InputSpec
    kept: dict[int, _Kept]

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> Sample:
        kept = self.kept.get(int(index))
        return prepare(self.cases[index], self.spec) if kept is None else kept.sample()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({} if can_hand_over() else {"kept": {}})


class SampleCache:
    """Keeps the samples of one spec, in the order in which they are asked for, until its budget is spent.

    Every epoch reads every image, so evicting one for another would gain nothing.

    Args:
        gb: The budget, in gigabytes. 0 keeps nothing.

    Attributes:
        used: The bytes kept.
        processes: How many training processes on this machine divide the budget among them.
    """

    def __init__(self, gb: float = DEFAULT_GB) -> None:
        check_budget(gb)
        self.gb, self.processes, self.used = gb, 1, 0
        self._spec: InputSpec | None = None
        self._kept: dict[Case, _Kept] = {}

    def fetch(self, cases: Iterable[Case], spec: InputSpec) -> Samples:
        if spec != self._spec:
            self._spec, self._kept, self.used = spec, {}, 0
        wanted = list(cases)
        self._keep([case for case in wanted if case not in self._kept], spec)
        return Samples(wanted, spec, {i: self._kept[c] for i, c in enumerate(wanted) if c in self._kept})

    def _keep(self, cases: list[Case], spec: InputSpec) -> None:
        largest = math.prod(spec.size) * (3 + spec.mask + 3 * spec.elastogram)  # all in colour
        room = min(int(self.gb * 1e9 / self.processes) - self.used, largest * len(cases))
        if room < largest:
            return
        block, end = shared_block(room), 0  # pages that are never written take no memory
        made = map_cases(partial(prepare, spec=spec), cases, "Resizing" if self.processes == 1 else None)
        for case, sample in zip(cases, made, strict=True):
            places = {}
            for name in _PICTURES:
                if (picture := getattr(sample, name)) is not None:
                    np.ndarray(picture.shape, np.uint8, block.buffer, end)[:] = picture
                    places[name] = end, picture.shape
                    end += picture.size
                    self.used += picture.size
            emptied: dict[str, Any] = dict.fromkeys(places)
            self._kept[case] = _Kept(replace(sample, **emptied), block, places)
            if room - end < largest:
                break

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({} if can_hand_over() else {"_kept": {}, "used": 0})


def check_budget(gb: float) -> None:
    if not 0 <= gb < math.inf:
        raise InputError(f"The cache's budget is {gb} GB. Make it a number of gigabytes, 0 or more.")
