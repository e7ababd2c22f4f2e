"""Finds landmark codes that nearly agree, without comparing every one with every other."""

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.landmarks import CODE_BYTES

BITS = CODE_BYTES * 8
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
# A code that matches many others is part of a screen's frame, or of a run of copies. A few links suffice.
MOST_MATCHES = 12
BLOCK = 2**22


def similar_codes(
    queries: NDArray[np.uint8], known: NDArray[np.uint8], tolerance: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Positions in `queries` and in `known` of codes that differ in at most `tolerance` bits."""
    found = [np.zeros(0, np.intp)]
    for key in KEYS:
        for asked, offered in zip(_buckets(queries, key), _buckets(known, key), strict=True):
            if not (len(asked) and len(offered)):
                continue
            offered_signs = _signs(known[offered]).T
            step = max(1, BLOCK // len(offered))
            for start in range(0, len(asked), step):
                block = asked[start : start + step]
                rows, columns = _closest(_signs(queries[block]) @ offered_signs, BITS - 2 * tolerance)
                found.append(block[rows] * len(known) + offered[columns])
    return np.divmod(np.unique(np.concatenate(found)), max(1, len(known)))


def _buckets(codes: NDArray[np.uint8], key: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    values = np.packbits(codes[:, key // 8] & (128 >> key % 8) > 0, axis=1)[:, 0]
    return np.split(np.argsort(values, kind="stable"), np.cumsum(np.bincount(values, minlength=256))[:-1])


def _signs(codes: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.unpackbits(codes, axis=1).astype(np.float32) * 2 - 1


def _closest(agreement: NDArray[np.float32], least: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    rows, columns = np.divmod(np.flatnonzero(agreement >= least), agreement.shape[1])
    order = np.lexsort((-agreement[rows, columns], rows))
    kept = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_MATCHES]
    return rows[kept], columns[kept]
