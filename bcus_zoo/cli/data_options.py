"""The options of every command that reads data, declared once."""

from pathlib import Path
from typing import Any

from bcus_zoo.cli.option_groups import option, option_group
from bcus_zoo.errors import InputError

_CORNERS = "L,T,R,B"
# For each keyword of read_cohort: its flag, type, placeholder and help.
_OPTIONS: dict[str, tuple[str, Any, str | None, str]] = {
    "labels": ("--label", list[str], "TEXT=CLASS", "What a label means, such as 0=benign or unsure=skip."),
    "columns": ("--column", list[str], "ROLE=NAME", "A table's column for a role, such as patient=MRN."),
    "encoding": ("--encoding", str, "NAME", "The encoding of text that is not UTF-8, such as cp1252."),
    "images": ("--images", Path, "DIR", "Where a table's paths start, if not in its own folder."),
    "masks": ("--masks", Path, "DIR", "Masks, named like their images."),
    "elastograms": ("--elastograms", Path, "DIR", "Elastograms, named like their images."),
    "annotations": ("--annotations", Path, "PATH", "A folder of VOC, YOLO or LabelMe files, or a COCO file."),
    "patient_pattern": ("--patient-pattern", str, "REGEX", "Finds the patient's id in an image's name."),
    "patient_folders": (
        "--patient-folders/--no-patient-folders",
        bool,
        None,
        "Take each sub-folder of a class folder as one patient, as by default.",
    ),
    "frame": ("--frame", int, "N", "The frame of every cine loop, from 0."),
    "crop": ("--crop", str, _CORNERS, "The scan area in pixels, or none. By default it is found."),
    "us_panel": ("--us-panel", str, _CORNERS, "The B-mode panel of two-panel screenshots."),
    "swe_panel": ("--swe-panel", str, _CORNERS, "Their elastogram panel."),
    "colour_box": ("--colour-box", bool, None, "Cut both panels down to the elastogram's colour box."),
}


def _with_mappings(reading: dict[str, Any]) -> dict[str, Any]:
    return reading | {name: parse_pairs(name, reading[name]) for name in {"labels", "columns"} & set(reading)}


with_reading_options = option_group(
    "reading",
    {
        name: option(kind, flag, text, "Reading data", form)
        for name, (flag, kind, form, text) in _OPTIONS.items()
    },
    _with_mappings,
)


def parse_pairs(name: str, texts: list[str]) -> dict[str, str]:
    flag, _, form, _ = _OPTIONS[name]
    # 0=benign,1=malignant is two pairs, but a label may hold a comma of its own.
    pieces = [
        piece
        for text in texts
        for piece in (text.split(",") if text.count("=") == text.count(",") + 1 else [text])
    ]
    pairs: dict[str, str] = {}
    for piece in pieces:
        key, equals, value = (part.strip() for part in piece.rpartition("="))
        if not equals or pairs.setdefault(key, value) != value:
            raise InputError(f'{flag} "{piece}" is not understood. Write {flag} {form}, once for each.')
    return pairs
