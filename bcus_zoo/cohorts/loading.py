"""The one way from a `Case` to its pixels."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TypeVar

import numpy as np

from bcus_zoo.cohorts.case import Case, ImageSource
from bcus_zoo.errors import InputError
from bcus_zoo.io.formats import file_format
from bcus_zoo.io.geometry import Box, Mask, Pixels, Rect
from bcus_zoo.io.images import read_header, read_image
from bcus_zoo.io.masks import mask_boxes, read_mask
from bcus_zoo.io.scan_area import find_scan_area

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_THREADS = 8


@dataclass(frozen=True)
class LoadedCase:
    """A case's scan area, with its annotations in the area's own pixels.

    Attributes:
        pixels: The scan area.
        area: Where that lies in the whole picture.
        size: Height and width of the whole picture.
        mask: All lesions; `None` if nobody drew any, and all False if there is known to be none.
        boxes: The annotated boxes, or else one for each lesion of the masks; `None` if there are neither.
        elastogram: The elastogram's own scan area, if there is one and it was asked for.
        has_image: False if there is no B-mode image; `pixels` then shows the elastogram.
        elastogram_place: The elastogram's own `area` and `size`.
    """

    pixels: Pixels
    area: Rect
    size: tuple[int, int]
    mask: Mask | None = None
    boxes: tuple[Box, ...] | None = None
    elastogram: Pixels | None = None
    has_image: bool = True
    elastogram_place: tuple[Rect, tuple[int, int]] | None = None


def load_case(case: Case, *, annotations: bool = True, elastogram: bool = False) -> LoadedCase:
    """Decode a case and cut it to its scan area. Masks and boxes are skipped without `annotations`."""
    whole = read_image(case.image, case.frame)
    size = whole.shape[0], whole.shape[1]
    area = scan_area(case, case.image, whole, case.crop)
    mask, boxes = _annotations(case, size, area) if annotations else (None, None)
    paired = place = None
    if elastogram and case.elastogram is not None:
        paired, paired_area = read_elastogram(case, whole)
        place = paired_area, paired.shape[:2]
        paired = _cut(paired, place[0])
    return LoadedCase(_cut(whole, area), area, size, mask, boxes, paired, case.has_image, place)


def read_elastogram(case: Case, whole: Pixels) -> tuple[Pixels, Rect]:
    """The elastogram's whole picture, which may be the image's `whole`, and its area in that."""
    assert case.elastogram is not None
    same_file = case.elastogram is case.image or (
        isinstance(case.elastogram, Path) and isinstance(case.image, Path) and case.elastogram == case.image
    )
    paired = whole if same_file else read_image(case.elastogram)
    return paired, scan_area(case, case.elastogram, paired, case.elastogram_crop)


def map_cases(
    function: Callable[[Item], Result], cases: Iterable[Item], description: str | None = None
) -> Iterator[Result]:
    """`function` of each case, in order, from a few threads that never run far ahead of the consumer.

    With a `description`, a terminal shows a progress bar.
    """
    count = len(cases) if isinstance(cases, Sized) else None
    with progress(description, count) as advance:
        for result in map(function, cases) if count == 1 else _in_threads(function, cases):
            advance(1)
            yield result


@contextmanager
def progress(description: str | None, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished items. A terminal shows a bar, if there is a `description`."""
    if description is None or not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Rich would otherwise send what is printed meanwhile to the bar's stream, and so out of a pipe.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


def _in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = min(cores, _MOST_THREADS)
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def scan_area(case: Case, source: ImageSource, pixels: Pixels, crop: Rect | None) -> Rect:
    """The given crop, checked, or else the area found in the pixels."""
    if crop is None:
        is_dicom = isinstance(source, Path) and file_format(source) == "DICOM"
        return find_scan_area(pixels, read_header(source).region if is_dicom else None)
    height, width = pixels.shape[:2]
    if crop.right > width or crop.bottom > height:
        raise InputError(
            f"{case.name or 'The image'} is {width}×{height} pixels, so the crop {','.join(map(str, crop))} "
            "reaches outside it. Give --crop as left,top,right,bottom within the picture."
        )
    return crop


def _cut(pixels: Pixels, area: Rect) -> Pixels:
    return np.ascontiguousarray(pixels[area.slices])


def _annotations(case: Case, size: tuple[int, int], area: Rect) -> tuple[Mask | None, tuple[Box, ...] | None]:
    known_empty = case.masks == () or (case.label == "normal" and not case.boxes)
    drawn = [read_mask(source, size)[area.slices] for source in case.masks or ()]
    empty = np.zeros((area.height, area.width), bool)
    mask = reduce(np.logical_or, drawn, empty) if drawn or known_empty else None
    if case.boxes is not None:
        boxes = [_moved_into(area, box) for box in case.boxes]
    elif mask is not None:
        # Mask by mask, so that two lesions that touch keep a box each.
        boxes = list(dict.fromkeys(box for lesions in drawn for box in mask_boxes(lesions)))
    else:
        return None, None
    visible = (box for box in boxes if box.right > box.left and box.bottom > box.top)
    return mask, tuple(box._replace(label=box.label or case.label) for box in visible)


def _moved_into(area: Rect, box: Box) -> Box:
    return Box(
        max(box.left - area.left, 0),
        max(box.top - area.top, 0),
        min(box.right - area.left, area.width),
        min(box.bottom - area.top, area.height),
        box.label,
    )
