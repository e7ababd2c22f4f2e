"""Finds copies of a picture: rescaled, recropped, recompressed, mirrored or with calipers added."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from scipy.cluster.hierarchy import DisjointSet

from bcus_zoo.cohorts.alignment import likeness
from bcus_zoo.cohorts.candidates import Candidate, by_landmarks, by_layout
from bcus_zoo.cohorts.fingerprint import Fingerprint

LEAST_LIKENESS = 0.35


def find_copies(fingerprints: Sequence[Fingerprint]) -> list[tuple[int, int]]:
    """Enough pairs of positions to link every picture with all its copies; see `connected`."""
    twins = defaultdict(list)
    for position, fingerprint in enumerate(fingerprints):
        if not fingerprint.blank:
            twins[fingerprint.digest].append(position)
    pairs = [(first, other) for first, *others in twins.values() for other in others]
    if len(twins) < 2:
        return pairs

    # In the order of their digests, so that ties fall alike whatever the order of the cases.
    positions = [twins[digest][0] for digest in sorted(twins)]
    distinct = [fingerprints[position] for position in positions]
    linked = DisjointSet(range(len(distinct)))
    for candidate in chain(by_landmarks(distinct), by_layout(distinct)):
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


def verify(candidate: Candidate, fingerprints: Sequence[Fingerprint]) -> float:
    """How alike the two pictures are, up to 1."""
    first, second = fingerprints[candidate.first].thumbnail, fingerprints[candidate.second].thumbnail
    return likeness(first[:, ::-1] if candidate.mirrored else first, second, candidate.warp)
