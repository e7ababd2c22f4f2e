"""Stage 3: a region grown over superpixels from the seed.

Taking the cheapest neighbour at each step passes through the region of every threshold in turn, so one pass
gives all candidates, and running sums score them all.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.io.geometry import Box
from bcus_zoo.models.slic_svm.superpixels import Superpixels

Floats = NDArray[np.float64]

LARGEST_SHARE = 0.55  # of the picture; beyond it, growth has leaked into the tissue
TYPICAL_SHARE = 0.07
DISTANCE_COST = 4.0  # grey ranges for a walk across the picture: it stops growth from running down a shadow
TYPICAL_ASPECT = 1.5  # width over height
FAINTEST_EDGE = 0.005
BRIGHT_HANDICAP = (
    0.5  # few lesions are brighter than their surroundings, so that reading needs twice the edge
)


class Candidates(NamedTuple):
    """Nested regions: the k-th holds the superpixels `order[: k + 1]`."""

    order: NDArray[np.intp]
    areas: Floats
    perimeters: Floats
    contrasts: Floats
    """The mean step in grey level on leaving the region; positive round a dark one."""


def grow_by_threshold(
    superpixels: Superpixels,
    point: tuple[float, float],
    threshold: float | None = None,
    box: Box | None = None,
) -> Floats:
    """The paper's algorithm 1: take every neighbour whose mean is within `threshold` of the seed's.

    Without a threshold, the one that gives the strongest edge is used. Returns 1 or 0 for each superpixel.
    """
    start = superpixels.at(point)
    costs = np.abs(superpixels.means - superpixels.means[start])
    grown = candidates(superpixels, start, _confined(costs, superpixels, box))
    needed = np.maximum.accumulate(costs[grown.order])
    if threshold is None:
        reachable = np.append(needed[1:] > needed[:-1], True)
        plausible = reachable & (grown.areas <= LARGEST_SHARE * superpixels.labels.size)
        last = int(np.argmax(np.where(plausible, np.abs(grown.contrasts), -1)))
    else:
        last = int(np.searchsorted(needed, threshold)) - 1
    membership = np.zeros(len(superpixels))
    membership[grown.order[: last + 1]] = 1
    return membership


def grow_by_contrast(superpixels: Superpixels, point: tuple[float, float], box: Box | None = None) -> Floats:
    """Takes dark, near neighbours first. The regions on the way then vote, by the strength of their edges.

    Returns each superpixel's share of the vote.
    """
    size = superpixels.labels.size
    aspect = TYPICAL_ASPECT if box is None else (box.right - box.left) / (box.bottom - box.top)
    distances = np.hypot(*((superpixels.centres - point) / (aspect, 1)).T) / math.sqrt(size)
    start = superpixels.at(point)
    dark, bright = (
        candidates(
            superpixels,
            start,
            _confined(sign * superpixels.means + DISTANCE_COST * distances, superpixels, box),
            largest=LARGEST_SHARE * size if box is None else size,
        )
        for sign in (1, -1)
    )
    is_bright = -bright.contrasts.min() * BRIGHT_HANDICAP > dark.contrasts.max()
    grown, contrasts = (bright, -bright.contrasts) if is_bright else (dark, dark.contrasts)

    if box is None:
        log_size = np.log(grown.areas / (TYPICAL_SHARE * size))
        size_score = -log_size - 0.5 * log_size**2
    else:
        inscribed_ellipse = math.pi / 4 * (box.right - box.left) * (box.bottom - box.top)
        size_score = -30 * np.log(grown.areas / inscribed_ellipse) ** 2
    edge_score = 8 * np.log(np.maximum(contrasts, FAINTEST_EDGE))
    shape_score = 1.5 * np.log(grown.areas / grown.perimeters**2)
    scores = edge_score + shape_score + size_score
    votes = np.exp(scores - scores.max())
    membership = np.zeros(len(superpixels))
    membership[grown.order] = np.cumsum(votes[::-1])[::-1] / votes.sum()
    return membership


def candidates(superpixels: Superpixels, start: int, costs: Floats, largest: float = math.inf) -> Candidates:
    """Grows from `start`, cheapest neighbour first, up to the area `largest` or an infinite cost."""
    order = _cheapest_first(superpixels, start, costs, largest)
    steps = len(order)
    joins_at = np.full(len(superpixels), steps)
    joins_at[order] = np.arange(steps)
    one, other = joins_at[superpixels.pairs]

    def along_edge(values: NDArray[np.number]) -> Floats:
        # A border is part of the edge from when one side joins until the other does.
        opened = np.bincount(np.minimum(one, other), values, steps + 1)
        closed = np.bincount(np.maximum(one, other), values, steps + 1)
        return np.cumsum(opened - closed, dtype=np.float64)[:steps]

    outward_steps = np.sign(other - one) * np.diff(superpixels.means[superpixels.pairs], axis=0)[0]
    perimeters = along_edge(superpixels.shared) + np.cumsum(superpixels.exposed[order])
    contrasts = along_edge(superpixels.shared * outward_steps) / perimeters
    return Candidates(order, np.cumsum(superpixels.areas[order], dtype=np.float64), perimeters, contrasts)


def _cheapest_first(superpixels: Superpixels, start: int, costs: Floats, largest: float) -> NDArray[np.intp]:
    neighbours = superpixels.neighbours
    prices, areas, met = costs.tolist(), superpixels.areas.tolist(), np.isinf(costs).tolist()
    met[start] = True
    frontier, order, area = [(0.0, start)], [], 0
    while frontier and area < largest:
        _, taken = heapq.heappop(frontier)
        order.append(taken)
        area += areas[taken]
        for neighbour in neighbours[taken]:
            if not met[neighbour]:
                met[neighbour] = True
                heapq.heappush(frontier, (prices[neighbour], neighbour))
    return np.array(order)


def _confined(costs: Floats, superpixels: Superpixels, box: Box | None) -> Floats:
    if box is None:
        return costs
    x, y = superpixels.centres.T
    return np.where((box.left <= x) & (x <= box.right) & (box.top <= y) & (y <= box.bottom), costs, np.inf)
