"""Keeping depthwise convolutions out of bf16 while a CPU trains them.

In bf16, oneDNN has a fast backward pass only for the 3×3 ones of stride 1. The others take up to fourteen
times as long as in fp32, which makes a whole MobileNet or EfficientNet slower than it is without bf16.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


def fast_depthwise() -> AbstractContextManager[Any]:
    """A block for a forward pass that a backward pass follows."""
    return (
        _InFullPrecision() if torch.is_autocast_enabled("cpu") and torch.is_grad_enabled() else nullcontext()
    )


class _InFullPrecision(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not torch.conv2d or kwargs or not _is_slow(*args):
            return function(*args, **(kwargs or {}))
        with torch.autocast("cpu", enabled=False):
            return function(args[0].float(), *args[1:]).to(args[0].dtype)


def _is_slow(values: Tensor, weight: Tensor, bias: Any = None, stride: Any = 1, *others: Any) -> bool:
    is_depthwise = weight.shape[1] == 1 < values.shape[1]
    learns = weight.requires_grad and weight.dtype == torch.float32
    return is_depthwise and learns and not (weight.shape[2:] == (3, 3) and stride in (1, (1, 1)))
