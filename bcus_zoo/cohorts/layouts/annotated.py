"""Finds the annotation files among images, and puts what they say into the cases."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from bcus_zoo.cohorts.case import CLASSES, Case, part_named
from bcus_zoo.cohorts.layouts.listing import Files, Listing, absolute, entries, list_files
from bcus_zoo.cohorts.layouts.matching import ImageMatcher, ambiguous
from bcus_zoo.cohorts.layouts.names import Key, folded, key_of, stem_of
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading, how_to_map
from bcus_zoo.errors import InputError
from bcus_zoo.io.annotations.annotation import Annotation, read_json
from bcus_zoo.io.annotations.coco import parse_coco
from bcus_zoo.io.annotations.labelme import parse_labelme
from bcus_zoo.io.annotations.voc import read_voc
from bcus_zoo.io.annotations.yolo import is_yolo, read_class_names, read_yolo
from bcus_zoo.io.files import read_text
from bcus_zoo.io.images import read_header

# Where an image is annotated in several formats, the one that can say the most comes first.
_PREFERENCE = (".json", ".xml", ".txt")
_CLASS_LISTS = re.compile(r"_?(classes|labels)\.txt|.*\.(names|labels|ya?ml)")


class Annotations:
    """The annotations of a folder's scans."""

    def __init__(self, listing: Listing, scans: Files, reading: Reading) -> None:
        self._scans, self._reading = scans, reading
        self._found: dict[str, tuple[Path, Annotation]] = {}
        self._parts: dict[str, set[str]] = defaultdict(set)
        self._root, files = _annotation_files(listing, reading)
        self._matcher = ImageMatcher(scans if files else ())
        self._class_names = cache(self._find_class_names)
        for name, path in sorted(files.items(), key=lambda file: _PREFERENCE.index(file[1].suffix.lower())):
            with reading.catching(name, "unusable annotation", excluded=False):
                for images, annotation in self._read(name, path):
                    with reading.catching(name, "unusable annotation", excluded=False):
                        self._keep(name, path, images, annotation)
        # One part alone, such as a lone instances_train.json, is no split.
        if len(set().union(*self._parts.values())) < 2 or "split" in reading.options.columns:
            self._parts.clear()
        if reading.options.annotations is not None and not self._found and not reading.faults:
            raise InputError(
                f"{reading.options.annotations} holds no VOC, COCO, YOLO or LabelMe annotation of these "
                "images. Check --annotations."
            )

    def added_to(self, case: Case) -> Case:
        """With boxes and outlines, and, if it has no label yet, that of its worst finding."""
        case = self._with_part(case)
        if case.name not in self._found or case.boxes is not None:
            return case
        path, (findings, _, _) = self._found[case.name]
        if not findings and case.label is None and self._reading.labelled:
            message = f"{case.name} is taken as normal, since {path} marks nothing on it."
            self._reading.note(case.name, "normal by an empty annotation", message)
        # Beside folders named 0 and 1, YOLO's class 0 is only "a lesion".
        labels = [
            None if case.label and f.name.isdecimal() else self._reading.label(f.name) for f in findings
        ]
        kept = [
            (finding, label if label in CLASSES else None)
            for finding, label in zip(findings, labels, strict=True)
            if label not in (SKIP, "normal")
        ]
        boxes = tuple(finding.box._replace(label=label) for finding, label in kept)
        outlines = tuple(outline for finding, _ in kept for outline in finding.outline)
        # With one lesion outlined and another only boxed, a mask would call the second background.
        masks = outlines if all(finding.outline for finding, _ in kept) else None
        return replace(
            case,
            label=case.label or _worst([label for label in labels if label != SKIP], bool(findings)),
            boxes=boxes,
            masks=masks if case.masks is None else case.masks,
        )

    def why_unlabelled(self, name: str) -> str | None:
        if name not in self._found:
            lacking = "no annotation file. Annotate it, or add an empty annotation if it shows no lesion."
            return f"{self._scans[name]} is in no class folder and has {lacking}" if self._found else None
        findings = self._found[name][1].findings
        unknown = next((f.name for f in findings if self._reading.label(f.name) is None), None)
        return SKIP if unknown is None else f'The annotations\' class "{unknown}" {how_to_map(unknown)}'

    def _with_part(self, case: Case) -> Case:
        """COCO files named for a part, and the lists of VOC and YOLO, are a split that the user supplies."""
        parts = sorted(self._parts.get(case.name, ()))
        if case.part or not parts or not self._reading.labelled:
            return case
        if len(parts) > 1:
            message = f"{case.name} is listed for both {parts[0]} and {parts[1]}. Keep it in one part."
            self._reading.fault(case.name, "listed in two parts", message, excluded=False)
        return replace(case, part=parts[0])

    def _assign(self, images: list[str], parts: list[str]) -> None:
        if len(images) == len(parts) == 1:
            self._parts[images[0]].add(parts[0])

    def _read(self, name: str, path: Path) -> Iterator[tuple[list[str], Annotation]]:
        encoding, key = self._reading.options.encoding, key_of(name)
        images, suffix = self._matcher.matches(key), path.suffix.lower()
        single = None
        if suffix == ".txt":
            if images and is_yolo(path):
                size = read_header(self._scans[images[0]]).size
                single = read_yolo(path, size, self._class_names(path.parent), encoding)
            elif self._reading.labelled and (part := part_named(stem_of(path.name))):
                for line in filter(str.strip, read_text(path, encoding).splitlines()):
                    self._assign(self._matcher.matches(key_of(line)), [part])
        elif suffix == ".xml":
            single = read_voc(path, encoding) if images or _mentions(path, b"<annotation") else None
        elif images or _mentions(path, b'"annotations"', b'"images"', b'"shapes"'):
            content = read_json(path, encoding)
            if isinstance(content, dict) and "shapes" in content:
                single = parse_labelme(path, content)
            elif isinstance(content, dict) and isinstance(content.get("annotations"), list):
                for annotation in parse_coco(path, content):
                    named = self._named_inside(key, annotation.image)
                    self._assign(named, [part for word in _part_words(key) if (part := part_named(word))])
                    yield named, annotation
        if single is not None:
            # The name inside goes stale when files are renamed, so the file's own comes first.
            yield images or self._named_inside(key, single.image), single
        elif images:
            self._reading.note(images[0], "annotation not used", f"{path} holds no boxes or outlines.")

    def _named_inside(self, file: Key, image: str) -> list[str]:
        key = key_of(image)
        part = _part_words(file)
        for folders in (file.folders + part + key.folders, file.folders + key.folders, key.folders):
            if images := self._matcher.matches(key._replace(folders=folders)):
                return images
        return []

    def _keep(self, name: str, path: Path, images: list[str], annotation: Annotation) -> None:
        if not images:
            message = f'{path} annotates "{annotation.image}", which is not among the images.'
            self._reading.note(name, "annotation without an image", message)
            return
        if len(images) > 1:
            raise InputError(ambiguous(path, images))
        height, width = read_header(self._scans[images[0]]).size
        if annotation.size not in (None, (height, width)) or any(
            box.left >= width or box.top >= height or box.right <= 0 or box.bottom <= 0
            for _, box, _ in annotation.findings
        ):
            raise InputError(
                f"{path} was drawn on a picture of another size than {images[0]} ({width}×{height}). "
                "Use the image as it was annotated, or annotate it again."
            )
        first, kept = self._found.setdefault(images[0], (path, annotation))
        if first.suffix == path.suffix and kept.findings != annotation.findings:
            raise InputError(
                f"{images[0]} is annotated differently in {first} and {path}. Choose with --annotations."
            )

    def _find_class_names(self, folder: Path) -> dict[int, str]:
        for entry in entries(folder):
            listed = entry.is_file() and _CLASS_LISTS.fullmatch(folded(entry.name))
            if listed and (names := read_class_names(Path(entry), self._reading.options.encoding)):
                return names
        return self._class_names(folder.parent) if self._root in folder.parents else {}


def _part_words(file: Key) -> tuple[str, ...]:
    """`train` in `instances_train2017.json`."""
    return tuple(filter(part_named, re.findall("[a-z]+", file.stem)))


def _annotation_files(listing: Listing, reading: Reading) -> tuple[Path, Files]:
    if reading.options.annotations is None:
        return listing.root, listing.annotations
    given = absolute(reading.options.annotations)
    if given.is_file() and given.suffix.lower() in _PREFERENCE:
        return given.parent, {given.name: given}
    return given.parent, list_files(given).annotations


def _mentions(path: Path, *words: bytes) -> bool:
    """Logs lie among images too, and need not be well formed. An empty file is a failed export."""
    data = path.read_bytes().replace(b"\0", b"")
    return not data or any(word in data for word in words)


def _worst(labels: list[str | None], any_findings: bool) -> str | None:
    if not any_findings:
        return "normal"
    # An unknown class could be the malignant one, and is reported even beside it.
    return next((label for label in (None, "malignant", "benign", "normal") if label in labels), None)
