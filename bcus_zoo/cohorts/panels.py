"""Cut B-mode and elastogram out of screenshots that show both."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort, Problem
from bcus_zoo.cohorts.loading import load_case, map_cases
from bcus_zoo.cohorts.opening import origin
from bcus_zoo.errors import InputError, listing
from bcus_zoo.io.colour_box import find_colour_box
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import read_image
from bcus_zoo.io.screens.rects import moved, overlap

_HOW = "Give each panel as left,top,right,bottom in pixels."


class _Screenshot(NamedTuple):
    size: tuple[int, int]
    box: Rect | None


def cut_panels(cohort: Cohort, us: Rect, swe: Rect, region: bool = False) -> Cohort:
    """The cohort with each image taken as a screenshot of two panels, stacked or side by side.

    A screenshot that is unreadable, differs in size from the rest or shows no colour box is left out, and
    named in the cohort's `problems`.

    Args:
        cohort: Cases whose images are screenshots.
        us: The B-mode panel, in the screenshot's pixels.
        swe: The elastogram's panel.
        region: Whether to keep only what lies within each image's colour box, in both panels.
    """
    us, swe = Rect(*us), Rect(*swe)
    _check_panels(us, swe, region)
    shots = list(map_cases(partial(_examine, us=us, swe=swe), cohort.cases, "Finding colour boxes"))
    usual = _usual_size([shot for shot in shots if isinstance(shot, _Screenshot)], us, swe)

    cases, problems = [], list(cohort.problems)
    for case, shot in zip(cohort, shots, strict=True):
        if isinstance(shot, InputError):
            problems.append(Problem(case.name, "unreadable image", str(shot), excluded=True))
        elif shot.size != usual:
            cause = f"is {_text(shot.size)}, but the panels are set for screenshots of {_text(usual)}"
            message = f"{case.name} {cause}. Read screenshots of each size with their own rectangles."
            problems.append(Problem(case.name, "screenshot of another size", message, excluded=True))
        elif shot.box is None:
            cause = f"shows no colour box with four clear edges in {_corners(swe)}"
            message = f"{case.name} {cause}. Remove it, or cut it by hand and pair it in a table."
            problems.append(Problem(case.name, "no colour box", message, excluded=True))
        else:
            crop, elastogram_crop = (moved(shot.box, panel) if region else panel for panel in (us, swe))
            cases.append(replace(case, crop=crop, elastogram=case.image, elastogram_crop=elastogram_crop))
    if len(cohort) and not cases:
        raise InputError(
            f"None of the {len(cohort)} screenshots can be cut. {problems[-1].message}\n"
            "Check the two rectangles, and that they are not swapped."
        )
    return Cohort(cases, problems)


def refuse_uncut_screenshots(cohort: Cohort) -> None:
    """Raise `InputError` for unpaired images that show an elastogram, as they would pass for plain B-mode."""

    def shows_colour_box(case: Case) -> bool:
        return find_colour_box(load_case(case, annotations=False).pixels) is not None

    unpaired = [case for case in cohort if case.elastogram is None and origin(case).crop is None]
    verdicts = zip(unpaired, map_cases(shows_colour_box, unpaired), strict=True)
    if uncut := [case.name for case, shows in verdicts if shows]:
        raise InputError(
            f"These are given as B-mode images, but show an elastogram's colour box:\n{listing(uncut, 5)}\n"
            "Cut two-panel screenshots with --us-panel and --swe-panel, give an elastogram as an elastogram, "
            "or say where the B-mode image lies with --crop."
        )


def _check_panels(us: Rect, swe: Rect, region: bool) -> None:
    for panel in (us, swe):
        if min(panel) < 0 or min(panel.width, panel.height) < 1:
            raise InputError(f"The panel {_corners(panel)} is no rectangle. {_HOW}")
    shared = overlap(us, swe)
    if min(shared.width, shared.height) > 0:
        raise InputError(f"The panels {_corners(us)} and {_corners(swe)} overlap. {_HOW}")
    if region and (us.width, us.height) != (swe.width, swe.height):
        raise InputError(
            f"The panels are {_text((us.width, us.height))} and {_text((swe.width, swe.height))}, so the "
            "colour box cannot be carried from one to the other. Give rectangles of one size."
        )


def _examine(case: Case, us: Rect, swe: Rect) -> _Screenshot | InputError:
    try:
        pixels = read_image(case.image, case.frame)
    except InputError as error:
        return error
    size = (pixels.shape[1], pixels.shape[0])
    return _Screenshot(
        size, find_colour_box(pixels[swe.slices], pixels[us.slices]) if _fit(size, us, swe) else None
    )


def _usual_size(shots: list[_Screenshot], us: Rect, swe: Rect) -> tuple[int, int]:
    """The size that the rectangles are meant for: the commonest of those that can hold them."""
    if not shots:
        return 0, 0
    ranked = Counter(shot.size for shot in shots if _fit(shot.size, us, swe)).most_common(2)
    if not ranked:
        raise InputError(
            f"The panels {_corners(us)} and {_corners(swe)} reach outside the screenshots, which are "
            f"{_text(shots[0].size)}. {_HOW}"
        )
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        raise InputError(
            f"As many screenshots are {_text(ranked[0][0])} as {_text(ranked[1][0])}, and one pair of "
            "rectangles cannot suit both. Read screenshots of each size with their own rectangles."
        )
    return ranked[0][0]


def _fit(size: tuple[int, int], *panels: Rect) -> bool:
    return all(panel.right <= size[0] and panel.bottom <= size[1] for panel in panels)


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}×{size[1]} px"


def _corners(rect: Rect) -> str:
    return ",".join(map(str, rect))
