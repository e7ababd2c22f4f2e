"""Tells whether anything in a network has changed."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn


class Snapshot:
    """A network's layers, settings and weights at one time. It does not keep the network itself alive.

    Weights are compared byte by byte, because torch does not count writes through `.data` or NumPy.
    """

    def __init__(self, network: nn.Module) -> None:
        self.containers: list[Any] = [
            each
            for layer in network.modules()
            for each in (vars(layer), layer._forward_hooks, layer._forward_pre_hooks, *_filled(layer))
        ]
        self.contents = [each.copy() for each in self.containers]
        self.tensors = list(chain(network.parameters(), network.buffers()))
        self.places = self._places()
        self.memory = [_memory(tensor) for tensor in self.tensors]
        self.bytes = [each.tobytes() for each in self.memory]

    def is_current(self) -> bool:
        try:
            is_built_alike = self.containers == self.contents
        except (RuntimeError, ValueError):  # a tensor or an array was replaced, and `==` has no one answer
            return False
        # `startswith` compares at the speed of memory, and makes no copy.
        is_same = map(bytes.startswith, self.bytes, self.memory)
        return is_built_alike and self.places == self._places() and all(is_same)

    def _places(self) -> list[Any]:
        return [*map(Tensor.data_ptr, self.tensors), *map(Tensor.stride, self.tensors)]


def _filled(layer: nn.Module) -> list[Any]:
    """Its layers, parameters and buffers by name, and any other list or dict that it has."""
    return [each for each in vars(layer).values() if isinstance(each, dict | list) and each]


def _memory(tensor: Tensor) -> Any:
    """A view of the bytes that hold it."""
    return torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).numpy().data
