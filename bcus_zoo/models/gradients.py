"""Faster ways to the same gradients, for the convolutions that oneDNN is slow to train in bf16 on a CPU.

Each restates the sum as one for which it has a fast kernel. Without them, a MobileNet or an EfficientNet
trains more slowly in bf16 than in fp32.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

VECTOR = 16
"""The channels that oneDNN computes at once, however few are wanted."""
SMALL_MAP, WIDE = 64, 256  # cells, channels


class Layout(NamedTuple):
    stride: int
    padding: int
    groups: int


Gradient = Callable[[Tensor, Tensor, Tensor, Layout], Tensor]
"""From a convolution's input, its weight and the gradient of its output."""


def fast_gradients() -> AbstractContextManager[Any]:
    """A block for a forward pass that a backward pass follows."""
    return _Rerouting() if _trains_in_bf16() and not torch.compiler.is_compiling() else nullcontext()


def _trains_in_bf16() -> bool:
    in_bf16 = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return in_bf16 and torch.is_grad_enabled()


class _Rerouting(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.conv2d and not kwargs and (layout := _layout_of(*args)):
            values, weight, bias = args[:3]
            ways = _way_to_input(values, weight, layout), _way_to_weight(values, weight, layout)
            if any(ways):
                output = _Convolution.apply(values.bfloat16(), weight.bfloat16(), layout, *ways)
                return output if bias is None else output + bias.bfloat16()[:, None, None]
        return function(*args, **(kwargs or {}))


def _layout_of(values: Tensor, weight: Tensor, *others: Any) -> Layout | None:
    """For a square, undilated convolution that autocast would run in bf16, called as a layer calls it."""
    is_cast = values.is_cpu and _trains_in_bf16() and weight.dtype != torch.float64
    if not is_cast or len(others) != 5 or values.ndim != 4 or weight.shape[2] != weight.shape[3]:
        return None
    match others[1:]:
        case (stride, across), (padding, beside), (1, 1), groups if (stride, padding) == (across, beside):
            return Layout(stride, padding, groups)
    return None


def _way_to_input(values: Tensor, weight: Tensor, layout: Layout) -> Gradient | None:
    if not values.requires_grad or layout.stride == 1:
        return None
    if _is_depthwise(weight, layout):
        return _input_without_stride
    return _input_by_phases if layout.groups == 1 and weight.shape[1] * layout.stride**2 <= VECTOR else None


def _way_to_weight(values: Tensor, weight: Tensor, layout: Layout) -> Gradient | None:
    if not weight.requires_grad or weight.shape[2] < 3:
        return None
    if _is_depthwise(weight, layout):
        return _weight_by_tiles if weight.shape[2] > 3 else None
    is_small = values.shape[2] * values.shape[3] <= SMALL_MAP * layout.stride**2
    return _weight_by_product if layout.groups == 1 and is_small and weight.shape[1] >= WIDE else None


def _is_depthwise(weight: Tensor, layout: Layout) -> bool:
    return weight.shape[1] == 1 < layout.groups == weight.shape[0]


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, layout: Layout, *ways: Gradient | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        ctx.layout, ctx.ways = layout, (ways[0] or _usual_input, ways[1] or _usual_weight)
        return F.conv2d(values, weight, None, layout.stride, layout.padding, 1, layout.groups)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        given = *ctx.saved_tensors, gradient.contiguous(memory_format=torch.channels_last), ctx.layout
        wanted = zip(ctx.ways, ctx.needs_input_grad, strict=False)
        return *(way(*given) if is_needed else None for way, is_needed in wanted), None, None, None


def _usual_input(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    return _from_torch(values, weight, gradient, layout, 0)


def _usual_weight(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    return _from_torch(values, weight, gradient, layout, 1)


def _from_torch(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout, which: int) -> Tensor:
    # The functions of torch.nn.grad know only one operand's shape, and so lose channels-last.
    geometry = [layout.stride] * 2, [layout.padding] * 2, [1, 1], False, [0, 0], layout.groups
    wanted = [which == 0, which == 1, False]
    return torch.ops.aten.convolution_backward(gradient, values, weight, None, *geometry, wanted)[which]


def _input_without_stride(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    """A strided convolution is one of stride 1 in which the outputs left out have no gradient."""
    rows, columns = (side + 2 * layout.padding - weight.shape[2] + 1 for side in values.shape[2:])
    spread = gradient.new_zeros(len(gradient), rows, columns, gradient.shape[1]).permute(0, 3, 1, 2)
    spread[:, :, :: layout.stride, :: layout.stride] = gradient
    return _usual_input(values, weight, spread, layout._replace(stride=1))


def _input_by_phases(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    """An image's three channels leave a vector mostly empty. Each stride×stride block of pixels fills it."""
    stride, padding = layout.stride, layout.padding
    extra = -weight.shape[2] % stride
    blocks = F.pixel_unshuffle(F.pad(weight, (0, extra, 0, extra)), stride)
    padded = F.pixel_shuffle(F.conv_transpose2d(gradient, blocks), stride)
    below, beside = (padding + values.shape[axis] - padded.shape[axis] for axis in (2, 3))
    return F.pad(padded, (-padding, beside, -padding, below))


def _weight_by_tiles(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    """Among depthwise kernels only 3×3 is fast, so a larger one is covered with those."""
    size, padded = weight.shape[2], F.pad(values, (layout.padding,) * 4)
    rows, columns = ((side - 1) * layout.stride + 3 for side in gradient.shape[2:])
    whole, tile = torch.empty_like(weight), weight[:, :, :3, :3].contiguous()
    for top, left in product([*range(0, size - 3, 3), size - 3], repeat=2):
        seen = padded[:, :, top : top + rows, left : left + columns]
        whole[:, :, top : top + 3, left : left + 3] = _usual_weight(
            seen.contiguous(memory_format=torch.channels_last), tile, gradient, layout._replace(padding=0)
        )
    return whole


def _weight_by_product(values: Tensor, weight: Tensor, gradient: Tensor, layout: Layout) -> Tensor:
    """Where the map is small and the kernel large, one matrix product over all patches."""
    size, padded = weight.shape[2], F.pad(values, (layout.padding,) * 4)
    patches = padded.unfold(2, size, layout.stride).unfold(3, size, layout.stride).permute(0, 2, 3, 4, 5, 1)
    summed = gradient.permute(0, 2, 3, 1).flatten(0, 2).T @ patches.reshape(-1, weight[0].numel())
    return summed.unflatten(1, (size, size, -1)).permute(0, 3, 1, 2)
