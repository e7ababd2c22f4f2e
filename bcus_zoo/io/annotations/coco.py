"""COCO: one JSON file for many images, with boxes, polygons or run-length masks."""

from pathlib import Path
from typing import Any

from bcus_zoo.io.annotations.annotation import (
    Annotation,
    Finding,
    box_round,
    in_pairs,
    parsing,
    polygon_of,
    stated_size,
)
from bcus_zoo.io.formats import check_limits
from bcus_zoo.io.masks import RunLengths, mask_boxes, read_mask


def parse_coco(path: Path, content: dict[str, Any]) -> list[Annotation]:
    with parsing(path, "COCO"):
        names = {str(category["id"]): str(category["name"]) for category in content.get("categories") or ()}
        findings: dict[str, list[Finding]] = {str(image["id"]): [] for image in content["images"]}
        if len(findings) < len(content["images"]):
            raise ValueError("two images have the same id")
        for number, entry in enumerate(content["annotations"], 1):
            with parsing(f"{path}, annotation {number},", "COCO"):
                image, category = str(entry["image_id"]), str(entry["category_id"])
                if image not in findings:
                    raise ValueError(f"no image has the id {image}")
                findings[image].append(_finding(path, entry, names.get(category, category)))
        return [
            Annotation(
                tuple(findings[str(image["id"])]),
                image["file_name"].strip(),
                stated_size(image.get("height"), image.get("width")),
            )
            for image in content["images"]
        ]


def _finding(path: Path, entry: dict[str, Any], name: str) -> Finding:
    drawn, box = entry.get("segmentation") or [], None
    if entry.get("bbox"):
        x, y, width, height = map(float, entry["bbox"])
        box = box_round([(x, y), (x + width, y + height)])
    if isinstance(drawn, dict):
        (height, width), counts = drawn["size"], drawn["counts"]
        check_limits(path, height, width)
        runs = RunLengths((int(height), int(width)), counts if isinstance(counts, str) else tuple(counts))
        return Finding(name, box or mask_boxes(read_mask(runs, runs.size))[0], (runs,))
    polygons = tuple(polygon_of(in_pairs(numbers)) for numbers in drawn if numbers)
    return Finding(name, box or box_round(point for part in polygons for point in part.points), polygons)
