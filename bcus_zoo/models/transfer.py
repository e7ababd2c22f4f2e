"""Starting a network from a trained one, which may have had other classes."""

from typing import TYPE_CHECKING, Any

import torch

from bcus_zoo.errors import InputError

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule


def copy_weights(source: "UltrasoundModule", target: "UltrasoundModule") -> None:
    """All of the source's weights. A class that both have keeps its output; a new one starts afresh."""
    known, wanted = source.state_dict(), target.state_dict()
    by_class = {id(values) for layer in target.class_layers() for values in layer.parameters()}
    outputs = {name for name, values in target.named_parameters() if id(values) in by_class}
    for name, fresh in wanted.items():
        if name in outputs and name in known and source.classes != target.classes:
            wanted[name] = _shared_classes(known[name], source.classes, fresh, target.classes)
        elif name in known and known[name].shape == fresh.shape:
            wanted[name] = known[name]
        else:
            raise InputError(
                f"The weights of this {source.name} do not fit the new model at {name}. "
                "Keep the backbone and the other settings of the network as they were trained."
            )
    target.load_state_dict(wanted)


def _shared_classes(known: Any, old: tuple[str, ...], fresh: Any, new: tuple[str, ...]) -> torch.Tensor:
    """Rows run through the classes, once for each anchor if there are several."""
    if len(known) % len(old) or len(fresh) % len(new):
        return fresh  # one output stood for two classes
    before, after = known.unflatten(0, (-1, len(old))), fresh.clone().unflatten(0, (-1, len(new)))
    for name in set(old) & set(new):
        after[:, new.index(name)] = before[:, old.index(name)]
    return after.flatten(0, 1)
