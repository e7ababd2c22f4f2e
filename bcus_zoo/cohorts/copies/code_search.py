"""Finds landmark codes that nearly agree, comparing only a few pairs in a hundred.

The time still grows with the product of the two counts. Longer keys would miss more of the matches.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

# Only codes that agree on all the bits of one of these rows are compared. The bits are far enough from the
# blob's centre to vary between blobs, and far enough from each other to be nearly independent.
KEYS = np.array(
    [
        [9, 14, 34, 51, 74, 93, 105, 116],
        [11, 29, 41, 54, 77, 81, 110, 114],
        [18, 12, 46, 49, 73, 86, 98, 117],
        [21, 25, 50, 53, 75, 94, 109, 113],
        [10, 22, 33, 45, 78, 82, 102, 115],
        [13, 17, 38, 42, 76, 89, 106, 118],
    ]
)
BLOCK = 2**20


def similar_codes(
    queries: NDArray[np.uint8], known: NDArray[np.uint8], tolerance: int, most: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Positions in `queries` and in `known` of codes within `tolerance` bits, and by how many they differ.

    Each query keeps its `most` closest, so that a screen frame shared by all pictures cannot fill the memory.
    """
    # Each match is one number that sorts by query, then by distance.
    shape = (len(queries), tolerance + 1, len(known))
    if not all(shape):
        return np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.intp)
    matches = np.zeros(0, np.intp)
    # Each code as two words. Counting the bits that differ needs no unpacking, which matters for one image.
    asking, offering = (np.ascontiguousarray(codes).view(np.uint64).T for codes in (queries, known))
    for key in KEYS:
        found = [matches]
        for asked, offered in zip(_buckets(queries, key), _buckets(known, key), strict=True):
            step = max(1, BLOCK // max(1, len(offered)))
            for start in range(0, len(asked), step):
                block = asked[start : start + step]
                apart = np.bitwise_count(asking[0, block, None] ^ offering[0, offered])
                apart += np.bitwise_count(asking[1, block, None] ^ offering[1, offered])
                if len(close := np.flatnonzero(apart <= tolerance)):
                    rows, columns = np.divmod(close, len(offered))
                    numbers = (block[rows] * shape[1] + apart.ravel()[close]) * shape[2] + offered[columns]
                    found.append(_best(numbers, shape, most))
        matches = _best(np.concatenate(found), shape, most)
    query, distance, position = np.unravel_index(matches, shape)
    return query, position, distance


def _buckets(codes: NDArray[np.uint8], key: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    values = np.zeros(len(codes), np.uint8)
    for bit in key.tolist():
        values = values + values + (codes[:, bit // 8] & (128 >> bit % 8) > 0)
    order, ends = np.argsort(values, kind="stable"), np.bincount(values, minlength=256).cumsum().tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


def _best(matches: NDArray[np.intp], shape: tuple[int, int, int], most: int) -> NDArray[np.intp]:
    """Each query's closest matches, once each."""
    matches = np.sort(matches)
    matches = matches[np.diff(matches, prepend=-1) > 0]
    query = matches // (shape[1] * shape[2])
    kept = np.ones(len(matches), bool)
    kept[most:] = query[most:] != query[:-most]
    return matches[kept]
