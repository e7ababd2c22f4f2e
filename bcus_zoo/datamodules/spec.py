"""What a model wants in its batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bcus_zoo.errors import InputError

SMALLEST_SIDE = 16
LARGEST_SIDE = 4096

ImageSize = int | Sequence[int]
"""One side of a square, or (height, width)."""


@dataclass(frozen=True)
class InputSpec:
    """A model's input. The model owns it, so training and prediction cannot disagree.

    Attributes:
        size: Height and width. One number stands for a square.
        keep_aspect: Scale evenly and pad with black, rather than stretch. Taller-than-wide is a sign of
            malignancy, and stretching changes it.
        mask: Batches hold `mask` and `has_mask`.
        boxes: Batches hold `boxes`, `box_labels` and `has_boxes`.
        elastogram: Batches hold `elastogram`, `has_elastogram` and `has_image`.
        augmentation: The policy that the model trains with, unless the DataModule names another.
        birads: Training batches hold `birads`: the category from 1 to 5, or 0 where there is none.
    """

    size: tuple[int, int] = (224, 224)
    keep_aspect: bool = True
    mask: bool = False
    boxes: bool = False
    elastogram: bool = False
    augmentation: str = "ultrasound"
    birads: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", height_and_width(self.size))


def height_and_width(size: ImageSize) -> tuple[int, int]:
    sides = list(size) if isinstance(size, Iterable) else [size, size]
    if len(sides) != 2 or not all(side in range(SMALLEST_SIDE, LARGEST_SIDE + 1) for side in sides):
        raise InputError(
            f"Image size {size} is not usable. Give one side, or height and width, "
            f"each from {SMALLEST_SIDE} to {LARGEST_SIDE} pixels."
        )
    return int(sides[0]), int(sides[1])
