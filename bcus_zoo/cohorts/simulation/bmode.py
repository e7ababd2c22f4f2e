"""A grey-scale scan: scatterers in layered tissue, seen through a beam, attenuated and log-compressed."""

from typing import NamedTuple

import numpy as np

from bcus_zoo.cohorts.simulation.noise import Field, blurred, smooth_noise
from bcus_zoo.io.geometry import Mask, Pixels


class Scanner(NamedTuple):
    name: str
    beam_width: float
    dynamic_range_db: float


SCANNERS = (Scanner("Simulator A", 1.0, 50), Scanner("Simulator B", 1.4, 56), Scanner("Simulator C", 1.2, 46))
PULSE_LENGTH = 0.55
NOISE_FLOOR_DB = -20


def scan(rng: np.random.Generator, scanner: Scanner, mask: Mask, suspicion: float) -> Pixels:
    """The B-mode image of the lesion in `mask`, or of plain tissue if it is empty."""
    shape = (mask.shape[0], mask.shape[1])
    depth = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None]
    echo_db = _tissue_db(rng, shape, depth)
    if mask.any():
        echo_db = _with_lesion(rng, echo_db, mask, suspicion)
    echo_db += rng.uniform(-2, 2) - rng.uniform(4, 9) * depth  # gain, and what depth gain leaves uncorrected

    power = 10 ** (blurred(echo_db, PULSE_LENGTH, scanner.beam_width) / 10) + 10 ** (NOISE_FLOOR_DB / 10)
    grey = 0.48 + 10 * np.log10(power * _speckle(rng, shape, scanner)) / scanner.dynamic_range_db
    return (255 * grey.clip(0, 1) ** 1.15).astype(np.uint8)


def _tissue_db(rng: np.random.Generator, shape: tuple[int, int], depth: Field) -> Field:
    """Skin, fat, gland and muscle. Each view has its own, or the views of a lesion would pass for copies."""
    height, width = shape
    across = np.linspace(-0.5, 0.5, width, dtype=np.float32)
    bend = 0.05 * smooth_noise(rng, shape, height / 3, width / 3) + rng.uniform(-0.2, 0.2) * across
    warped = depth + np.minimum(4 * depth, 1) * bend
    fat, gland = rng.uniform(0.15, 0.32), rng.uniform(0.62, 0.85)
    profile = [
        (0, 9), (0.02, 4), (0.04, 10), (0.06, -2), (fat - 0.02, -2), (fat + 0.02, 5),
        (gland - 0.05, 4), (gland - 0.02, -1), (gland, 9), (gland + 0.02, -1), (1.2, -1),
    ]  # fmt: skip
    layers = np.interp(warped, *np.transpose(profile))

    lobules = smooth_noise(rng, shape, height / 12, width / 6)
    fibres = smooth_noise(rng, shape, 2.5, width / 10)
    ligaments = np.exp(-((smooth_noise(rng, shape, height / 7, width / 2.5) / 0.1) ** 2))
    texture = 2.8 * lobules + np.where(warped > gland, 3.4, 2.0) * fibres + 5 * ligaments
    return (layers + np.minimum(12 * depth, 1) * texture).astype(np.float32)


def _with_lesion(rng: np.random.Generator, echo_db: Field, mask: Mask, suspicion: float) -> Field:
    shape = (mask.shape[0], mask.shape[1])
    scale = min(shape) / 150
    margin = (0.6 + 1.2 * suspicion) * scale
    inside = blurred(mask, margin, margin)
    halo = 5 * suspicion * blurred(mask, 4 * scale, 4 * scale)
    interior = rng.uniform(-15, -9) + (0.5 + 2 * suspicion) * smooth_noise(rng, shape, 5 * scale, 7 * scale)

    # Sound that crossed the lesion is brighter behind a benign one and darker behind a malignant one.
    crossed = np.cumsum(mask, axis=0, dtype=np.float32)
    behind = blurred(crossed / crossed.max(), 1, 2 * scale) * (9 - 22 * suspicion + rng.normal(scale=1.5))
    return (inside * (interior + 0.2 * behind) + (1 - inside) * (echo_db + halo + behind)).astype(np.float32)


def _speckle(rng: np.random.Generator, shape: tuple[int, int], scanner: Scanner) -> Field:
    """The power of random echoes summed within the beam, with mean 1, compounded over two looks."""
    echoes = blurred(rng.standard_normal((*shape, 4), dtype=np.float32), PULSE_LENGTH, scanner.beam_width)
    power = np.einsum("ijk,ijk->ij", echoes, echoes)
    return np.asarray(power / power.mean(), np.float32)
