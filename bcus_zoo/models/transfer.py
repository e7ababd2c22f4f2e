"""Starting a network from a trained one, which may have had other classes."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch

from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import for_restoring, restoring

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule


def started_from(
    cls: Any, source: "UltrasoundModule", classes: tuple[str, ...], changes: Mapping[str, Any]
) -> Any:
    inherited = source.arguments_for(classes, {})
    arguments = source.arguments_for(classes, changes)
    if cls.__init__ is not type(source).__init__:
        # A subclass's own constructor has said what it wants.
        own = inspect.signature(cls.__init__).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values())
        for name in inherited.keys() - {"classes", "teacher", *changes}:
            if own[name].default is not own[name].empty if name in own else not takes_any:
                del arguments[name]
    with restoring():
        model = cls(**for_restoring(arguments))
    _copy_weights(source, model)
    model.restore_history(source.config() | {"classes": model.classes, "calibration": None}, source.hashes())
    model.unready = source.unready
    if (model.image_size, model.keep_aspect) != (source.image_size, source.keep_aspect):
        model.unready = "another input size"
    elif set(model.classes) - set(source.classes) and model.class_layers():
        model.unready = "a new class"
    return model.train(source.training)


def _copy_weights(source: "UltrasoundModule", target: "UltrasoundModule") -> None:
    """All of the source's weights. A class that both have keeps its output; all else starts afresh."""
    wanted = target.state_dict()
    by_class = {id(values) for layer in target.class_layers() for values in layer.parameters()}
    outputs = {name for name, values in target.named_parameters() if id(values) in by_class}
    for name, known in source.state_dict().items():
        if name in outputs and source.classes != target.classes:
            wanted[name] = _shared_classes(known, source.classes, wanted[name], target.classes)
        elif name in wanted and known.shape == wanted[name].shape:
            wanted[name] = known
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
