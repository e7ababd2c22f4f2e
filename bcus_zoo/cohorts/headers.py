"""What files' headers add to their cases: frames, spacing, and the size for an uncropped picture."""

from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.reading import Reading
from bcus_zoo.errors import InputError
from bcus_zoo.io.formats import NoPictureError, chosen_frame
from bcus_zoo.io.images import read_header


def with_headers(cases: list[Case], reading: Reading) -> list[Case]:
    """Refuses files over the limits before anything is decoded. A loop's cases are named `loop.dcm#12`."""
    done: list[Case] = []
    for case in cases:
        try:
            done += _frames(case, reading) if isinstance(case.image, Path) else [case]
        except NoPictureError as error:
            reading.note(case.name, "not a picture", str(error), excluded=True)
        except InputError as error:
            reading.fault(case.name, "unreadable image", str(error), position=len(done))
    return done


def _frames(case: Case, reading: Reading) -> list[Case]:
    header = read_header(case.image)
    if case.spacing is None and header.spacing is not None:
        case = replace(case, spacing=header.spacing)
    if header.frames == 1:
        chosen_frame(case.image, case.frame, 1)
        return [case]
    stated = reading.options.frame if case.frame is None else case.frame
    every = stated is None and not reading.labelled
    frames = range(header.frames) if every else [chosen_frame(case.image, stated, header.frames)]
    name = (case.name or str(case.image)).removesuffix(f"#{case.frame}")
    return [
        case
        if (case.frame, case.name) == (frame, f"{name}#{frame}")
        else replace(case, frame=frame, name=f"{name}#{frame}")
        for frame in frames
    ]
