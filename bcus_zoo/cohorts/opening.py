"""Cases with their files decoded, a few at a time, so that all that predicts or draws shares one reading."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.loading import read_elastogram, scan_area
from bcus_zoo.errors import InputError
from bcus_zoo.io.images import read_image
from bcus_zoo.io.masks import read_mask

Item = TypeVar("Item")
# The first part is small, so that work starts at once.
FIRST_PART, LARGEST_PART = 16, 128
PART_BYTES = 64 * 2**20

_ORIGINS: WeakKeyDictionary[Case, Case] = WeakKeyDictionary()


def opened(case: Case, *, masks: bool, needs_masks: bool, elastogram: bool) -> Case:
    """The case with arrays in place of its image and, where asked for, its masks and elastogram.

    A mask that cannot be read is dropped with a warning, unless it is needed.
    """
    whole = read_image(case.image, case.frame)
    copy = replace(case, image=whole, frame=None, crop=scan_area(case, case.image, whole, case.crop))
    if elastogram and case.elastogram is not None:
        paired, area = read_elastogram(case, whole)
        copy = replace(copy, elastogram=paired, elastogram_crop=area)
    if masks and case.masks:
        try:
            copy = replace(copy, masks=tuple(read_mask(mask, whole.shape) for mask in case.masks))
        except InputError as error:
            if needs_masks:
                raise
            warnings.warn(f"{case.name} is predicted, but not compared with its mask. {error}", stacklevel=1)
            copy = replace(copy, masks=None)
    _ORIGINS[copy] = case
    return copy


def origin(case: Case) -> Case:
    """The case that this one was opened from, or else itself."""
    return _ORIGINS.get(case, case)


def bytes_held(case: Case) -> int:
    pictures = case.image, case.elastogram, *(case.masks or ())
    return sum(picture.nbytes for picture in pictures if isinstance(picture, np.ndarray))


def in_parts(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Lists of bounded length and bytes. The next is gathered while the caller works on this one."""
    remaining = iter(items)

    def gather(most: int) -> list[Item]:
        part, size = [], 0
        for item in remaining:
            part.append(item)
            size += size_of(item)
            if len(part) == most or size >= PART_BYTES:
                break
        return part

    with ThreadPoolExecutor(1) as background:
        part = gather(FIRST_PART)
        while part:
            following = background.submit(gather, min(4 * len(part), LARGEST_PART))
            yield part
            part = following.result()
