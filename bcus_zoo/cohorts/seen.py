"""The images that a model has learned from, remembered by hash so that it is never scored on them."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.copies.fingerprint import Fingerprint
from bcus_zoo.cohorts.copies.hashes import HASH_BYTES, KnownHashes, hash_of
from bcus_zoo.cohorts.survey import check_cohort, survey
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Pixels


def image_hash(pixels: Pixels) -> NDArray[np.uint8]:
    """`HASH_BYTES` bytes that identify a scan area and its copies, and hold no picture."""
    return hash_of(Fingerprint.of(pixels))


class SeenImages:
    """An immutable set of image hashes."""

    def __init__(self, hashes: ArrayLike = ()) -> None:
        rows = sorted({row.tobytes() for row in _as_hashes(hashes)})
        self._hashes = np.frombuffer(b"".join(rows), np.uint8).reshape(-1, HASH_BYTES)

    @classmethod
    def of(cls, cohort: Cohort) -> "SeenImages":
        check_cohort(cohort, annotations=False)
        return cls([survey(case).hash for case in cohort])

    def to_array(self) -> NDArray[np.uint8]:
        """N×`HASH_BYTES`, sorted, so that it tells nothing of the images' order."""
        return self._hashes.copy()

    def contains(self, hashes: ArrayLike) -> NDArray[np.bool_]:
        """For each of N hashes, whether its image, or a copy of it, was seen."""
        return self._known.match(_as_hashes(hashes))

    @cached_property
    def _known(self) -> KnownHashes:
        return KnownHashes(self._hashes)

    def __getstate__(self) -> dict[str, NDArray[np.uint8]]:
        return {"_hashes": self._hashes}  # the index is ten times as large, and quickly made

    def __or__(self, other: "SeenImages") -> "SeenImages":
        if not len(self) or not len(other):
            return self if len(self) else other
        return SeenImages(np.concatenate([self._hashes, other._hashes]))

    def __sub__(self, other: "SeenImages") -> "SeenImages":
        """Without exactly these hashes; those of their copies stay."""
        known = {row.tobytes() for row in other._hashes}
        return SeenImages(self._hashes[np.array([row.tobytes() not in known for row in self._hashes], bool)])

    def __len__(self) -> int:
        return len(self._hashes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SeenImages) and np.array_equal(self._hashes, other._hashes)

    def __repr__(self) -> str:
        return f"SeenImages({len(self)} images)"


def _as_hashes(hashes: ArrayLike) -> NDArray[np.uint8]:
    array = np.asarray(hashes)
    if not array.size:
        return np.zeros((0, HASH_BYTES), np.uint8)
    if array.dtype != np.uint8 or array.ndim != 2 or array.shape[1] != HASH_BYTES:
        raise InputError(
            f"Image hashes are N×{HASH_BYTES} bytes, not {array.shape} of {array.dtype}. "
            "If they come from a saved model, it is damaged or from another version of bcus-zoo."
        )
    return array
