"""The many ways to hand images to `predict`, as one cohort."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.unread import UNREAD
from bcus_zoo.io.geometry import Box

Images = Any
"""A path (file, folder or table), an array, a `Case`, a sequence of those, or a `Cohort`."""


def as_cohort(
    images: Images,
    masks: Any = None,
    elastograms: Any = None,
    seeds: Any = None,
    reading: Mapping[str, Any] | None = None,
    strict: bool = True,
) -> Cohort:
    """The images as cases, each with its entry of `masks`, `elastograms` and `seeds`."""
    refuse_containers(images)
    single = _is_one(images)
    if not single and getattr(images, "ndim", 0) == 3 and len(images) == 3:
        raise InputError(
            f"An array of shape {tuple(images.shape)} may be one colour image or three grey ones. "
            "Give one image as H×W×3, and several as a list."
        )
    paired = not (masks is None and elastograms is None and seeds is None)
    cohort = images
    if not isinstance(images, Cohort):
        # An image that drops out would shift the pairs.
        cohort = _read([images] if single else list(images), reading or {}, strict or paired)
    if not len(cohort):
        raise InputError("There are no images to predict. Give at least one path or array.")
    if not paired:
        return cohort
    cases = list(cohort)
    for name, given, fields in (
        ("masks", masks, lambda mask: {"masks": (mask,), "boxes": None, "click": None}),
        ("elastograms", elastograms, lambda elastogram: {"elastogram": elastogram}),
        ("seeds", seeds, _seed_fields),
    ):
        if given is None:
            continue
        entries = [given] if _is_one(given) or _is_point_or_box(given) else list(given)
        if (
            name == "seeds"
            and isinstance(given, np.ndarray)
            and given.shape in ((len(cases), 2), (len(cases), 4))
        ):
            entries = list(given)
        if len(entries) != len(cases):
            raise InputError(f"There are {len(cases)} images but {len(entries)} {name}. Give one for each.")
        cases = [
            case if entry is None else replace(case, **fields(entry))
            for case, entry in zip(cases, entries, strict=True)
        ]
    return Cohort(cases, cohort.problems, cohort.groups)


def read_for_prediction(paths: Sequence[Any], reading: Mapping[str, Any], strict: bool = True) -> Cohort:
    """Faulty annotations stop nothing: a model that needs them says so. Unless `strict`, nor do images."""
    tolerated = ("ambiguous mask", "unusable annotation", *(() if strict else UNREAD))
    return read_cohort(*paths, labelled=False, tolerated=tolerated, **reading)


def refuse_containers(data: Any) -> None:
    """Name the way out for things that hold images, and whose items would otherwise be taken for paths."""
    for sign, way_out in (
        ("iterrows", "Give its column of paths, or save it as a table and give that file"),
        ("batch_sampler", "Give the Cohort, or the paths, that it draws from"),
        ("train_dataloader", "Give a Cohort or paths, such as data.split.test"),
    ):
        if hasattr(data, sign):
            raise InputError(f"Images cannot be read from a {type(data).__name__}. {way_out}.")


def _is_one(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim <= 2 or (value.ndim == 3 and value.shape[2] <= 4)
    return isinstance(value, str | os.PathLike | Case) or not isinstance(value, Iterable)


def _is_point_or_box(value: Any) -> bool:
    return isinstance(value, Sequence | np.ndarray) and len(value) > 0 and isinstance(value[0], Real)


def _seed_fields(seed: Any) -> dict[str, Any]:
    if isinstance(seed, Box) or (_is_point_or_box(seed) and len(seed) == 4):
        left, top, right, bottom = map(float, seed[:4])
        return {"boxes": (Box(left, top, right, bottom),), "masks": None, "click": None}
    if _is_point_or_box(seed):
        return {"click": tuple(map(float, seed))}
    return {"masks": (seed,), "boxes": None, "click": None}


def _read(items: list[Any], reading: Mapping[str, Any], strict: bool) -> Cohort:
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return read_for_prediction(items, reading, strict)
    cases: list[Case] = []
    for item in items:
        if isinstance(item, str | os.PathLike):
            cases.extend(read_for_prediction([os.fspath(item)], reading))
        else:
            cases.append(item if isinstance(item, Case) else Case(np.asarray(item)))
    return Cohort(cases)
