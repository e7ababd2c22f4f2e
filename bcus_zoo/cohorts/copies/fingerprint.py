"""What is kept of a scan in order to recognise its copies."""

import hashlib
from dataclasses import dataclass

from bcus_zoo.cohorts.copies.landmarks import Landmarks, find_landmarks, make_thumbnail
from bcus_zoo.io.geometry import Pixels

DIGEST_BYTES = 8
BLANK_RANGE = 4  # grey levels; JPEG leaves this much on a flat picture


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """About 10 kB for a scan. The thumbnail is a picture, so it is never written anywhere.

    Attributes:
        thumbnail: The scan area, in grey, on a small square.
        landmarks: The thumbnail's strongest blobs.
        digest: Equal for equal thumbnails.
        blank: Whether there is nothing to see. Blank pictures are not copies of each other.
    """

    thumbnail: Pixels
    landmarks: Landmarks
    digest: bytes
    blank: bool

    @classmethod
    def of(cls, pixels: Pixels) -> "Fingerprint":
        thumbnail = make_thumbnail(pixels)
        digest = hashlib.sha256(thumbnail.tobytes()).digest()[:DIGEST_BYTES]
        blank = int(thumbnail.max()) - int(thumbnail.min()) <= BLANK_RANGE
        return cls(thumbnail, find_landmarks(thumbnail), digest, blank)
