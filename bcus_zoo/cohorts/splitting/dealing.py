"""Deals whole groups of images into parts, so that each part gets its share of every class."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

# A group above this share of the smallest part is dealt early, while small ones can still even things out.
LARGE = 0.25


def deal(
    labels: Sequence[Hashable], groups: Sequence[Hashable], shares: Sequence[float], seed: int | str
) -> NDArray[np.intp]:
    """For each image, the position of its part in `shares`.

    Every part holds every class if the groups allow it (for up to three classes), and earlier parts are
    served first if they do not. The result depends on the seed and the groups' ids, not on their order.
    """
    names, group_of = np.unique([str(group) for group in groups], return_inverse=True)
    classes, class_of = np.unique([str(label) for label in labels], return_inverse=True)
    counts = np.zeros((len(names), len(classes)))
    np.add.at(counts, (group_of, class_of), 1)
    targets = np.outer(np.divide(shares, sum(shares)), counts.sum(axis=0))

    # A hash, unlike a random generator, shuffles alike under every version of NumPy.
    order = sorted(range(len(names)), key=lambda g: hashlib.sha256(f"{seed} {names[g]}".encode()).digest())
    parts = _fill(counts, targets, order, {})
    if not all(counts[parts == part].any(axis=0).all() for part in range(len(shares))):
        covers = _covers(counts, order)[: len(shares)]
        parts = _fill(counts, targets, order, {g: part for part, cover in enumerate(covers) for g in cover})
    return parts[group_of]


def _fill(
    counts: NDArray[np.float64], targets: NDArray[np.float64], order: list[int], placed: dict[int, int]
) -> NDArray[np.intp]:
    """Gives each group to the part where it least raises the χ² distance from the targets."""
    parts = np.zeros(len(counts), np.intp)
    held = np.zeros_like(targets)
    small = counts.sum(axis=1) <= max(1, LARGE * targets.sum(axis=1).min())
    for group in sorted(order, key=lambda g: (g not in placed, small[g])):
        cost = (counts[group] * (held + counts[group] / 2) / targets).sum(axis=1)
        parts[group] = placed.get(group, cost.argmin())
        held[parts[group]] += counts[group]
    return parts


def _covers(counts: NDArray[np.float64], order: list[int]) -> list[list[int]]:
    """As many disjoint sets of groups as can be found, each holding every class."""
    kinds: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for group in sorted(order, key=lambda g: -counts[g].sum()):
        kinds[tuple(np.flatnonzero(counts[group]).tolist())].append(group)
    classes = counts.shape[1]
    choices = [
        choice
        for size in range(1, classes + 1)
        for choice in combinations(sorted(kinds), size)
        if len(set().union(*choice)) == classes
    ]
    covers = []
    while choices := [choice for choice in choices if all(kinds[kind] for kind in choice)]:
        # The fewest groups, then the least overlap, then the kinds that are most plentiful.
        best = min(choices, key=lambda c: (len(c), sum(map(len, c)), -sum(len(kinds[kind]) for kind in c)))
        covers.append([kinds[kind].pop() for kind in best])
    return covers
