"""What all annotation formats come down to."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import read_text
from bcus_zoo.io.geometry import Box, Polygon
from bcus_zoo.io.masks import MaskSource


class Finding(NamedTuple):
    """One marked object: its class as the file spells it, its box, and its outline if one was drawn."""

    name: str
    box: Box
    outline: tuple[MaskSource, ...] = ()


class Annotation(NamedTuple):
    """The findings on one image, with the image's name and size (height, width) where the file gives them."""

    findings: tuple[Finding, ...]
    image: str = ""
    size: tuple[int, int] | None = None


def box_round(points: Iterable[Iterable[Any]]) -> Box:
    """The box round (x, y) points, in whichever order they were drawn."""
    x, y = zip(*_points(points), strict=True)
    if min(x) == max(x) or min(y) == max(y):
        raise ValueError(f"the shape at {x[0]:g}, {y[0]:g} has no area")
    return Box(min(x), min(y), max(x), max(y))


def polygon_of(points: Iterable[Iterable[Any]]) -> Polygon:
    polygon = Polygon(_points(points))
    if len(polygon.points) < 3:
        raise ValueError("a polygon has fewer than three corners")
    return polygon


def in_pairs(numbers: list[Any]) -> list[tuple[Any, Any]]:
    if len(numbers) % 2:
        raise ValueError("a polygon has an odd number of coordinates")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def stated_size(height: Any, width: Any) -> tuple[int, int] | None:
    """Tools write 0 when they could not open the image."""
    size = int(float(height or 0)), int(float(width or 0))
    return size if all(size) else None


def read_json(path: Path, encoding: str | None) -> Any:
    with parsing(path, "JSON"):
        return json.loads(read_text(path, encoding))


@contextmanager
def parsing(place: object, kind: str) -> Iterator[None]:
    """Name the file when it lacks a field, or holds a value of the wrong kind."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        if isinstance(error, TypeError | AttributeError):
            cause = "a value is null, or of the wrong kind"
        raise InputError(f"{place} is not valid {kind}: {cause}. Correct it, or export it again.") from None


def _points(points: Iterable[Iterable[Any]]) -> tuple[tuple[float, float], ...]:
    pairs = tuple((float(x), float(y)) for x, y in points)
    if not pairs or not all(math.isfinite(x + y) for x, y in pairs):
        raise ValueError("a shape lacks its coordinates")
    return pairs
