"""What a user may say about how their data is to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Corners = str | Sequence[int]
"""Left, top, right and bottom in pixels, as numbers or as text with commas."""


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_cohort`. Most data needs none.

    Attributes:
        labels: Other spellings of the classes, such as `{"0": "benign"}`. `"skip"` leaves those images out.
        columns: The table's name for a role, such as `{"patient": "Hospital no."}`; "" means it has none.
        encoding: That of text files which are not UTF-8.
        images: The folder that a table's paths start from, if not the table's own.
        masks: A folder of masks that are named like their images.
        elastograms: A folder of elastograms that are named like their images.
        annotations: A folder of VOC, YOLO or LabelMe files, or a COCO file.
        patient_pattern: A regular expression that finds the patient's id in an image's name.
        patient_folders: Whether a sub-folder of a class folder stands for a patient.
        frame: The frame of every loop, from 0.
        crop: The scan area of every image, or `"none"` for the whole picture.
        us_panel: Where the B-mode panel lies in two-panel screenshots.
        swe_panel: Where the elastogram lies in them.
        colour_box: Whether to cut both panels down to the elastogram's colour box.
        lone_elastograms: Whether an elastogram with no B-mode image is a case, as two-modality models allow.
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    images: str | Path | None = None
    masks: str | Path | None = None
    elastograms: str | Path | None = None
    annotations: str | Path | None = None
    patient_pattern: str | None = None
    patient_folders: bool = True
    frame: int | None = None
    crop: Corners | None = None
    us_panel: Corners | None = None
    swe_panel: Corners | None = None
    colour_box: bool = False
    lone_elastograms: bool = False
