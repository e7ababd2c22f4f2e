"""Plain torch parts that the networks share."""

import difflib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models.vgg import VGG
from torch import Tensor, nn

from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import is_restoring

Pretrained = bool | str | os.PathLike[str]
"""`True` for timm's weights, `False` for none, or a local file of weights."""


class Normalise(nn.Module):
    """From 0–1 to a backbone's statistics. They are buffers, so they travel with the weights."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        # Convolutions follow their input's layout, and channels-last is the fast one on CPUs and GPUs alike.
        return ((image - self.mean) / self.std).contiguous(memory_format=torch.channels_last)


class Dense(nn.Linear):
    """A last layer that stays in full precision: bf16 logits tie, and ties change an AUC."""

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.to(self.weight.dtype))


class Encoder(nn.Module):
    """Any timm backbone, from 0–1 images to pooled features `width` wide."""

    def __init__(self, name: str, pretrained: Pretrained, size: tuple[int, int]) -> None:
        super().__init__()
        check_backbone(name)
        options: dict[str, Any] = {"num_classes": 0}
        config = timm.get_pretrained_cfg(name)
        if config is not None and config.fixed_input_size:
            options["img_size"] = size
        pretrained = False if is_restoring() else pretrained
        if name.startswith("vgg") and not pretrained:
            options["mlp_ratio"] = 1 / 4096  # seconds are saved by not filling the layers that go below
        if not isinstance(pretrained, bool):
            options["pretrained_cfg_overlay"] = {"file": os.fspath(existing_file(pretrained))}
        with fetching_weights(name, pretrained):
            self.backbone: Any = timm.create_model(name, pretrained=bool(pretrained), **options)
        self.width: int = getattr(self.backbone, "head_hidden_size", self.backbone.num_features)
        if isinstance(self.backbone, VGG):
            # Its two dense layers hold 120 M parameters, and pooling makes them needless.
            self.backbone.pre_logits = nn.Identity()
            self.width = self.backbone.num_features
        statistics = timm.data.resolve_model_data_config(self.backbone)
        self.normalise = Normalise(statistics["mean"], statistics["std"])
        self.last_map = nn.Identity()

    def forward(self, image: Tensor) -> Tensor:
        return self.backbone.forward_head(
            self.last_map(self.backbone.forward_features(self.normalise(image)))
        )

    @property
    def cam_layer(self) -> nn.Module:
        """The layer whose output Grad-CAM weighs; `as_map` turns that output into B×C×H×W."""
        if getattr(self.backbone, "num_prefix_tokens", 0):
            # The head may read the class token alone, and then the last patch tokens have no gradient.
            return self.backbone.blocks[-1].norm1
        return self.last_map

    def as_map(self, values: Tensor) -> Tensor:
        if values.ndim == 3:
            patches = values[:, getattr(self.backbone, "num_prefix_tokens", 0) :]
            return patches.transpose(1, 2).unflatten(2, self.backbone.patch_embed.grid_size)
        return values.permute(0, 3, 1, 2) if getattr(self.backbone, "output_fmt", "") == "NHWC" else values


def check_backbone(name: str) -> None:
    if not timm.is_model(name):
        close = difflib.get_close_matches(name, timm.list_models())
        hint = f"Did you mean {' or '.join(close)}?" if close else "`timm.list_models()` lists them."
        raise InputError(f'timm has no backbone "{name}". {hint}')
    if "." in name and name not in timm.list_pretrained(name):
        tags = ", ".join(timm.list_pretrained(name.split(".")[0] + ".*")) or "no weights at all"
        raise InputError(f'timm has no weights "{name}". For that backbone it has {tags}.')


def existing_file(path: str | os.PathLike[str]) -> Path:
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file of starting weights. Check the path.")
    return Path(path)


@contextmanager
def fetching_weights(name: str, pretrained: Pretrained) -> Iterator[None]:
    """Report starting weights that cannot be had. A model never starts from others in their place."""
    try:
        yield
    except Exception as error:  # the hub client, urllib, safetensors and torch each raise their own kinds
        if pretrained is False:
            raise
        source = "downloaded" if pretrained is True else f"taken from {pretrained}"
        raise InputError(
            f"The starting weights of {name} could not be {source}: {str(error)[:300]}\n"
            "Give a local file with --pretrained FILE, or start from nothing with --pretrained none "
            "(in Python, pretrained=FILE or pretrained=False)."
        ) from error
