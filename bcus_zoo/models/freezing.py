"""Freezing a backbone's first layers. They are the slowest to train, and the most general."""

from itertools import takewhile
from typing import Any

from torch import nn


def freeze_up_to(backbone: Any, stride: int) -> list[nn.Module]:
    """Freezes a timm backbone's layers up to a stride, and returns them, for `evaluating` in each step.

    A transformer's first map is coarser than the usual strides, and then nothing is frozen.
    """
    levels = [level for level in getattr(backbone, "feature_info", ()) if level["reduction"] <= stride]
    if not levels:
        return []
    layers = [(_flat(name), layer) for name, layer in backbone.named_modules()]
    later = takewhile(lambda named: not named[0].startswith(_flat(levels[-1]["module"])), layers[::-1])
    frozen = [layer for _, layer in layers[1 : len(layers) - len(list(later))] if _holds_weights(layer)]
    return [layer.requires_grad_(False) for layer in frozen]


def _flat(name: str) -> str:
    """timm's feature wrappers flatten `stages.1` into `stages_1`."""
    return name.replace(".", "_") + "_"


def _holds_weights(layer: nn.Module) -> bool:
    return next(layer.parameters(recurse=False), None) is not None and not any(
        _holds_weights(inner) for inner in layer.children()
    )
