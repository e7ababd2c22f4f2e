"""The reading options that say where the scan lies."""

from dataclasses import replace

from bcus_zoo.cohorts.case import checked_rect
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.options import Corners, ReadOptions
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import read_header


def cropped(cohort: Cohort, options: ReadOptions) -> Cohort:
    if options.us_panel is not None or options.swe_panel is not None or options.colour_box:
        if options.us_panel is None or options.swe_panel is None or options.crop is not None:
            raise InputError("Two-panel screenshots need both --us-panel and --swe-panel, and no --crop.")
        from bcus_zoo.cohorts.panels import cut_panels

        panels = _rect("--us-panel", options.us_panel), _rect("--swe-panel", options.swe_panel)
        return cut_panels(cohort, *panels, region=options.colour_box)
    if options.crop is None:
        return cohort
    whole = isinstance(options.crop, str) and options.crop.lower() == "none"
    crop = None if whole else _rect("--crop", options.crop)
    cases = [replace(case, crop=crop or Rect(0, 0, *read_header(case.image).size[::-1])) for case in cohort]
    return Cohort(cases, cohort.problems)


def _rect(option: str, corners: Corners) -> Rect:
    try:
        return checked_rect(corners.split(",") if isinstance(corners, str) else corners)
    except (TypeError, ValueError):
        raise InputError(
            f"{option} {corners} is not a block of pixels. Give left,top,right,bottom, like 120,60,700,520."
        ) from None
