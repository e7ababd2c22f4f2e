"""A PNG for each image, with the model's findings on it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from numpy.typing import ArrayLike
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.io.files import atomic_write
from bcus_zoo.io.images import read_image
from bcus_zoo.visuals.drawing import add_diagnosis, draw_findings

Heatmap = Callable[[Case], ArrayLike]
"""Gives a case's heat map: H×W, from 0 to 1, in the original picture's pixels."""

SIGNATURE = "bcus-zoo overlay"
LONGEST_STEM = 50  # at four bytes a letter, the name stays within a file system's 255


def write_overlays(
    folder: str | Path, cohort: Cohort, predictions: Predictions, heatmap: Heatmap | None = None
) -> list[Path]:
    """Writes `NAME_overlay.png` for each row of the predictions, and returns the files.

    The only files it ever replaces are earlier overlays that are not among the inputs.
    """
    cases = cases_of(cohort, predictions)
    paths = overlay_paths(Path(folder), cases, cohort)
    for row, (case, path) in enumerate(zip(cases, paths, strict=True)):
        write_overlay(path, case, predictions.select([row]), heatmap)
    return paths


def overlay_paths(folder: Path, cases: Sequence[Case], cohort: Cohort) -> list[Path]:
    """A file for each case. None holds anything but an earlier overlay, or is one of the cohort's."""
    paths = [folder / name for name in overlay_names([case.name for case in cases])]
    _check_free(folder, paths, cohort)
    return paths


def write_overlay(path: Path, case: Case, prediction: Predictions, heatmap: Heatmap | None = None) -> None:
    picture, signed = draw_case(case, prediction, heatmap), PngInfo()
    add_diagnosis(picture, prediction, 0)
    signed.add_text("Software", SIGNATURE)
    with atomic_write(path) as temporary:
        picture.save(temporary, format="PNG", pnginfo=signed, compress_level=1)


def draw_case(case: Case, prediction: Predictions, heatmap: Heatmap | None = None) -> Image.Image:
    """The case's whole picture with the findings of a one-row `prediction`."""
    heat = heatmap(case) if heatmap and not prediction.flagged[0] else None
    return draw_findings(read_image(case.image, case.frame), prediction, 0, heat)


def cases_of(cohort: Cohort, predictions: Predictions) -> list[Case]:
    """The case of each row."""
    if [case.name for case in cohort] == predictions.images.tolist():
        return list(cohort)
    named = {case.name: case for case in cohort}
    if missing := [name for name in predictions.images if name not in named]:
        raise InputError(
            f"{missing[0]} has a prediction but is not in the data. Give the data that was predicted on."
        )
    return [named[name] for name in predictions.images]


def overlay_names(images: Sequence[str]) -> list[str]:
    """File names that differ even where a file system ignores case. Namesakes get their row number."""

    def stem(image: str) -> str:
        name = re.sub(
            r"\.(png|jpe?g|bmp|tiff?|dcm)\b", "", re.split(r"[/\\]", image)[-1], flags=re.IGNORECASE
        )
        return re.sub(r"[^\w ()-]+", "_", unicodedata.normalize("NFC", name))[:LONGEST_STEM]

    stems = [stem(image) for image in images]
    uses = Counter(name.casefold() for name in stems)
    return [
        f"{name}_overlay{f'_{row}' if uses[name.casefold()] > 1 else ''}.png"
        for row, name in enumerate(stems, 1)
    ]


def _check_free(folder: Path, paths: list[Path], cohort: Cohort) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the overlays.")
    if taken := [path for path in paths if path.exists()]:
        sources = (source for case in cohort for source in (case.image, case.elastogram, *(case.masks or ())))
        inputs = {source.resolve() for source in sources if isinstance(source, Path)}
        for path in taken:
            if path.resolve() in inputs or not _is_overlay(path):
                raise InputError(
                    f"{path} is an input, or is not an overlay, and would be overwritten. "
                    "Give an empty folder for the overlays."
                )


def _is_overlay(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            return picture.info.get("Software") == SIGNATURE
    except OSError:
        return False
