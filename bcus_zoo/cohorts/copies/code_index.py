"""Known landmark codes, sorted once by each key, so that one image's can be looked up at once."""

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.copies.code_search import KEYS

BUCKETS = 256
AT_ONCE = 96
"""Queries whose candidates fit the cache."""

Positions = NDArray[np.intp]


class CodeIndex:
    """Finds what `similar_codes` finds, for a set of codes that is searched again and again."""

    def __init__(self, known: NDArray[np.uint8]) -> None:
        buckets = _buckets(known).ravel()
        self.positions = np.argsort(buckets, kind="stable") // len(KEYS)
        self.words = np.ascontiguousarray(_words(known)[:, self.positions])
        self.sizes = np.bincount(buckets, minlength=BUCKETS * len(KEYS))
        self.starts = self.sizes.cumsum() - self.sizes

    def similar(self, queries: NDArray[np.uint8], tolerance: int, most: int) -> tuple[Positions, Positions]:
        """Positions of queries, and of the `most` closest known codes within `tolerance` bits of each."""
        found = [np.zeros((2, 0), np.intp)]
        for start in range(0, len(queries), AT_ONCE):
            asked, known = self._closest(queries[start : start + AT_ONCE], tolerance, most)
            found.append(np.stack([start + asked, known]))
        asked, known = np.concatenate(found, axis=1)
        return asked, known

    def _closest(self, queries: NDArray[np.uint8], tolerance: int, most: int) -> tuple[Positions, Positions]:
        buckets, words = _buckets(queries).ravel(), _words(queries).repeat(len(KEYS), axis=1)
        starts, sizes = self.starts[buckets], self.sizes[buckets]
        ends = sizes.cumsum()
        # The first word alone rules out nearly all of a bucket.
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        offered = np.concatenate([self.words[0, start:end] for start, end in spans])
        apart = np.bitwise_count(offered ^ words[0].repeat(sizes))
        near = np.flatnonzero(apart <= tolerance)
        search = np.searchsorted(ends, near, side="right")
        entry = near - (ends - sizes - starts)[search]
        distance = apart[near] + np.bitwise_count(self.words[1, entry] ^ words[1, search])
        close = distance <= tolerance

        shape = len(queries), tolerance + 1, max(1, len(self.positions))
        matches = search[close] // len(KEYS), distance[close], self.positions[entry[close]]
        asked, _, known = np.unravel_index(np.unique(np.ravel_multi_index(matches, shape)), shape)
        is_kept = np.arange(len(asked)) - np.searchsorted(asked, asked) < most
        return asked[is_kept], known[is_kept]


def _buckets(codes: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """N×keys, numbered through all the keys."""
    values = np.packbits(np.unpackbits(codes, axis=1).take(KEYS.ravel(), axis=1), axis=1)
    return values + BUCKETS * np.arange(len(KEYS), dtype=np.uint16)


def _words(codes: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.ascontiguousarray(codes).view(np.uint64).T
