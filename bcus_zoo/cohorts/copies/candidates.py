"""Picks the few pairs of pictures that are worth aligning."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.copies.alignment import Warp, even_detail, fit_warp
from bcus_zoo.cohorts.copies.code_search import BLOCK, similar_codes
from bcus_zoo.cohorts.copies.fingerprint import Fingerprint
from bcus_zoo.cohorts.copies.landmarks import SIDE, mirror_codes

TOLERANCE = 30  # bits of a code
# Each landmark keeps this many matches: fewer in a large cohort, to bound the memory.
FEWEST_MATCHES, MOST_MATCHES, ALL_MATCHES = 6, 16, 3_000_000
MOST_TRIES = 8  # for each picture, which keeps the time linear when all share a screen frame
LAYOUT_SIDE = 24
LAYOUT_NEIGHBOURS = 2
LEAST_LAYOUT_CORRELATION = 0.35


class Candidate(NamedTuple):
    """Two positions, and a guess at how the first picture, flipped if `mirrored`, lies on the second."""

    first: int
    second: int
    mirrored: bool
    warp: Warp


def by_landmarks(fingerprints: Sequence[Fingerprint]) -> Iterator[Candidate]:
    """Pairs that share landmarks in one arrangement, best first. This finds recropped copies."""
    count = len(fingerprints)
    codes = np.concatenate([f.landmarks.codes for f in fingerprints])
    points = np.concatenate([f.landmarks.points for f in fingerprints]).astype(np.float64)
    owner = np.repeat(np.arange(count), [len(f.landmarks.codes) for f in fingerprints])
    most = max(FEWEST_MATCHES, min(MOST_MATCHES, ALL_MATCHES // max(1, len(codes))))
    asked, other, distance = similar_codes(
        np.concatenate([codes, mirror_codes(codes)]), codes, TOLERANCE, most
    )
    mirrored, one = np.divmod(asked, max(1, len(codes)))

    # A match is usually found from both its ends, and counts once.
    one, other = np.minimum(one, other), np.maximum(one, other)
    _, once = np.unique((one * len(codes) + other) * 2 + mirrored, return_index=True)
    once = once[owner[one[once]] != owner[other[once]]]
    pair = (owner[one[once]] * count + owner[other[once]]) * 2 + mirrored[once]
    by_pair = once[np.argsort(pair, kind="stable")]
    _, starts, votes = np.unique(np.sort(pair), return_index=True, return_counts=True)
    support = np.add.reduceat(TOLERANCE + 4 - distance[by_pair], starts)
    ranked = np.argsort(-support, kind="stable")

    tries = [0] * count
    for best in ranked[votes[ranked] >= 2]:
        matches = by_pair[starts[best] : starts[best] + votes[best]]
        first, second = int(owner[one[matches[0]]]), int(owner[other[matches[0]]])
        if min(tries[first], tries[second]) >= MOST_TRIES:
            continue
        tries[first] += 1
        tries[second] += 1
        flip, own = bool(mirrored[matches[0]]), points[one[matches]]
        warp = fit_warp(own * (-1, 1) + (SIDE - 1, 0) if flip else own, points[other[matches]])
        if warp is not None:
            yield Candidate(first, second, flip, warp)


def by_layout(fingerprints: Sequence[Fingerprint]) -> Iterator[Candidate]:
    """Pairs that are alike as they lie. This finds neighbouring frames, whose blobs differ."""
    layouts = np.stack([_layout(fingerprint) for fingerprint in fingerprints])
    pairs = set()
    step = max(1, BLOCK // len(layouts))
    for start in range(0, len(layouts), step):
        correlations = layouts[start : start + step] @ layouts.T
        rows = np.arange(len(correlations))
        correlations[rows, start + rows] = -1
        for _ in range(LAYOUT_NEIGHBOURS):
            nearest = correlations.argmax(axis=1)
            close = correlations[rows, nearest] >= LEAST_LAYOUT_CORRELATION
            pairs |= {
                (min(pair), max(pair)) for pair in zip(start + rows[close], nearest[close], strict=True)
            }
            correlations[rows, nearest] = -1
    for first, second in sorted(pairs):
        yield Candidate(int(first), int(second), False, np.eye(2, 3, dtype=np.float32))


def _layout(fingerprint: Fingerprint) -> NDArray[np.float32]:
    detail = even_detail(fingerprint.thumbnail)
    coarse = np.asarray(cv2.resize(detail, (LAYOUT_SIDE,) * 2, interpolation=cv2.INTER_AREA), np.float32)
    # Skin and fascia run across every scan at much the same depths.
    coarse -= coarse.mean(axis=1, keepdims=True)
    return coarse.ravel() / (np.linalg.norm(coarse) + np.float32(1e-6))
