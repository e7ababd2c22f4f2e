"""Pascal VOC, as LabelImg writes it: an XML file for each image."""

from pathlib import Path
from typing import Any

from defusedxml import DefusedXmlException, ElementTree

from bcus_zoo.errors import InputError
from bcus_zoo.io.annotations.annotation import Annotation, Finding, box_round, parsing, stated_size
from bcus_zoo.io.files import cannot_open, read_text


def read_voc(path: Path, encoding: str | None = None) -> Annotation | None:
    """The annotation, or `None` for XML of another kind."""
    try:
        root = ElementTree.fromstring(read_text(path, encoding) if encoding else path.read_bytes())
    except DefusedXmlException:
        raise InputError(
            f"{path} declares XML entities, which are not expanded. Remove its DOCTYPE."
        ) from None
    except OSError as error:
        raise cannot_open(path, error) from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is not valid XML: {error}. Correct it, or, if it is not UTF-8, give --encoding."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        return None
    with parsing(path, "Pascal VOC"):
        size = stated_size(_text(root, "size/height"), _text(root, "size/width"))
        return Annotation(tuple(map(_finding, root.findall("object"))), _text(root, "filename"), size)


def _finding(element: Any) -> Finding:
    corners = {name: _text(element, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")}
    for name, text in corners.items():
        if not text:
            raise KeyError(name)
    left, top, right, bottom = corners.values()
    return Finding(_text(element, "name"), box_round([(left, top), (right, bottom)]))


def _text(element: Any, path: str) -> str:
    return str(element.findtext(path) or "").strip()
