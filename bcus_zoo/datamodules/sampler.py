"""Drawing the classes equally often."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch.utils.data import Sampler


class BalancedSampler(Sampler[int]):
    """An epoch of the usual length in which every class has the same share.

    Unlike weighted draws with replacement, no image comes twice before its whole class has come once.
    """

    def __init__(self, labels: Sequence[int]) -> None:
        self.labels = torch.tensor(labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[int]:
        classes = self.labels.unique()
        share = math.ceil(len(self) / len(classes))
        drawn = []
        for label in classes:
            members = (self.labels == label).nonzero()[:, 0]
            rounds = [members[torch.randperm(len(members))] for _ in range(math.ceil(share / len(members)))]
            drawn.append(torch.cat(rounds)[:share])
        epoch = torch.cat(drawn)
        yield from epoch[torch.randperm(len(epoch))][: len(self)].tolist()
