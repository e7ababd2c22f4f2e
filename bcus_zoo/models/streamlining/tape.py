"""The torch operations of one forward pass as a flat list, which can be rewritten and run again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from operator import is_
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only
from torch.utils.weak import WeakIdKeyDictionary

# What these return depends only on the shapes, and a tape is for one shape of input.
_QUESTIONS = {"__get__", "__len__", "size", "dim", "numel", "stride", "is_contiguous", "is_floating_point"}


class Slot:
    """Stands for a tensor that depends on the input."""

    def __init__(self, like: Tensor) -> None:
        self.shape, self.dtype = like.shape, like.dtype
        self.is_channels_last = like.is_contiguous(memory_format=torch.channels_last)


@dataclass
class Step:
    """One call. Its arguments hold slots and constants, and its tensors go into `outputs`."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: list[Slot]

    @property
    def inputs(self) -> list[Slot]:
        return list(leaves((self.args, self.kwargs), Slot))


class Tape:
    """Steps from the `inputs` to the `result`, which is the forward pass's with slots for its tensors."""

    def __init__(self, inputs: list[Slot], steps: list[Step], result: Any) -> None:
        self.inputs, self.steps, self.result = inputs, steps, result
        needed = set(leaves(result, Slot))
        # For each step: the slots that it starts with, where it has no others, and those that it uses last.
        self._notes: list[tuple[list[Slot] | None, set[Slot]]] = []
        for step in reversed(steps):
            given = step.inputs
            self._notes.insert(0, (given if _lead(given, step.args) else None, set(given) - needed))
            needed.update(given)

    def __call__(self, *tensors: Tensor) -> Any:
        values = dict(zip(self.inputs, tensors, strict=True))
        value_of = values.__getitem__
        for step, (leading, spent) in zip(self.steps, self._notes, strict=True):
            if leading is None:
                args, kwargs = tree_map_only(Slot, value_of, (step.args, step.kwargs))
                result = step.function(*args, **kwargs)
            else:  # a walk through the arguments would take longer than many of the steps do
                result = step.function(*map(value_of, leading), *step.args[len(leading) :], **step.kwargs)
            if isinstance(result, Tensor):
                values[step.outputs[0]] = result
            else:
                values.update(zip(step.outputs, leaves(result, Tensor), strict=True))
            for slot in spent:
                del values[slot]
        return tree_map_only(Slot, value_of, self.result)


def recorded(layer: nn.Module, args: Any, kwargs: Any) -> tuple[Tape | None, Any]:
    """The tape of a call, or `None` if another input might take another course; and the call's result."""
    inputs = list(leaves((args, kwargs), Tensor))
    recorder = _Recorder(inputs, chain(layer.parameters(), layer.buffers()))
    slots = [recorder.slots[tensor] for tensor in inputs]
    with recorder:
        result = layer(*args, **kwargs)
    tape = Tape(slots, recorder.steps, tree_map_only(Tensor, recorder.stand_in, result))
    is_untouched = all(tensor._version == version for tensor, version in recorder.constants)
    return tape if recorder.is_sound and is_untouched else None, result


def leaves(value: Any, kind: type) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item, kind)


def _lead(slots: list[Slot], args: tuple[Any, ...]) -> bool:
    return len(slots) <= len(args) and all(map(is_, slots, args))


class _Recorder(TorchFunctionMode):
    """What is computed from the weights alone becomes a constant, and takes no step."""

    def __init__(self, inputs: list[Tensor], weights: Iterable[Tensor]) -> None:
        super().__init__()
        self.slots = WeakIdKeyDictionary({tensor: Slot(tensor) for tensor in inputs})
        self.fixed = WeakIdKeyDictionary(dict.fromkeys(weights))
        self.constants: list[tuple[Tensor, int]] = []
        self.steps: list[Step] = []
        self.is_sound = True

    def stand_in(self, tensor: Tensor) -> Slot | Tensor:
        if tensor in self.slots:
            return self.slots[tensor]
        # One from nowhere may have been computed from the input out of sight, as by TorchScript.
        self.is_sound &= tensor in self.fixed
        if not tensor.is_inference():
            self.constants.append((tensor, tensor._version))
        return tensor

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given = list(leaves((args, kwargs), Tensor))
        if not any(tensor in self.slots for tensor in given):
            self.is_sound &= all(tensor in self.fixed for tensor in given)
            result = function(*args, **kwargs)
            self.fixed.update(dict.fromkeys(leaves(result, Tensor)))
            return result
        positional, named = tree_map_only(Tensor, self.stand_in, (args, kwargs))
        step = Step(function, positional, named, [])
        result = function(*args, **kwargs)
        for tensor in leaves(result, Tensor):
            self.slots[tensor] = Slot(tensor)
            step.outputs.append(self.slots[tensor])
        if step.outputs:
            self.steps.append(step)
        else:  # values have gone to Python, where anything may depend on them
            self.is_sound &= function.__name__ in _QUESTIONS
        return result
