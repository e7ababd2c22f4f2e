"""A stand-in for a network, which shares its weights and replays tapes in place of its layers."""

from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from bcus_zoo.models.streamlining.fusion import fused
from bcus_zoo.models.streamlining.snapshot import Snapshot
from bcus_zoo.models.streamlining.tape import Tape, leaves, recorded

KNOWN_CODE = ("torch.nn.", "timm.", "effdet.", "bcus_zoo.")
"""Layers from here neither draw random numbers nor keep count of anything in eval mode. A user's may."""
MOST_TAPES = 6
"""For each layer: every tape holds its own copy of the weights."""
TOLERANCE = {False: 1e-3, True: 0.2}
"""Without and with bf16, as a share of the largest output. It catches a wrong tape, not rounding."""


class _Kept(NamedTuple):
    snapshot: Snapshot
    twins: dict[bool, nn.Module]


_kept: WeakKeyDictionary[nn.Module, _Kept] = WeakKeyDictionary()


def kept_twin(network: nn.Module, may_narrow: bool) -> nn.Module | None:
    """A twin that serves until anything in the network changes; `None` if a user's code is part of it.

    With `may_narrow`, wide convolutions run in bf16, unless the network has depthwise ones. Those networks
    gain little by it, and their probabilities can move by 0.1 and more.
    """
    kept = _kept.get(network)
    if kept is None or not kept.snapshot.is_current():
        _kept.pop(network, None)
        if not _is_known(network) or is_customised(network):
            return None
        kept = _kept[network] = _Kept(Snapshot(network), {})
    if may_narrow not in kept.twins:
        is_dense = all(layer.groups == 1 for layer in network.modules() if isinstance(layer, nn.Conv2d))
        kept.twins[may_narrow] = new_twin(network, may_narrow and is_dense)
    return kept.twins[may_narrow]


def new_twin(network: nn.Module, narrow: bool = False) -> nn.Module:
    """In eval mode. A user's layers run as they are, and the known ones inside them are replayed."""

    def plain_copy(layer: nn.Module) -> nn.Module:
        return with_children(layer, {name: plain_copy(child) for name, child in _children(layer)})

    def replaying(plain: nn.Module) -> nn.Module:
        twin = with_children(plain, {name: replaying(child) for name, child in _children(plain)})
        if plain._modules and _is_known(plain):
            twin.forward = _Replay(plain, twin, narrow)
        return twin

    return replaying(plain_copy(network).eval())


def with_children(layer: Any, children: dict[str, nn.Module]) -> Any:
    """A copy that shares all else with the layer."""
    twin = object.__new__(type(layer))
    vars(twin).update(vars(layer), _modules=layer._modules | children)
    return twin


def is_customised(network: nn.Module, inside: bool = True) -> bool:
    """Whether the user has hooked, patched or compiled a layer, and so expects that very layer to run."""
    return any(
        layer._forward_hooks
        or layer._forward_pre_hooks
        or _is_patched(layer)
        or "_orig_mod" in layer._modules
        or isinstance(layer, torch.jit.ScriptModule)
        for layer in (network.modules() if inside else [network])
    )


def _is_patched(layer: nn.Module) -> bool:
    """Whether a method was replaced, as by `compile`. Under DDP, Lightning does that to its steps."""
    own = (name for name, value in vars(layer).items() if callable(value) and not name.endswith("_step"))
    return any(hasattr(type(layer), name) for name in own)


def _is_known(network: nn.Module) -> bool:
    return all(type(layer).__module__.startswith(KNOWN_CODE) for layer in network.modules())


def _children(layer: nn.Module) -> list[tuple[str, nn.Module]]:
    """Unlike `named_children`, with a layer as often as it is used."""
    return [(name, child) for name, child in layer._modules.items() if child is not None]


class _Replay:
    """A layer's `forward`. It records a tape for each shape of input, or leaves that to the layers inside."""

    def __init__(self, plain: nn.Module, twin: nn.Module, narrow: bool) -> None:
        self.plain, self.twin, self.narrow = plain, twin, narrow
        self.tapes: dict[str, Tape | None] = {}
        self.recording = Lock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        tensors = list(leaves((args, kwargs), Tensor))
        key = repr(
            tree_map_only(Tensor, lambda each: [each.shape, each.stride(), each.dtype], (args, kwargs))
        )
        with self.recording:
            if key not in self.tapes:
                if len(self.tapes) == MOST_TAPES:
                    del self.tapes[next(iter(self.tapes))]
                self.tapes[key], result = self._first_time((args, kwargs))
                if self.tapes[key]:
                    return result
            tape = self.tapes[key]
        return tape(*tensors) if tape else type(self.twin).forward(self.twin, *args, **kwargs)

    @torch.inference_mode(False)
    @torch.no_grad()
    def _first_time(self, given: Any) -> tuple[Tape | None, Any]:
        """A tape and its result, if that agrees with the layer's own. Each pass may write into its input."""
        tape, wanted = recorded(self.plain, *tree_map_only(Tensor, torch.clone, given))
        if tape is None:
            return None, None
        try:
            tape = fused(tape, self.narrow)
            result = tape(*map(torch.clone, leaves(given, Tensor)))
        except RuntimeError:  # such as a shape that oneDNN has no kernel for
            return None, None
        agrees = all(
            torch.allclose(
                ours, theirs, rtol=0, atol=TOLERANCE[self.narrow] * (1 + float(theirs.abs().max()))
            )
            for ours, theirs in zip(leaves(result, Tensor), leaves(wanted, Tensor), strict=True)
        )
        return (tape, result) if agrees else (None, None)
