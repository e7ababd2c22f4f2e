"""Finds copies of a picture: rescaled, recropped, recompressed, mirrored or with calipers added."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from scipy.cluster.hierarchy import DisjointSet

from bcus_zoo.cohorts.copies.alignment import Likeness, likeness
from bcus_zoo.cohorts.copies.candidates import Candidate, by_landmarks, by_layout
from bcus_zoo.cohorts.copies.fingerprint import Fingerprint

LEAST_LIKENESS = 0.35  # neighbouring frames reach this; unrelated scans stay under 0.25
CLEAR_LIKENESS = 0.6
CERTAIN_LIKENESS = 0.85
MOST_MARKED_VERSIONS = 3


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
    return pairs + [(positions[first], positions[second]) for first, second in _link(distinct)]


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets of positions below `count` that the pairs link, those of one position included."""
    linked = DisjointSet(range(count))
    for first, second in pairs:
        linked.merge(first, second)
    return [sorted(members) for members in linked.subsets()]


def verify(candidate: Candidate, fingerprints: Sequence[Fingerprint]) -> Likeness:
    first, second = fingerprints[candidate.first].thumbnail, fingerprints[candidate.second].thumbnail
    return likeness(first[:, ::-1] if candidate.mirrored else first, second, candidate.warp)


def _link(fingerprints: Sequence[Fingerprint]) -> list[tuple[int, int]]:
    linked = DisjointSet(range(len(fingerprints)))
    links, doubtful = [], []
    for candidate in chain(by_landmarks(fingerprints), by_layout(fingerprints)):
        pair = candidate.first, candidate.second
        if linked.connected(*pair):
            continue
        found = verify(candidate, fingerprints)
        if found.score >= (CERTAIN_LIKENESS if found.patchy else CLEAR_LIKENESS):
            linked.merge(*pair)
            links.append(pair)
        elif found.score >= LEAST_LIKENESS or found.patchy:
            doubtful.append((pair, found))

    # A picture has few marked-up versions. Where many differ in a patch, what they share is a screen frame.
    patchy = [(linked[first], linked[second]) for (first, second), found in doubtful if found.patchy]
    crowds = (crowd for crowd in connected(len(linked), patchy) if len(crowd) > MOST_MARKED_VERSIONS)
    framed = set(chain.from_iterable(crowds))
    return links + [
        pair
        for pair, found in doubtful
        if framed.isdisjoint(linked[position] for position in pair)
        and found.score >= LEAST_LIKENESS
        and (found.middle >= CLEAR_LIKENESS or not found.patchy)
    ]
