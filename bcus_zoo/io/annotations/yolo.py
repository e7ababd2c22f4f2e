"""YOLO: a text file for each image, with a box or polygon a line, in fractions of the image's size."""

import re
from pathlib import Path

import yaml

from bcus_zoo.io.annotations.annotation import Annotation, Finding, box_round, in_pairs, parsing, polygon_of
from bcus_zoo.io.files import read_text

_LINE_OF_NUMBERS = re.compile(rb"(^|\r)\W*\d[\d.]*(\s+[-\d.,e]+){3,}\s*$", re.MULTILINE)
_ROUNDING = 0.01


def is_yolo(path: Path) -> bool:
    """Tells labels from notes that happen to have an image's name. An empty file means no lesion."""
    data = path.read_bytes().replace(b"\0", b"")
    return not re.search(rb"\w", data) or _LINE_OF_NUMBERS.search(data) is not None


def read_yolo(
    path: Path, size: tuple[int, int], names: dict[int, str], encoding: str | None = None
) -> Annotation:
    """Where `names` is empty, a finding is named by its class number."""
    findings = []
    for number, line in enumerate(read_text(path, encoding).splitlines(), 1):
        # Tools that follow the computer's locale write decimal commas.
        if fields := line.partition("#")[0].replace(",", ".").split():
            with parsing(f"{path}, line {number},", "YOLO"):
                findings.append(_finding(list(map(float, fields)), size, names))
    return Annotation(tuple(findings))


def read_class_names(path: Path, encoding: str | None = None) -> dict[int, str]:
    """From `classes.txt`, `obj.names` or the `names` of a YAML file; empty if a YAML file has none."""
    text = read_text(path, encoding)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
    with parsing(path, "YAML"):
        try:
            content = yaml.load(text, yaml.BaseLoader)  # plain text, lists and mappings only
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from None
        names = content.get("names", []) if isinstance(content, dict) else []
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name.strip() for number, name in pairs}


def _finding(numbers: list[float], size: tuple[int, int], names: dict[int, str]) -> Finding:
    kind, *fractions = numbers
    if kind != int(kind) or (names and kind not in names):
        raise ValueError(f"class {kind:g} is not in the list of classes")
    if len(fractions) != 4 and (len(fractions) < 6 or len(fractions) % 2):
        raise ValueError(f"{len(fractions)} numbers after the class are neither a box nor a polygon")
    if not all(-_ROUNDING <= fraction <= 1 + _ROUNDING for fraction in fractions):
        raise ValueError("coordinates must be fractions of the image, from 0 to 1")
    name = names.get(int(kind), str(int(kind)))
    points = [(x * size[1], y * size[0]) for x, y in in_pairs(fractions)]
    if len(points) > 2:
        return Finding(name, box_round(points), (polygon_of(points),))
    (x, y), (width, height) = points
    return Finding(name, box_round([(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]))
