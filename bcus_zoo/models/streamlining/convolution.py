"""A convolution with all that was fused into it, in the fastest form for its shape."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from bcus_zoo.models.streamlining import winograd

ACTIVATIONS: dict[Any, str] = {F.relu: "relu", F.silu: "swish", F.hardswish: "hardswish"}
"""Those that oneDNN applies while the values are still in registers, with its names for them."""
FEW_PRODUCTS = 2**20
"""Below this, a call to oneDNN takes longer than the arithmetic."""
FEWEST_FOR_BF16 = 32
"""Input channels. With fewer, as in a first layer, bf16 adds error and saves next to no time."""
_PLAIN_3X3 = (3, 3), (1, 1), (1, 1), (1, 1), 1

Kernel = Callable[[Tensor], Tensor]


@dataclass
class Convolution:
    """`activation(conv2d(values))`, for values of one `shape`."""

    shape: torch.Size
    weight: Tensor
    bias: Tensor | None
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int
    activation: Any = None

    @property
    def is_wide(self) -> bool:
        return self.weight.shape[1] >= FEWEST_FOR_BF16

    def kernel(self, dtype: torch.dtype) -> Kernel:
        """It holds only the weights in the form that it needs."""
        form = tuple(self.weight.shape[2:]), self.stride, self.padding, self.dilation, self.groups
        bias = self.bias
        if dtype != torch.float32:
            return self._by_onednn(_rounded(self.weight, dtype))
        if form == _PLAIN_3X3 and winograd.pays_for(self.shape):
            tiled = winograd.transformed(self.weight)
            return self._then_activation(lambda values: winograd.convolve(values, tiled, bias))
        is_small = prod(self.shape) * len(self.weight) <= FEW_PRODUCTS
        if is_small and form == ((1, 1), (1, 1), (0, 0), (1, 1), 1):
            matrix = self.weight.flatten(1)
            return self._then_activation(
                lambda values: F.linear(values.permute(0, 2, 3, 1), matrix, bias).permute(0, 3, 1, 2)
            )
        if torch.backends.mkldnn.is_available():
            return self._by_onednn(self.weight)
        settings = self.weight.contiguous(memory_format=torch.channels_last), bias, *form[1:]
        return self._then_activation(lambda values: F.conv2d(values, *settings))

    def _by_onednn(self, weight: Tensor) -> Kernel:
        # The operators that torch.compile uses, without the wait for a compiler.
        operator = torch.ops.mkldnn._convolution_pointwise.default
        layout = self.padding, self.stride, self.dilation, self.groups
        weight = weight.contiguous(memory_format=torch.channels_last)
        packed = torch.ops.mkldnn._reorder_convolution_weight(weight, *layout, self.shape)
        settings: Any = packed, self.bias, *layout, ACTIVATIONS.get(self.activation, "none"), [], ""
        return lambda values: operator(values, *settings)

    def _then_activation(self, convolve: Kernel) -> Kernel:
        activation = self.activation
        return convolve if activation is None else lambda values: activation(convolve(values), inplace=True)


def _rounded(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """Each tap makes up for the rounding of the one before it.

    A weight's error is the same all over the picture, so pooling does not average it away. Neighbouring
    pixels are alike, so errors that sum to zero over a kernel mostly cancel.
    """
    taps, owed = [], torch.zeros(())
    for tap in weight.flatten(2).unbind(2):
        taps.append((tap + owed).to(dtype))
        owed = tap + owed - taps[-1]
    return torch.stack(taps, 2).view(weight.shape)
