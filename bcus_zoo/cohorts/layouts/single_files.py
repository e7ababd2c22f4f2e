"""Image files that are named one by one, as a shell does with `scans/*.png`."""

from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.layouts.companions import find_companions
from bcus_zoo.cohorts.layouts.folders import class_of_folder, with_companions
from bcus_zoo.cohorts.layouts.listing import Listing, absolute
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading


def read_single_file(given: Path, reading: Reading) -> list[Case]:
    """Named by its path as given, and labelled only if it lies in a class folder."""
    name, path = given.as_posix(), absolute(given)
    label = class_of_folder(path.parent.name, reading)
    if label == SKIP:
        reading.skipped(name)
        return []
    if label is None and reading.labelled:
        reading.unlabelled(
            name, f"{given} has no label. Give a folder with a folder for each class, or a table."
        )
        return []
    return [Case(path, label, name=name)]


def paired_by_options(cases: list[Case], reading: Reading) -> list[Case]:
    """With their masks and elastograms from the folders that the options name."""
    if reading.options.masks is None and reading.options.elastograms is None:
        return cases
    files = {case.name: case.image for case in cases if isinstance(case.image, Path)}
    found = find_companions(Listing(Path()), reading, files)
    return [with_companions(case, found) for case in cases]
