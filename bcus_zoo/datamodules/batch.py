"""The dict that models take: making one from samples, and checking one from elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from bcus_zoo.datamodules.samples import Sample
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Pixels

Batch = Mapping[str, Any]

RAGGED_KEYS = ("boxes", "box_labels")
# Bicubic resizing in a user's loader overshoots a little; normalised pixels overshoot by far more.
RANGE_TOLERANCE = 0.25


def as_item(sample: Sample, spec: InputSpec, classes: Sequence[str]) -> dict[str, Any]:
    """One sample as tensors. What it lacks is zeros, flagged by a `has_` entry."""
    return as_floats(as_bytes(sample, spec, classes))


def as_bytes(sample: Sample, spec: InputSpec, classes: Sequence[str]) -> dict[str, Any]:
    """The same, with the pictures still in 8 bits, and grey ones in one channel."""
    item: dict[str, Any] = {"image": _channels_first(sample.image)}
    blank = np.zeros(spec.size, np.uint8)
    if spec.mask:
        item["has_mask"] = sample.mask is not None
        item["mask"] = _channels_first(blank if sample.mask is None else sample.mask)
    if spec.boxes:
        item["has_boxes"] = sample.boxes is not None
        item["boxes"] = torch.zeros(0, 4) if sample.boxes is None else torch.tensor(sample.boxes)
        item["box_labels"] = torch.tensor([class_index(name, classes) for name in sample.box_labels]).long()
    if spec.elastogram:
        item["has_image"] = sample.has_image
        item["has_elastogram"] = sample.elastogram is not None
        item["elastogram"] = _channels_first(blank if sample.elastogram is None else sample.elastogram)
    return item


def as_floats(pictures: Batch) -> dict[str, Any]:
    """An item or a batch from `as_bytes`, as models take it."""
    floats = dict(pictures)
    for name in ("image", "elastogram"):
        if name in floats:
            scaled = floats[name] / 255
            floats[name] = scaled.expand(*scaled.shape[:-3], 3, -1, -1).contiguous()
    if "mask" in floats:
        floats["mask"] = floats["mask"].float()
    return floats


def class_index(label: str | None, classes: Sequence[str]) -> int:
    """The label's position among the classes; −1 where there is none."""
    return classes.index(label) if label in classes else -1


def collate(items: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Stack items into a batch. Boxes stay a list, because their number varies."""
    batch = {}
    for key in items[0]:
        values = [item[key] for item in items]
        if key in ("image", "elastogram") and {len(value) for value in values} == {1, 3}:
            values = [value.expand(3, -1, -1) for value in values]  # grey among colour
        batch[key] = values if key in RAGGED_KEYS else default_collate(values)
    return batch


def present(batch: Batch, name: str) -> Tensor:
    """Which rows have `name`. A batch without the `has_` flag has it in all rows or in none."""
    image = batch["image"]
    everywhere = torch.full((len(image),), batch.get(name) is not None, device=image.device)
    return torch.as_tensor(batch.get(f"has_{name}", everywhere), device=image.device).bool()


def check_batch(batch: Any, labelled: bool = False) -> None:
    if not isinstance(batch, Mapping) or "image" not in batch or (labelled and "label" not in batch):
        found = f"keys {list(batch)}" if isinstance(batch, Mapping) else f"a {type(batch).__name__}"
        raise InputError(
            f'A batch is a dict with "image" and "label", but this one has {found}. '
            'Have your dataset return {"image": image, "label": label}.'
        )


def check_pictures(pictures: Tensor, name: str = "image", channels: int = 3) -> None:
    """Refuse anything but B×C×H×W floats from 0 to 1: a model would run on it, and be silently wrong."""
    if not isinstance(pictures, Tensor) or pictures.ndim != 4 or pictures.shape[1] != channels:
        found = tuple(pictures.shape) if isinstance(pictures, Tensor) else type(pictures).__name__
        raise InputError(f'"{name}" must be a B×{channels}×H×W tensor, not {found}. See `model.preprocess`.')
    if not pictures.is_floating_point():
        raise InputError(f'"{name}" must hold floats from 0 to 1, not {pictures.dtype}. Divide it by 255.')
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or not pictures.numel():
        return
    low, high = torch.stack(torch.aminmax(pictures.detach())).tolist()
    if not -RANGE_TOLERANCE <= low <= high <= 1 + RANGE_TOLERANCE:
        raise InputError(
            f'"{name}" runs from {low:.3g} to {high:.3g}, not from 0 to 1. Divide 8-bit pixels by 255, '
            "and do not normalise them: the model does that itself."
        )


def _channels_first(pixels: Pixels) -> Tensor:
    return torch.from_numpy(np.atleast_3d(pixels).transpose(2, 0, 1).copy())
