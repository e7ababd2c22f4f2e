"""Plain torch parts that the networks share."""

import difflib
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models.vgg import VGG
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import is_restoring

Pretrained = bool | str | os.PathLike[str]
"""`True` for timm's weights, `False` for none, or a local file of weights."""

MOST_PREFIX_TOKENS = 16


class NoFeatureMap(InputError):
    """The network has nothing that Grad-CAM can weigh."""


class Normalise(nn.Module):
    """From 0–1 to a backbone's statistics. They are buffers, so they travel with the weights."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    @classmethod
    def of(cls, backbone: nn.Module) -> "Normalise":
        statistics = timm.data.resolve_model_data_config(backbone)
        return cls(statistics["mean"], statistics["std"])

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
        options: dict[str, Any] = {"num_classes": 0}
        if name.startswith("vgg") and (is_restoring() or not pretrained):
            options["mlp_ratio"] = 1 / 4096  # seconds are saved by not filling the layers that go below
        self.backbone: Any = create_backbone(name, pretrained, size, **options)
        backbone: Any = self.backbone
        self.width: int = getattr(backbone, "head_hidden_size", backbone.num_features)
        if isinstance(backbone, VGG):
            # Its two dense layers hold 120 M parameters, and pooling makes them needless.
            backbone.add_module("pre_logits", nn.Identity())
            self.width = backbone.num_features
        self.normalise = Normalise.of(backbone)
        self.last_map = nn.Identity()
        self.size = size

    def forward(self, image: Tensor) -> Tensor:
        return self.backbone.forward_head(
            self.last_map(self.backbone.forward_features(self.normalise(image)))
        )

    @property
    def cam_layer(self) -> nn.Module:
        """The layer whose output Grad-CAM weighs; `as_map` turns that output into B×C×H×W."""
        if getattr(self.backbone, "num_prefix_tokens", 0) or hasattr(self.backbone, "cls_token"):
            # The head may read the class token alone, and then the last patch tokens have no gradient.
            norms = [layer for name, layer in self.backbone.named_modules() if name.endswith(".norm1")]
            return norms[-1] if norms else self.last_map
        return self.last_map

    def as_map(self, values: Tensor) -> Tensor:
        if values.ndim == 3:
            return self._tokens_as_map(values)
        return values.permute(0, 3, 1, 2) if getattr(self.backbone, "output_fmt", "") == "NHWC" else values

    def _tokens_as_map(self, tokens: Tensor) -> Tensor:
        embedding: Any = getattr(self.backbone, "patch_embed", None)
        grid = getattr(embedding, "grid_size", None)
        plain = grid is not None and 0 <= tokens.shape[1] - math.prod(grid) <= MOST_PREFIX_TOKENS
        rows, columns = grid if plain and grid else _token_grid(tokens.shape[1], self.size)
        patches = tokens[:, -rows * columns :].transpose(1, 2).unflatten(2, (rows, columns))
        if plain and hasattr(embedding, "patch_size"):
            # Pixels past the last whole patch are never seen, so the map must not be stretched over them.
            covered = rows * embedding.patch_size[0], columns * embedding.patch_size[1]
            below, beside = self.size[0] - covered[0], self.size[1] - covered[1]
            if min(below, beside) >= 0 and below + beside:
                return F.pad(F.interpolate(patches, covered, mode="bilinear"), (0, beside, 0, below))
        return patches


def _token_grid(tokens: int, size: tuple[int, int]) -> tuple[int, int]:
    """The grid of the image's shape that the tokens fill, apart from a few class tokens before them."""
    for patches in range(tokens, max(tokens - MOST_PREFIX_TOKENS, 0), -1):
        rows = max(1, round(math.sqrt(patches * size[0] / size[1])))
        if patches % rows == 0 and abs(patches / rows - rows * size[1] / size[0]) < 1:
            return rows, patches // rows
    raise NoFeatureMap(f"The backbone's {tokens} tokens lie on no grid. Override the model's cam_layers().")


def create_backbone(name: str, pretrained: Pretrained, size: tuple[int, int], **options: Any) -> Any:
    """`timm.create_model`, with clear errors, and with no download for a model about to be restored."""
    check_backbone(name)
    config = timm.get_pretrained_cfg(name)
    if config is not None and config.fixed_input_size:
        options["img_size"] = size
    pretrained = False if is_restoring() else pretrained
    if not isinstance(pretrained, bool):
        options["pretrained_cfg_overlay"] = {"file": os.fspath(existing_file(pretrained))}
    with fetching_weights(name, pretrained):
        backbone = timm.create_model(name, pretrained=bool(pretrained), **options)
        if not isinstance(pretrained, bool):
            _check_loaded(backbone, pretrained)
    return backbone


def _check_loaded(backbone: nn.Module, file: str | os.PathLike[str]) -> None:
    """Without a classifier, timm accepts any file and loads what happens to fit, which may be nothing."""
    largest = max((values for values in backbone.parameters() if values.ndim in (2, 4)), key=Tensor.numel)
    stored = timm.models.load_state_dict(os.fspath(file)).values()
    if not any(torch.equal(values.flatten().to(largest.dtype), largest.flatten()) for values in stored):
        raise ValueError("they are not this backbone's. A saved model of the zoo goes to --init.")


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
