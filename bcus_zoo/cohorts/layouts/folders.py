"""A folder for each class, perhaps under train, val and test; or labels from annotations, or none."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bcus_zoo.cohorts.case import Case, part_named
from bcus_zoo.cohorts.layouts.annotated import Annotations
from bcus_zoo.cohorts.layouts.companions import Companions, find_companions
from bcus_zoo.cohorts.layouts.listing import Listing
from bcus_zoo.cohorts.layouts.names import folder_meaning
from bcus_zoo.cohorts.layouts.reading import SKIP, Reading, how_to_map

_FEWEST_PATIENTS = 3
_MOST_SITES = 9


class Place(NamedTuple):
    """What an image's folders say. `above` and `below` are the unexplained ones round its class folder."""

    label: str | None
    part: str | None
    above: tuple[str, ...]
    below: tuple[str, ...]


def read_folders(listing: Listing, reading: Reading) -> list[Case]:
    found = find_companions(listing, reading)
    annotations = Annotations(listing, found.scans, reading)
    cases = []
    for case in cases_in_folders(found, listing.root, reading):
        case = annotations.added_to(case)
        cause = None
        if case.label is None and reading.labelled:
            place = place_of(case.name, listing.root, reading)
            cause = (case.has_image and annotations.why_unlabelled(case.name)) or _no_class(
                listing.root, place
            )
        if cause == SKIP:
            reading.skipped(case.name)
        elif cause:
            reading.unlabelled(case.name, cause)
        else:
            cases.append(case)
    note_patient_folders(cases, listing.root, reading)
    return cases


def cases_in_folders(found: Companions, root: Path, reading: Reading) -> list[Case]:
    cases = [with_companions(Case(path, name=name), found) for name, path in found.scans.items()]
    for name, path in found.lone_elastograms.items():
        cases.append(Case(path, name=name, elastogram=path, has_image=False))
    placed = []
    for case in cases:
        place = place_of(case.name, root, reading)
        if place.label == SKIP:
            reading.skipped(case.name)
        elif other := next(
            (f for f in place.below if not f.isdecimal() and class_of_folder(f, reading)), None
        ):
            message = (
                f'{root}: the folder "{other}" lies inside that of the class {place.label}. Move it out.'
            )
            reading.unlabelled(case.name, message)
        else:
            placed.append(replace(case, label=place.label, part=place.part))
    return placed


def with_companions(case: Case, found: Companions) -> Case:
    """With the masks and elastogram found by name, where it has none yet."""
    masks = tuple(found.masks.get(case.name, ())) or None if case.masks is None else case.masks
    elastogram = found.elastograms.get(case.name) if case.elastogram is None else case.elastogram
    return replace(case, masks=masks, elastogram=elastogram)


def place_of(name: str, root: Path, reading: Reading) -> Place:
    # The source itself may be a class folder, as in `bcus train scans/benign scans/malignant`.
    label, part = class_of_folder(root.name, reading), None
    inherited = label is not None
    above: list[str] = []
    below: list[str] = []
    for folder in name.split("/")[:-1]:
        meaning, named = folder_meaning(folder)[0], class_of_folder(folder, reading)
        # Under a class, a folder named 1 is a patient even where 1 is also a class.
        if named and (label is None or (not meaning.isdecimal() and (inherited or named in (label, SKIP)))):
            label, inherited = named, False
        elif part is None and part_named(meaning):
            part = part_named(meaning)
        elif meaning:
            (below if label else above).append(folder)
    return Place(label, part, tuple(above), tuple(below))


def class_of_folder(name: str, reading: Reading) -> str | None:
    return reading.label(name) or reading.label(folder_meaning(name)[0] or name)


def note_patient_folders(cases: list[Case], root: Path, reading: Reading) -> None:
    """`benign/Smith/` and `Smith/benign/` hold one patient's views, which a split must keep together."""
    if not reading.options.patient_folders:
        return
    every = {
        case.image: place_of(case.name, root, reading)
        for case in cases
        if case.label and isinstance(case.image, Path)
    }
    places = {path: place for path, place in every.items() if place.label}
    outer = len({place.above for place in places.values() if place.above})
    inner = len({place.below[0] for place in places.values() if place.below})
    # A few folders above the classes are sites; many are patients, whose visits then lie below.
    patients_above = outer > _MOST_SITES or outer >= max(inner, _FEWEST_PATIENTS)
    # Likewise below the classes: a few folders are years or subtypes, if many lie inside them.
    wide = _first_wide_level({path: place.below for path, place in places.items()})
    for path, place in places.items():
        if patients_above and place.above:
            reading.folder_patients[path] = place.above[-1]
        elif place.below:
            reading.folder_patients[path] = wide.get(path, place.below[0])
    reading.folder_patients |= _first_wide_level({p: at.above for p, at in every.items() if not at.label})


def _first_wide_level(folders: dict[Path, tuple[str, ...]]) -> dict[Path, str]:
    """For each path, its folder at the first level with more names than sites have."""
    for depth in range(max(map(len, folders.values()), default=0)):
        names = {path: own[depth] for path, own in folders.items() if len(own) > depth}
        if len(set(names.values())) > _MOST_SITES:
            return names
    return {}


def _no_class(root: Path, place: Place) -> str:
    if place.above:
        return (
            f'{root}: the folder "{place.above[0]}" {how_to_map(place.above[0])} '
            "If it is no class, give a table with a row for each image."
        )
    return (
        f"{root} holds images outside any class folder. Move them into folders named benign, malignant or "
        "normal, or list them in a table with the columns image and label."
    )
