"""A throwaway copy of a network in which a convolution, its batch norm and its activation are one step."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import torch
from timm.layers import BatchNormAct2d, Conv2dSame, pad_same
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from bcus_zoo.models import winograd

Model = TypeVar("Model", bound=nn.Module)
TOLERANCE = 2e-4  # of a logit
_CONVOLUTIONS, _NORMS = (nn.Conv2d, Conv2dSame), (nn.BatchNorm2d, BatchNormAct2d)
_ONEDNN_NAMES: dict[type, str] = {
    nn.Identity: "none",
    nn.ReLU: "relu",
    nn.SiLU: "swish",
    nn.Hardswish: "hardswish",
}
_PLAIN_3X3 = (3, 3), (1, 1), (1, 1), (1, 1), 1


def folded(model: Model, logits_of: Callable[[Model], Tensor]) -> Model:
    """A faster copy of a model in eval mode, or the model itself where no copy is sure to agree with it.

    The copy holds the weights as they are now, so it must not outlive the call that needs it.
    """
    if any(map(_is_customised, model.modules())):
        return model
    in_bf16 = torch.is_autocast_enabled("cpu")
    shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
    try:
        twin = copy.deepcopy(model, shared)
    except (TypeError, RuntimeError):  # a subclass holds something that has no copy, such as an open file
        return model
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        expected, pairs = _run_and_pair(twin, logits_of)
        by_onednn = torch.backends.mkldnn.is_available() and not in_bf16
        steps: dict[nn.Module, nn.Module] = {}
        for convolution, norm in pairs:
            steps |= {convolution: _Step(convolution, norm, by_onednn), norm: nn.Identity()}
        for parent in list(twin.modules()):
            parent._modules.update(
                {name: steps[old] for name, old in parent._modules.items() if old in steps}
            )
        try:
            agrees = torch.allclose(logits_of(twin), expected, rtol=0, atol=TOLERANCE)
        except (AttributeError, RuntimeError):  # the network reads the layers that it calls
            agrees = False
    return twin if agrees else model


class _Step(nn.Module):
    def __init__(self, convolution: Any, norm: Any, by_onednn: bool) -> None:
        super().__init__()
        statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        weight, bias = fuse_conv_bn_weights(convolution.weight, convolution.bias, *statistics)
        self.weight, self.bias = weight.detach().contiguous(memory_format=torch.channels_last), bias.detach()
        self.same = isinstance(convolution, Conv2dSame)
        self.layout = convolution.padding, convolution.stride, convolution.dilation, convolution.groups
        self.activation = getattr(norm, "act", nn.Identity())
        self.onednn_name = _ONEDNN_NAMES.get(type(self.activation)) if by_onednn else None
        self.may_tile = by_onednn and (convolution.kernel_size, *self.layout) == _PLAIN_3X3
        self.packed: Tensor | None = None

    @cached_property
    def tiled_weight(self) -> Tensor:
        return winograd.transformed(self.weight)

    def forward(self, values: Tensor) -> Tensor:
        padding, stride, dilation, groups = self.layout
        if self.same:
            values = pad_same(values, list(self.weight.shape[2:]), stride, dilation)
        if self.may_tile and winograd.pays_for(values):
            return self.activation(winograd.convolve(values, self.tiled_weight, self.bias))
        if self.onednn_name is None:
            return self.activation(
                F.conv2d(values, self.weight, self.bias, stride, padding, dilation, groups)
            )
        # The operators that torch.compile uses, without the wait for a compiler.
        if self.packed is None:
            self.packed = torch.ops.mkldnn._reorder_convolution_weight(
                self.weight, *self.layout, values.shape
            )
        return torch.ops.mkldnn._convolution_pointwise(
            values, self.packed, self.bias, *self.layout, self.onednn_name, [], ""
        )


class _Uses(TorchFunctionMode):
    """Counts the operations that compute something from each tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[int] = Counter()

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if any(isinstance(leaf, Tensor) for leaf in tree_leaves(result)):
            self.counts.update(id(leaf) for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor))
        return result


def _run_and_pair(model: Model, logits_of: Callable[[Model], Tensor]) -> tuple[Tensor, list[tuple[Any, Any]]]:
    """The logits, and each convolution whose every output goes to one batch norm and nowhere else."""
    tensors: dict[nn.Module, list[Tensor]] = defaultdict(list)
    uses = _Uses()

    def note(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(layer, nn.Conv2d):
            uses.counts[id(output)] = 0  # a tensor that is gone may have had this id
        tensors[layer] += [output] if isinstance(layer, nn.Conv2d) else inputs[:1]

    with ExitStack() as hooks:
        for layer in filter(_is_plain, model.modules()):
            hooks.enter_context(layer.register_forward_hook(note))
        with uses:
            logits = logits_of(model)
    ids = {layer: tuple(map(id, own)) for layer, own in tensors.items()}
    norms = {own: layer for layer, own in ids.items() if type(layer) in _NORMS}
    return logits, [
        (layer, norms[own])
        for layer, own in ids.items()
        if type(layer) in _CONVOLUTIONS and own in norms and all(uses.counts[each] == 1 for each in own)
    ]


def _is_customised(layer: nn.Module) -> bool:
    """Whether the user has hooked or compiled it, and so expects this very layer to run."""
    is_compiled = hasattr(layer, "_orig_mod") or layer._compiled_call_impl is not None
    return is_compiled or bool(layer._forward_hooks or layer._forward_pre_hooks)


def _is_plain(layer: Any) -> bool:
    if type(layer) in _CONVOLUTIONS:
        return layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return type(layer) in _NORMS and layer.running_mean is not None
