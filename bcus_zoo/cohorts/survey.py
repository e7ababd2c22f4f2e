"""Reads every case once, before anything is trained, and remembers the facts that later steps need."""

from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.copies.fingerprint import Fingerprint
from bcus_zoo.cohorts.copies.hashes import hash_of
from bcus_zoo.cohorts.loading import load_case, map_cases
from bcus_zoo.errors import InputError, listing
from bcus_zoo.io.formats import file_format
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.guard.flags import picture_flag
from bcus_zoo.io.scan_area import is_dual_panel


@dataclass(frozen=True, eq=False)
class Survey:
    """What one reading of a case showed.

    Attributes:
        size: Height and width of the whole picture.
        area: Where the scan lies in it.
        format: `PNG`, `JPEG`, `BMP`, `TIFF`, `DICOM` or `array`.
        fingerprint: For finding copies.
        lesion_share: The share of the scan area that the masks cover; `None` without a usable mask.
        boxes_outside: How many annotated boxes lie wholly outside the scan area.
        dual_panel: Whether the scan area seems to hold two panels.
        fault: Why the masks or the elastogram cannot be used, if so.
        flag: Whether the picture is blank or no scan, in words; "" if it is a scan.
    """

    size: tuple[int, int]
    area: Rect
    format: str
    fingerprint: Fingerprint
    lesion_share: float | None
    boxes_outside: int
    dual_panel: bool
    fault: str | None
    flag: str

    @property
    def is_cut(self) -> bool:
        """Whether the scan area is less than the whole picture."""
        return (self.area.height, self.area.width) != self.size

    @property
    def hash(self) -> NDArray[np.uint8]:
        """The scan area's `image_hash`."""
        return hash_of(self.fingerprint)


_SURVEYS: WeakKeyDictionary[Case, Survey] = WeakKeyDictionary()


def survey(case: Case) -> Survey:
    """The facts about a case, read on first use. Raises `InputError` if its image is unreadable."""
    if case not in _SURVEYS:
        _SURVEYS[case] = _read(case)
    return _SURVEYS[case]


def survey_all(cohort: Cohort) -> dict[Case, str]:
    """Surveys the cases not yet read, in parallel, and returns why each unreadable image is so."""
    unread = [case for case in cohort if case not in _SURVEYS]
    faults = map_cases(_try_survey, unread, "Checking images") if unread else ()
    return {case: fault for case, fault in zip(unread, faults, strict=True) if fault}


def check_cohort(cohort: Cohort, *, annotations: bool = True) -> None:
    """Raises one `InputError` that lists every unreadable image, and every unusable mask or elastogram."""
    unreadable = survey_all(cohort)
    faults = [unreadable.get(case) or (survey(case).fault if annotations else None) for case in cohort]
    if found := [fault for fault in faults if fault]:
        raise InputError(
            f"{len(found)} of {len(cohort)} cases cannot be used:\n{listing(found)}\n"
            "Repair or remove them. `bcus inspect` lists every problem."
        )


def _try_survey(case: Case) -> str | None:
    try:
        survey(case)
    except InputError as error:
        return _naming(case, error)
    return None


def _naming(case: Case, error: InputError) -> str:
    """A message about an array or a mask does not say whose it is."""
    return (
        str(error)
        if str(error).startswith(str(case.image if isinstance(case.image, Path) else case.name))
        else f"{case.name}: {error}"
    )


def _read(case: Case) -> Survey:
    try:
        loaded, fault = load_case(case, elastogram=case.elastogram is not None), None
    except InputError as error:
        loaded, fault = load_case(case, annotations=False), _naming(case, error)
    kind = file_format(case.image) if isinstance(case.image, Path) else None
    share = None if fault or loaded.mask is None else np.count_nonzero(loaded.mask) / loaded.mask.size
    fingerprint, dual = Fingerprint.of(loaded.pixels), is_dual_panel(loaded.pixels)
    outside = 0 if fault or not case.boxes else len(case.boxes) - len(loaded.boxes or ())
    flag = picture_flag(loaded.pixels, case.has_image)
    return Survey(loaded.size, loaded.area, kind or "array", fingerprint, share, outside, dual, fault, flag)
