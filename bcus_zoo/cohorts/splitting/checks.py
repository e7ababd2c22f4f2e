"""What stops a split: missing labels, too few patients, and leaks."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError, listing

NAMED_IN_A_GROUP = 3


def require_two_classes(cohort: Cohort) -> None:
    """Raises unless every image is labelled and there is something to tell apart."""
    if unlabelled := [case.name for case in cohort if case.label is None]:
        raise InputError(
            f"These images have no label, so they cannot be split:\n{listing(unlabelled)}\n"
            "Label them, or leave them out of the data."
        )
    if not len(cohort):
        raise InputError("There are no images to split. Give a folder or table of labelled scans.")
    if len(cohort.classes) == 1:
        raise InputError(
            f"All {len(cohort)} images, such as {cohort[0].name}, are {cohort.classes[0]}: one class only. "
            "Training needs at least two classes; add images of another."
        )


def require_classes(cohort: Cohort, classes: Sequence[str], where: str) -> None:
    """Raises if a training part lacks one of the classes."""
    if missing := [name for name in classes if name not in cohort.counts]:
        raise InputError(
            f"{where} holds no {' and no '.join(missing)} image, so a model could not learn that class. "
            "Add such images to it, leave the class out of the data, or split another way."
        )


def require_spread(cohort: Cohort, parts: Sequence[object], count: int, what: str, way_out: str) -> None:
    """Raises unless each class reached all `count` parts. The cohort has its groups."""
    reached = Counter(label for label, _ in {(c.label, part) for c, part in zip(cohort, parts, strict=True)})
    if all(reached[label] == count for label in cohort.classes):
        return
    by_class = [cohort.select(i for i, c in enumerate(cohort) if c.label == name) for name in cohort.classes]
    rarest = min(by_class, key=lambda members: len(set(members.groups or ())))
    raise InputError(
        f"The class {rarest.classes[0]} is too small to split into {what} with every class in each: its "
        f"{len(rarest)} image(s) come from {len(set(rarest.groups or ()))} separate patient(s), "
        f"counting copies of a picture as one.\n{listing([case.name for case in rarest], 5)}\n"
        f"Add {rarest.classes[0]} images from more patients, leave that class out of the data, or {way_out}."
    )


def find_leaks(cohort: Cohort, sides: Sequence[str | None]) -> list[str]:
    """A line for each group that lies on more than one side. An image whose side is `None` is on none."""
    members: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, (group, side) in enumerate(zip(cohort.groups or (), sides, strict=True)):
        if side is not None:
            members[group][side].append(position)
    return sorted(_describe(cohort, by_side) for by_side in members.values() if len(by_side) > 1)


def require_no_leaks(cohort: Cohort, sides: Sequence[str | None], what: str, allowed: bool) -> str:
    """Raises on a leak unless it is allowed; then it returns a sentence for the report."""
    leaks = find_leaks(cohort, sides)
    if leaks and not allowed:
        raise InputError(
            f"{what} leaks: {len(leaks)} patient(s) or copied picture(s) lie on more than one side, which "
            f"makes a model look better than it is.\n{listing(leaks)}\n"
            "Move each to one side, remove the split so that one is drawn for you, "
            "or keep it with --allow-leaks (allow_leaks=True)."
        )
    if leaks:
        return f" Leaks were allowed: {len(leaks)} patient(s) or copied picture(s) lie on more than one side."
    return ""


def _describe(cohort: Cohort, by_side: dict[str, list[int]]) -> str:
    patients = {cohort[i].patient for positions in by_side.values() for i in positions}
    cause = "one patient" if len(patients) == 1 and None not in patients else "joined by copies of a picture"
    places = []
    for side, positions in sorted(by_side.items()):
        names = sorted(cohort[i].name for i in positions)
        more = f" and {len(names) - NAMED_IN_A_GROUP} more" if len(names) > NAMED_IN_A_GROUP else ""
        places.append(f"{', '.join(names[:NAMED_IN_A_GROUP])}{more} in {side}")
    return f"{'; '.join(places)} ({cause})"
