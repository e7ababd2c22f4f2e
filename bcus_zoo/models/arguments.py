"""A model's constructor arguments, as plain values from which it can be built again."""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from typing import Any

import numpy as np

_restoring = ContextVar("restoring", default=False)


@contextmanager
def restoring() -> Iterator[None]:
    """Build models that are about to get saved weights, and so must download none."""
    token = _restoring.set(True)
    try:
        yield
    finally:
        _restoring.reset(token)


def is_restoring() -> bool:
    return _restoring.get()


def for_restoring(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The same for a subclass that calls timm itself, and so never asks `is_restoring`."""
    return {name: False if name == "pretrained" else value for name, value in arguments.items()}


def named_arguments(cls: type, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A constructor call as keywords, defaults included, so that a new default changes no saved model."""
    named: dict[str, Any] = {}
    constructors = [vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base)]
    for constructor in constructors:
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        if constructor is constructors[0]:
            named.update({p.name: p.default for p in parameters if p.default is not p.empty})
        # What a subclass takes as *args gets its names from the constructor above it.
        positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        named.update(zip(positional, args, strict=False))
        args = args[len(positional) :]
        if not args:
            break
    return {**named, **kwargs}


def plain(value: Any) -> Any:
    """The value in JSON's types, which are also all that a checkpoint may hold under `weights_only=True`.

    Raises:
        TypeError: If it has no such form.
    """
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "to_numpy"):  # pandas' Series, Index and arrays
        return plain(value.to_numpy())
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if hasattr(value, "as_argument"):
        return plain(value.as_argument())
    raise TypeError(f"a {type(value).__name__} is not a number, text, list or dict")
