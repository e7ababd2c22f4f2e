"""Finds copies of a picture: rescaled, recropped, recompressed, mirrored or with calipers added.

Pictures that share a few landmarks are candidates, and each candidate is then checked by alignment.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from bcus_zoo.cohorts.alignment import fit_warp, likeness
from bcus_zoo.cohorts.code_search import similar_codes
from bcus_zoo.cohorts.fingerprint import Fingerprint
from bcus_zoo.cohorts.landmarks import SIDE, mirror_codes

TOLERANCE = 28  # bits of a code
FEWEST_LANDMARKS = 2
MOST_CANDIDATES = 8  # for each picture, which keeps the time linear when all share a screen frame
LEAST_LIKENESS = 0.6


class Candidate(NamedTuple):
    """Two pictures and their matched points. If `mirrored`, the first is to be flipped, and its points are."""

    first: int
    second: int
    mirrored: bool
    first_points: NDArray[np.float64]
    second_points: NDArray[np.float64]


def find_copies(fingerprints: Sequence[Fingerprint]) -> list[tuple[int, int]]:
    """Enough pairs of positions to link every picture with all its copies; see `connected`."""
    twins = defaultdict(list)
    for position, fingerprint in enumerate(fingerprints):
        if not fingerprint.blank:
            twins[fingerprint.digest].append(position)
    pairs = [(first, other) for first, *others in twins.values() for other in others]

    # In the order of their digests, so that ties fall alike whatever the order of the cases.
    positions = [twins[digest][0] for digest in sorted(twins)]
    distinct = [fingerprints[position] for position in positions]
    linked = DisjointSet(range(len(distinct)))
    for candidate in candidates(distinct):
        first, second = candidate.first, candidate.second
        if not linked.connected(first, second) and verify(candidate, distinct) >= LEAST_LIKENESS:
            linked.merge(first, second)
            pairs.append((positions[first], positions[second]))
    return pairs


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets of positions below `count` that the pairs link, those of one position included."""
    linked = DisjointSet(range(count))
    for first, second in pairs:
        linked.merge(first, second)
    return [sorted(members) for members in linked.subsets()]


def candidates(fingerprints: Sequence[Fingerprint]) -> Iterator[Candidate]:
    """Pairs that share landmarks, those that share the most first."""
    if not fingerprints:
        return
    count = len(fingerprints)
    codes = np.concatenate([f.landmarks.codes for f in fingerprints])
    points = np.concatenate([f.landmarks.points for f in fingerprints]).astype(np.float64)
    owner = np.repeat(np.arange(count), [len(f.landmarks.codes) for f in fingerprints])
    asked, found = similar_codes(np.concatenate([codes, mirror_codes(codes)]), codes, TOLERANCE)
    mirrored, asked = np.divmod(asked, max(1, len(codes)))

    # A match is usually found from both its ends, and counts once.
    ends = np.minimum(asked, found) * len(codes) + np.maximum(asked, found)
    ends, mirrored = np.divmod(np.unique((ends * 2 + mirrored)[owner[asked] != owner[found]]), 2)
    one, other = np.divmod(ends, max(1, len(codes)))
    pair = (owner[one] * count + owner[other]) * 2 + mirrored
    order = np.argsort(pair, kind="stable")
    _, starts, votes = np.unique(pair[order], return_index=True, return_counts=True)

    tried = [0] * count
    for best in np.argsort(-votes, kind="stable")[: np.count_nonzero(votes >= FEWEST_LANDMARKS)]:
        matches = order[starts[best] : starts[best] + votes[best]]
        first, second = int(owner[one[matches[0]]]), int(owner[other[matches[0]]])
        if min(tried[first], tried[second]) >= MOST_CANDIDATES:
            continue
        tried[first] += 1
        tried[second] += 1
        flip, own = bool(mirrored[matches[0]]), points[one[matches]]
        yield Candidate(
            first, second, flip, own * (-1, 1) + (SIDE - 1, 0) if flip else own, points[other[matches]]
        )


def verify(candidate: Candidate, fingerprints: Sequence[Fingerprint]) -> float:
    """How alike the two pictures are, up to 1."""
    warp, agreeing = fit_warp(candidate.first_points, candidate.second_points)
    if agreeing < FEWEST_LANDMARKS:
        return 0.0
    first = fingerprints[candidate.first].thumbnail
    return likeness(
        first[:, ::-1] if candidate.mirrored else first, fingerprints[candidate.second].thumbnail, warp
    )
