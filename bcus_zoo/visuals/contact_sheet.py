"""Many scans on a page, as the models get them, with their annotations drawn."""

import glob
from collections.abc import Collection
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case, map_cases
from bcus_zoo.cohorts.survey import survey
from bcus_zoo.errors import InputError
from bcus_zoo.io.files import atomic_write
from bcus_zoo.io.geometry import Pixels
from bcus_zoo.io.images import as_rgb, read_image
from bcus_zoo.visuals.drawing import COLOURS, OUTLINE

CELL = 200
GAP = 8
CAPTION = 32
CELLS_ACROSS = 9
ROWS = 12
PAPER, INK, ALERT = "#202020", "#E0E0E0", "#FF5555"
SCAN_AREA, ELASTOGRAM = "#00E5FF", "#FF66FF"


def write_contact_sheets(path: str | Path, cohort: Cohort, flagged: Collection[str] = ()) -> list[Path]:
    """Writes as many pages as it takes: `sheet.png`, `sheet-2.png` and so on. They show scans and file names.

    A case that was cut from a larger picture is shown after that picture, on which the cuts are marked.

    Args:
        path: The first page, a PNG or JPEG file.
        cohort: Readable cases.
        flagged: The names of cases to mark in red and put first.
    """
    path = checked_sheet_path(path)
    cases = sorted(cohort, key=lambda case: case.name not in flagged)
    cells = max((1 + survey(case).is_cut + (case.elastogram is not None) for case in cases), default=1)
    across = CELLS_ACROSS // cells
    width, height = cells * CELL + GAP, CELL + CAPTION + GAP
    pages: list[Path] = []
    for start in range(0, len(cases), across * ROWS):
        shown = cases[start : start + across * ROWS]
        size = (min(across, len(shown)) * width + GAP, -(-len(shown) // across) * height + GAP)
        page = Image.new("RGB", size, PAPER)
        for slot, (case, pictures) in enumerate(zip(shown, map_cases(_pictures, shown), strict=True)):
            left, top = GAP + slot % across * width, GAP + slot // across * height
            for cell, picture in enumerate(pictures):
                corner = left + cell * CELL + (CELL - picture.width) // 2, top + CELL - picture.height
                page.paste(picture, corner)
            _caption(page, case, left, top + CELL + 2, cells * CELL, case.name in flagged)
        pages.append(path.with_stem(f"{path.stem}-{len(pages) + 1}") if pages else path)
        with atomic_write(pages[-1]) as temporary:
            page.save(temporary, compress_level=1, quality=90)
    return pages


def checked_sheet_path(path: str | Path) -> Path:
    """Refuses a path that is no picture's, or is taken: it could be one of the user's scans."""
    path = Path(path)
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path} is no name for a contact sheet. End it with .png or .jpg.")
    pages = path.parent.glob(f"{glob.escape(path.stem)}-[0-9]*{path.suffix}")
    if taken := (path if path.exists() else next(pages, None)):
        raise InputError(f"{taken} already exists. Remove it, or choose another name for the contact sheet.")
    return path


def _pictures(case: Case) -> list[Image.Image]:
    usable = survey(case).fault is None
    loaded = load_case(case, annotations=usable, elastogram=usable)
    scan, scale = _shrunk(loaded.pixels)
    if loaded.mask is not None:
        # Any covered pixel counts, so that a small lesion does not vanish.
        small = cv2.resize(loaded.mask.astype(np.float32), scan.size, interpolation=cv2.INTER_AREA) > 0
        edge = small & ~cv2.erode(small.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(bool)
        scan.paste(OUTLINE, mask=Image.fromarray(edge))
    for box in (loaded.boxes or ()) if case.boxes else ():
        ImageDraw.Draw(scan).rectangle(
            [scale * side for side in box[:4]], outline=COLOURS.get(box.label or "", INK)
        )
    pictures = [scan] if loaded.elastogram is None else [scan, _shrunk(loaded.elastogram)[0]]

    if survey(case).is_cut:
        whole, scale = _shrunk(read_image(case.image, case.frame))
        one_picture = case.elastogram is case.image or (
            isinstance(case.image, Path) and str(case.elastogram) == str(case.image)
        )
        for rect, colour in ((loaded.area, SCAN_AREA), (one_picture and case.elastogram_crop, ELASTOGRAM)):
            if rect:
                ImageDraw.Draw(whole).rectangle([scale * side for side in rect], outline=colour, width=2)
        pictures.insert(0, whole)
    return pictures


def _shrunk(pixels: Pixels) -> tuple[Image.Image, float]:
    height, width = pixels.shape[:2]
    scale = (CELL - 2) / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return Image.fromarray(as_rgb(np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)))), scale


def _caption(page: Image.Image, case: Case, left: int, top: int, width: int, flagged: bool) -> None:
    pen, font = ImageDraw.Draw(page), _font()
    name = " ".join(case.name.split())[-width // 3 :]
    while font.getlength(name) > width:
        name = f"…{name[2:]}"
    pen.text((left, top), name, fill=ALERT if flagged else INK, font=font)
    pen.text((left, top + 14), case.label or "unlabelled", fill=COLOURS.get(case.label or "", INK), font=font)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own font lacks accents."""
    return ImageFont.truetype(Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf", 12)
