"""The image hash that saved models carry. Its layout is a file format.

    8 bytes     the start of the SHA-256 of the thumbnail
    24 × 16     the landmarks' codes, sorted, then zeros for those missing

The landmarks' positions, sizes and brightness are left out, so the codes cannot be laid out as a picture.
A blank image's hash is all zeros and matches nothing.
"""

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.code_search import similar_codes
from bcus_zoo.cohorts.fingerprint import DIGEST_BYTES, Fingerprint
from bcus_zoo.cohorts.landmarks import CODE_BYTES, COUNT, mirror_codes

HASH_BYTES = DIGEST_BYTES + COUNT * CODE_BYTES
TOLERANCE = 22  # bits of a code
FEWEST_SHARED = 6


def hash_of(fingerprint: Fingerprint) -> NDArray[np.uint8]:
    codes = sorted(code.tobytes() for code in fingerprint.landmarks.codes)
    content = b"" if fingerprint.blank else fingerprint.digest + b"".join(codes)
    return np.frombuffer(content.ljust(HASH_BYTES, b"\0"), np.uint8).copy()


def match_hashes(queries: NDArray[np.uint8], known: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether each of N×L hashes is of a picture, or a copy of a picture, among the known ones."""
    digests = {row[:DIGEST_BYTES].tobytes() for row in known if row.any()}
    matched = np.array([row[:DIGEST_BYTES].tobytes() in digests for row in queries], bool)
    matched[~matched] = shared_landmarks(queries[~matched], known) >= FEWEST_SHARED
    return matched


def shared_landmarks(queries: NDArray[np.uint8], known: NDArray[np.uint8]) -> NDArray[np.intp]:
    """For each query, the most landmarks it has in common with any one known picture or its mirror image."""
    (codes, owner), (known_codes, known_owner) = _codes(queries), _codes(known)
    most = np.zeros(len(queries), np.intp)
    for view in (codes, mirror_codes(codes)):
        asked, found = similar_codes(view, known_codes, TOLERANCE)
        pair = owner[asked] * len(known) + known_owner[found]
        # Look-alike landmarks, such as the ticks of a ruler, must not count once for every way to pair them.
        pairs, own = np.unique(np.unique(pair * len(codes) + asked) // max(1, len(codes)), return_counts=True)
        _, theirs = np.unique(
            np.unique(pair * len(known_codes) + found) // max(1, len(known_codes)), return_counts=True
        )
        np.maximum.at(most, pairs // max(1, len(known)), np.minimum(own, theirs))
    return most


def _codes(hashes: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """All the codes in these hashes, and the row that each comes from."""
    codes = hashes[:, DIGEST_BYTES:].reshape(-1, CODE_BYTES)
    present = np.flatnonzero(codes.any(axis=1))
    return codes[present], present // COUNT
