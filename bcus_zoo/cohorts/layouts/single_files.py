"""Image files that are named one by one, as a shell does with `scans/*.png`."""

from pathlib import Path

from bcus_zoo.cohorts.case import Case, part_named
from bcus_zoo.cohorts.layouts.companions import find_companions, is_stray_mask
from bcus_zoo.cohorts.layouts.folders import class_of_folder, with_companions
from bcus_zoo.cohorts.layouts.listing import Listing, absolute
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading


def read_single_files(given: list[Path], reading: Reading) -> list[Case]:
    """Each is named by its path as given, and labelled only if it lies in a class folder."""
    files = [(path.as_posix(), absolute(path)) for path in given]
    files = [(name, path) for name, path in files if not is_stray_mask(name, path, reading)]
    found = find_companions(Listing(Path()), reading, dict(files))
    # As in train/benign/a.png. One part alone is no split.
    parts = {path: part_named(path.parent.parent.name) for _, path in files}
    is_split = len(set(parts.values()) - {None}) > 1
    cases = []
    for name, path in files:
        label = class_of_folder(path.parent.name, reading)
        if label == SKIP:
            reading.skipped(name)
        elif label is None and reading.labelled:
            reading.unlabelled(
                name, f"{name} has no label. Give a table, or a folder with one for each class."
            )
        else:
            cases.append(
                with_companions(Case(path, label, name=name, part=parts[path] if is_split else None), found)
            )
    return cases
