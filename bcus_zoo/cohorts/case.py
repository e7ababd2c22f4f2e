"""The one record that every layout becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bcus_zoo.io.geometry import Box, Polygon, Rect

CLASSES = ("benign", "malignant", "normal")

ImageSource = Path | NDArray[Any]
MaskSource = Path | NDArray[Any] | Polygon


@dataclass(frozen=True, eq=False)
class Case:
    """One image and what is known about it. Positions are in the pixels of the whole, upright picture.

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
        frame: The frame of a cine loop; `None` takes the middle one.
        crop: The scan area; `None` has it found.
        elastogram_crop: The same, for the elastogram.
        click: An (x, y) point inside the lesion, for models that grow a region from one.
        part: `train`, `val` or `test`, where the source comes with a split.
        fold: The official test fold, from 1, where the source has folds.
        dataset: The name of the public set, or `phantom`; `None` for users' own scans, which are private.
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
