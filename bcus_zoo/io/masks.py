"""Lesion masks, in every form that people save them."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.errors import InputError
from bcus_zoo.io.depth import to_eight_bits
from bcus_zoo.io.formats import file_format
from bcus_zoo.io.geometry import Box, Mask, Pixels, Polygon
from bcus_zoo.io.images import decode, read_image, split_alpha

_MOST_LABELS = 16  # more levels than this are soft edges or JPEG noise, not one value for each lesion
_JPEG_NOISE = 24
_SPECK = 0.01  # of the largest lesion's area


class RunLengths(NamedTuple):
    """A mask in COCO's run-length encoding, kept so until it is needed."""

    size: tuple[int, int]
    counts: str | tuple[int, ...]


MaskSource = Path | NDArray[Any] | Polygon | RunLengths


def read_mask(source: MaskSource, shape: tuple[int, ...]) -> Mask:
    """True inside the lesions. `shape` is that of the picture it belongs to, and must be the mask's own."""
    height, width = shape[:2]
    if isinstance(source, Polygon):
        return _fill(source, height, width)
    mask = _expand(source) if isinstance(source, RunLengths) else _binarise(source)
    if mask.shape != (height, width):
        raise InputError(
            f"{_named(source)} is {mask.shape[1]}×{mask.shape[0]} pixels, but its image is {width}×{height}. "
            "Export the mask at the size of the image, or remove it."
        )
    return mask


def mask_boxes(mask: Mask) -> list[Box]:
    """A box for each lesion, the largest first. Stray specks of the brush are not lesions."""
    _, _, found, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=8)
    lesions = sorted(found[1:].tolist(), key=lambda lesion: -lesion[4])
    return [Box(x, y, x + w, y + h) for x, y, w, h, area in lesions if area >= _SPECK * lesions[0][4]]


def looks_like_mask(path: Path) -> bool:
    """Whether the file shows flat shapes on a flat ground, as no scan does."""
    try:
        strength = _strength(path)
    except InputError:
        return False
    return _midtones(_histogram(strength)) < 0.02


def looks_like_scan(path: Path) -> bool:
    """Whether the file has too many shades to be a mask, however soft. A damaged file is neither."""
    try:
        return _is_picture(_histogram(_strength(path)))
    except InputError:
        return False


def _binarise(source: Path | NDArray[Any]) -> Mask:
    if isinstance(source, np.ndarray) and source.dtype == bool and source.ndim == 2:
        return source
    strength = _strength(source)
    counts = _histogram(strength)
    levels = np.flatnonzero(counts)
    if isinstance(source, np.ndarray) and source.dtype.kind == "f" and source.max() <= 1:
        return strength > 127  # probabilities
    if len(levels) <= _MOST_LABELS and not (isinstance(source, Path) and file_format(source) == "JPEG"):
        return strength > (_faintest_lesion(strength) // 2 if len(levels) > 2 else 0)
    if _is_picture(counts):
        raise InputError(
            f"{_named(source)} is a picture with many shades, not a mask. "
            "Export the lesion alone, white on black, or rename the file if it is a scan."
        )
    return strength > levels[-1] // 2


def _faintest_lesion(strength: Pixels) -> int:
    """The lowest level that fills an area. A level found only along an edge comes from smoothing."""
    flat = (
        cv2.morphologyEx(np.ascontiguousarray(strength), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    )
    filled = strength[flat & (strength > 0)]
    return int(filled.min()) if filled.size else 0


def _strength(source: Path | NDArray[Any]) -> Pixels:
    """How far each pixel is from the background."""
    colour, alpha = split_alpha(decode(source))
    if colour.dtype.kind in "iu" and colour.dtype != np.uint8 and len(np.unique(colour)) <= _MOST_LABELS:
        colour = colour > colour.min() if colour.min() < colour.max() else colour > 0
    pixels = to_eight_bits(colour)
    if alpha is not None and np.median(_border(alpha)) == 0:
        opaque = pixels[alpha > 0] if alpha.any() else pixels.reshape(alpha.size, -1)
        lit = opaque.reshape(len(opaque), -1).any(axis=1).mean()
        # Painted on a transparent layer in whatever colour, unless a black ground was painted too.
        if lit in (0, 1) or (lit > 0.5 and alpha.any()):
            return to_eight_bits(alpha)
        pixels = read_image(source)
    background = _background(pixels) if isinstance(source, Path) else np.zeros(1, np.uint8)
    if background.any():
        pixels = np.maximum(pixels, background) - np.minimum(pixels, background)
    return pixels if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels))


def _background(pixels: Pixels) -> Pixels:
    """Black, unless another colour runs all round the edge, as on white paper or in a saved plot."""
    border = _border(pixels)
    usual = np.median(border, axis=0).astype(np.uint8)
    all_round = (np.abs(border.astype(int) - usual) <= _JPEG_NOISE).mean() >= 0.9
    return np.atleast_1d(usual if all_round and (pixels != usual).any() else np.zeros_like(usual))


def _border(pixels: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _histogram(strength: Pixels) -> NDArray[Any]:
    return cv2.calcHist([np.ascontiguousarray(strength)], [0], None, [256], [0, 256]).ravel()


def _midtones(counts: NDArray[Any]) -> float:
    """The share of pixels that are neither background nor lesion."""
    top = int(np.flatnonzero(counts)[-1])
    return float(counts[top // 8 + 1 : top - top // 8].sum() / counts.sum())


def _is_picture(counts: NDArray[Any]) -> bool:
    """A scan on a black screen has few midtones in all, but far more of them than of white."""
    levels = np.flatnonzero(counts)
    white = counts[levels[-1] - levels[-1] // 8 :].sum() / counts.sum()
    midtones = _midtones(counts)
    return len(levels) > _MOST_LABELS and bool(midtones > 0.25 or midtones > max(0.04, 5 * white))


def _fill(polygon: Polygon, height: int, width: int) -> Mask:
    """The pixels whose centres lie inside. OpenCV and Pillow add the outline, which widens every lesion."""
    from skimage.draw import polygon as inside

    x, y = np.array(polygon.points, float).T
    mask = np.zeros((height, width), bool)
    mask[inside(y - 0.5, x - 0.5, mask.shape)] = True
    return mask


def _expand(runs: RunLengths) -> Mask:
    from pycocotools import mask as coco

    encoded: Any = {"size": list(runs.size), "counts": runs.counts}
    try:
        if not isinstance(runs.counts, str):
            encoded = coco.frPyObjects(encoded | {"counts": list(runs.counts)}, *runs.size)
        return np.ascontiguousarray(coco.decode(encoded), bool)
    except (ValueError, TypeError, OverflowError):
        raise InputError("A run-length mask is damaged. Export the COCO file again.") from None


def _named(source: MaskSource) -> str:
    return str(source) if isinstance(source, Path) else "The mask"
