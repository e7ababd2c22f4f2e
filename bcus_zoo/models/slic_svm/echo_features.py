"""Features of the echoes in, round and behind the lesion, and of its margin."""

import math

import cv2
import numpy as np

from bcus_zoo.models.slic_svm.patch import NORMAL_REACH, RADIUS, Field, Patch

SCALES = {"fine": 0.8, "coarse": 2.0}
TINY = 1e-6


def echo(patch: Patch) -> dict[str, float]:
    """Brightness against the surroundings, evenness, and the shadow or enhancement behind."""
    levels = patch.levels
    inside, around = levels[patch.interior], levels[patch.surroundings]
    left, top, width, height = cv2.boundingRect(patch.region.astype(np.uint8))
    below = levels[min(top + height, len(levels) - 1) :][: 3 * RADIUS // 2]
    behind = below[:, left + width // 5 : left + width - width // 5].mean()
    beside = np.hstack([below[:, : left + 1], below[:, left + width - 1 :]]).mean()
    rows = np.nonzero(patch.interior)[0]
    return {
        "relative_echo": (patch.grey[patch.interior].mean() + 1)
        / (patch.grey[patch.surroundings].mean() + 1),
        "separation": around.mean() - inside.mean(),
        "inner_spread": inside.std(),
        "outer_spread": around.std(),
        "inner_skew": np.mean((inside - inside.mean()) ** 3) / (inside.std() + 0.02) ** 3,
        "gain_with_depth": np.mean((rows - rows.mean()) * inside) / (rows.std() + TINY),
        "posterior_echo": behind - beside,
        "posterior_over_surroundings": behind - around.mean(),
    }


def margin(patch: Patch) -> dict[str, float]:
    """The step in echo across the edge, and the bright halo outside it."""
    profiles = patch.across_margin(patch.levels)
    inner, outer, far = _band(profiles, -5, -2), _band(profiles, 2, 5), _band(profiles, 8, 10)
    return _by_side(
        patch, {"margin_step": outer.mean(1) - inner.mean(1), "halo": outer.mean(1) - far.mean(1)}
    )


def gradients(patch: Patch) -> dict[str, float]:
    """At two scales: how sharp and unbroken the margin is, and how the echoes line up in layers."""
    found: dict[str, float] = {}
    for scale, sigma in SCALES.items():
        smooth = cv2.GaussianBlur(patch.levels, (0, 0), sigma)
        across, down = (np.asarray(cv2.Sobel(smooth, -1, *axis, scale=1 / 8)) for axis in ((1, 0), (0, 1)))
        found |= {f"{name}_{scale}": value for name, value in _from_gradient(patch, across, down).items()}
    return found


def _from_gradient(patch: Patch, across: Field, down: Field) -> dict[str, float]:
    strength = np.sqrt(across**2 + down**2)
    xx, yy, xy = (cv2.GaussianBlur(product, (0, 0), 3) for product in (across**2, down**2, across * down))
    coherence = (np.sqrt((xx - yy) ** 2 + 4 * xy**2) / (xx + yy + TINY)).astype(np.float32)
    found = {}
    for name, zone in (("inner", patch.interior), ("outer", patch.surroundings)):
        found[f"log_{name}_gradient"] = math.log(strength[zone].mean() + 0.005)
        found[f"{name}_coherence"] = float(coherence[zone].mean())
        found[f"{name}_layering"] = float((yy[zone].sum() + TINY) / ((xx + yy)[zone].sum() + 2 * TINY))

    normals = patch.outline.normals[:, None]
    outward = patch.across_margin(across) * normals.real + patch.across_margin(down) * normals.imag
    near = _band(outward, -6, 6)
    steepest_at = near.argmax(axis=1)
    return found | _by_side(
        patch,
        {
            "margin_sharpness": near.max(axis=1),
            "margin_alignment": near.sum(axis=1)
            / (_band(patch.across_margin(strength), -6, 6).sum(1) + TINY),
            "margin_coherence": _band(patch.across_margin(coherence), -3, 3).mean(axis=1),
            "margin_jitter": np.minimum(np.abs(steepest_at - np.roll(steepest_at, 1)), 3),
        },
    )


def _band(profiles: Field, first: int, last: int) -> Field:
    """The part of each profile between two distances from the edge; negative is inside."""
    return profiles[:, NORMAL_REACH + first : NORMAL_REACH + last + 1]


def _by_side(patch: Patch, measures: dict[str, Field]) -> dict[str, float]:
    """Means over the top, the sides and the bottom, which the beam shows very differently."""
    downward = patch.outline.normals.imag
    sides = {"top": downward < -0.6, "sides": np.abs(downward) <= 0.6, "bottom": downward > 0.6}
    return {
        f"{name}_{side}": float(values[facing].sum() / max(facing.sum(), 1))
        for name, values in measures.items()
        for side, facing in sides.items()
    }
