"""The one record that every layout becomes."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Polygon, Rect
from bcus_zoo.io.masks import MaskSource, RunLengths

CLASSES = ("benign", "malignant", "normal")
PARTS = ("train", "val", "test")
_PART_SPELLINGS = {part: part for part in PARTS} | {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}

ImageSource = Path | NDArray[Any]


@dataclass(frozen=True, eq=False)
class Case:
    """One image and what is known about it. Positions are in the pixels of the whole, upright picture.

    Paths may be strings, labels may be in any letter case, ids may be numbers, and one mask needs no tuple.

    Attributes:
        image: A file, or its pixels.
        label: One of `CLASSES`, or `None` when unlabelled.
        patient: The patient's id, or `None` when unknown.
        lesion: Tells apart the lesions of one patient; views of one lesion share it.
        masks: The drawn lesions. `None` means that nobody drew any; `()` means that there is no lesion.
        boxes: Annotated boxes, with the same distinction between `None` and `()`.
        elastogram: The paired elastogram.
        spacing: Millimetres a pixel, down and across.
        columns: The other columns of the source's table, as text.
        name: What run folders and messages call the image; unique within a cohort.
        frame: The frame of a cine loop, from 0; `None` takes the middle one.
        crop: The scan area; `None` has it found.
        elastogram_crop: The same, for the elastogram.
        click: An (x, y) point inside the lesion, for models that grow a region from one.
        part: `train`, `val` or `test`, where the source comes with a split.
        fold: The official test fold, from 1, where the source has folds.
        dataset: The name of the public set, or `phantom`; `None` for users' own scans, which are private.
        has_image: False for a case with only an elastogram. `image` is then that elastogram too, so that it
            can be checked and compared like any picture, but no model may take it for B-mode.
    """

    image: ImageSource
    label: str | None = None
    patient: str | None = None
    lesion: str | None = None
    masks: tuple[MaskSource, ...] | None = None
    boxes: tuple[Box, ...] | None = None
    elastogram: ImageSource | None = None
    spacing: tuple[float, float] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    frame: int | None = None
    crop: Rect | None = None
    elastogram_crop: Rect | None = None
    click: tuple[float, float] | None = None
    part: str | None = None
    fold: int | None = None
    dataset: str | None = None
    has_image: bool = True

    def __post_init__(self) -> None:
        for name, tidy in _TIDY.items():
            if (value := getattr(self, name)) is not None:
                try:
                    object.__setattr__(self, name, tidy(value))
                except (TypeError, ValueError) as error:
                    about = self.name or (self.image if isinstance(self.image, Path) else "A case")
                    raise InputError(f"{about}: its {name} cannot be used: {error}") from None
        if self.image is None:
            raise InputError(
                "A case needs an image. For an elastogram alone, give it as both, with has_image=False."
            )


def part_named(text: str) -> str | None:
    """Which of `PARTS` this is a usual spelling of."""
    return _PART_SPELLINGS.get(text.strip().casefold())


def checked_rect(corners: Any) -> Rect:
    rect = Rect(*map(int, corners))
    if not (0 <= rect.left < rect.right and 0 <= rect.top < rect.bottom):
        raise ValueError(f"{tuple(rect)} is not left, top, right and bottom.")
    return rect


def _picture(value: Any) -> ImageSource:
    if isinstance(value, Path):
        return value
    return Path(value) if isinstance(value, str | os.PathLike) else np.asarray(value)


def _label(value: Any) -> str:
    label = str(value).strip().casefold()
    if label not in CLASSES:
        raise ValueError(f'"{value}" is not benign, malignant or normal. Give the class by its name.')
    return label


def _id(value: Any) -> str | None:
    # pandas turns a column of whole numbers with a gap into floats and NaN.
    if isinstance(value, float):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    return str(value).strip() or None


def _masks(value: Any) -> tuple[MaskSource, ...]:
    several = value if type(value) in (list, tuple) else [value]
    return tuple(mask if isinstance(mask, Polygon | RunLengths) else _picture(mask) for mask in several)


def _boxes(value: Any) -> tuple[Box, ...]:
    boxes = [Box(*box) for box in ([value] if isinstance(value, Box) else value)]
    for box in boxes:
        if not (box.left < box.right and box.top < box.bottom):
            raise ValueError(f"{box[:4]} is not left, top, right and bottom.")
    return tuple(box._replace(label=box.label and _label(box.label)) for box in boxes)


def _pair(value: Any) -> tuple[float, float]:
    first, second = value
    return float(first), float(second)


def _spacing(value: Any) -> tuple[float, float]:
    spacing = _pair(np.broadcast_to(value, 2))
    if not (spacing[0] > 0 and spacing[1] > 0):
        raise ValueError("give the millimetres a pixel, above zero.")
    return spacing


def _part(value: Any) -> str:
    if (part := part_named(str(value))) is None:
        raise ValueError(f'"{value}" is not train, val or test.')
    return part


_TIDY: dict[str, Callable[[Any], Any]] = {
    "image": _picture,
    "label": _label,
    "patient": _id,
    "lesion": _id,
    "masks": _masks,
    "boxes": _boxes,
    "elastogram": _picture,
    "spacing": _spacing,
    "columns": lambda columns: {str(name): str(text) for name, text in columns.items()},
    "crop": checked_rect,
    "elastogram_crop": checked_rect,
    "click": _pair,
    "part": _part,
}
