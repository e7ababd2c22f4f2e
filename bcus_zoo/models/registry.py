"""From the name in a saved model to its class, without importing anything that a file names."""

from importlib import import_module
from typing import Any

from bcus_zoo.errors import InputError

BUILT_IN = {
    "lesion-zoom": "lesion_zoom.module",
    "backbone": "backbone.module",
    "rpf-eld": "rpf_eld.module",
    "rpf-eld-teacher": "rpf_eld.module",
    "efficientdet": "efficientdet.module",
    "dual-modal": "dual_modal.module",
    "slic-svm": "slic_svm.module",
    "shape-svm": "slic_svm.module",
    "ensemble": "ensemble",
}

_defined: dict[str, dict[str, type[Any]]] = {}


def register(cls: type[Any]) -> None:
    # Defining a class again, as a notebook does, replaces it.
    _defined.setdefault(cls.name, {})[cls.__module__] = cls


def model_class(name: str, module: str | None = None) -> type[Any]:
    """The class called `name`. `module` only chooses between classes that share it."""
    if name in BUILT_IN:
        import_module(f"bcus_zoo.models.{BUILT_IN[name]}")
    candidates = _defined.get(name, {})
    if module in candidates:
        return candidates[module]
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    if candidates:
        raise InputError(
            f'Several classes are called "{name}", in {", ".join(candidates)}. Import only the one you mean.'
        )
    raise InputError(
        f'No model class "{name}" is defined. If it is a subclass of your own, import it before loading.'
    )
