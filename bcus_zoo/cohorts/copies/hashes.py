"""The image hash that saved models carry. Its layout is a file format.

    8 bytes     the start of the SHA-256 of the thumbnail
    24 × 16     the landmarks' codes, sorted, then zeros for those missing

The landmarks' positions, sizes and brightness are left out, so the codes cannot be laid out as a picture.
A blank image's hash is all zeros and matches nothing.
"""

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.copies.code_index import CodeIndex
from bcus_zoo.cohorts.copies.fingerprint import DIGEST_BYTES, Fingerprint
from bcus_zoo.cohorts.copies.landmarks import CODE_BYTES, COUNT, mirror_codes

HASH_BYTES = DIGEST_BYTES + COUNT * CODE_BYTES
TOLERANCE = 24  # bits of a code
MOST_MATCHES = 64
FEWEST_SHARED = 6
# Lettering or a screen frame gives landmarks in common with many pictures, so the best match has to lead
# the fifth best. A near-perfect match need not: the frames of a loop may all have been seen.
RIVAL = 4
LEAD = 5
CERTAIN = 14


def hash_of(fingerprint: Fingerprint) -> NDArray[np.uint8]:
    codes = sorted(code.tobytes() for code in fingerprint.landmarks.codes)
    content = b"" if fingerprint.blank else fingerprint.digest + b"".join(codes)
    return np.frombuffer(content.ljust(HASH_BYTES, b"\0"), np.uint8).copy()


class KnownHashes:
    """Some N×L hashes, ready to be searched."""

    def __init__(self, hashes: NDArray[np.uint8]) -> None:
        self.count = len(hashes)
        self.digests = {row.tobytes() for row in hashes[hashes.any(axis=1), :DIGEST_BYTES]}
        codes, self.owner = _codes(hashes)
        self.index = CodeIndex(codes)

    def match(self, queries: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Whether each hash is of a picture, or a copy of a picture, among the known ones."""
        matched = np.array([row[:DIGEST_BYTES].tobytes() in self.digests for row in queries], bool)
        best, rival = self.shared_landmarks(queries[~matched])[:, [0, RIVAL]].T
        matched[~matched] = (best >= CERTAIN) | ((best >= FEWEST_SHARED) & (best - rival >= LEAD))
        return matched

    def shared_landmarks(self, queries: NDArray[np.uint8]) -> NDArray[np.intp]:
        """N×5: the landmarks that each query, or its mirror image, shares with its five best matches."""
        codes, owner = _codes(queries)
        views = np.concatenate([codes, mirror_codes(codes)])
        viewer = np.concatenate([owner, owner + len(queries)])
        asked, found = self.index.similar(views, TOLERANCE, MOST_MATCHES)
        pairs, pair = np.unique(viewer[asked] * self.count + self.owner[found], return_inverse=True)
        # Look-alike landmarks, such as the ticks of a ruler, must not count once for every way to pair them.
        shared = np.minimum(_distinct(pair, asked), _distinct(pair, found))

        query = pairs // max(1, self.count) % max(1, len(queries))
        order = np.lexsort((-shared, query))
        query, shared = query[order], shared[order]
        rank = np.arange(len(query)) - np.searchsorted(query, query)
        most = np.zeros((len(queries), RIVAL + 1), np.intp)
        most[query[rank <= RIVAL], rank[rank <= RIVAL]] = shared[rank <= RIVAL]
        return most


def _distinct(pair: NDArray[np.intp], landmark: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many different landmarks each pair of pictures uses."""
    span = landmark.max(initial=0) + 1
    return np.bincount(np.unique(pair * span + landmark) // span)


def _codes(hashes: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """All the codes in these hashes, and the row that each comes from."""
    codes = hashes[:, DIGEST_BYTES:].reshape(-1, CODE_BYTES)
    present = np.flatnonzero(codes.any(axis=1))
    return codes[present], present // COUNT
