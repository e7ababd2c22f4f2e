"""LabelMe: a JSON file for each image."""

import math
from pathlib import Path
from typing import Any

from bcus_zoo.io.annotations.annotation import (
    Annotation,
    Finding,
    box_round,
    parsing,
    polygon_of,
    stated_size,
)

_MEASUREMENTS = ("point", "points", "line")
_CIRCLE_CORNERS = 64


def parse_labelme(path: Path, content: dict[str, Any]) -> Annotation | None:
    """The annotation, or `None` if it holds only points and lines, which say nothing of a lesion's extent."""
    with parsing(path, "LabelMe"):
        shapes = [shape for shape in content["shapes"] if shape.get("shape_type") not in _MEASUREMENTS]
        if content["shapes"] and not shapes:
            return None
        size = stated_size(content.get("imageHeight"), content.get("imageWidth"))
        return Annotation(tuple(map(_finding, shapes)), str(content.get("imagePath") or ""), size)


def _finding(shape: dict[str, Any]) -> Finding:
    name, kind, points = str(shape["label"]), shape.get("shape_type") or "polygon", shape["points"]
    if kind == "rectangle":
        return Finding(name, box_round(points))
    if kind == "circle":
        (x, y), rim = ([float(value) for value in point] for point in points)
        radius = math.dist((x, y), rim)
        angles = (math.tau * corner / _CIRCLE_CORNERS for corner in range(_CIRCLE_CORNERS))
        points = [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]
    elif kind not in ("polygon", "linestrip", "oriented_rectangle"):
        raise ValueError(f'a "{kind}" shape is not a polygon, rectangle or circle')
    return Finding(name, box_round(points), (polygon_of(points),))
