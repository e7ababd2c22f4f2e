"""Everything that `bcus inspect` has to say about a cohort."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort, Problem
from bcus_zoo.cohorts.copies.duplicates import connected
from bcus_zoo.cohorts.groups import copy_pairs, with_groups
from bcus_zoo.cohorts.splits import split_cohort
from bcus_zoo.cohorts.splitting.checks import find_leaks
from bcus_zoo.cohorts.survey import survey, survey_all
from bcus_zoo.errors import InputError


@dataclass(frozen=True)
class Audit:
    """What was found in a cohort, and what is wrong with it.

    Attributes:
        cohort: The readable cases, with their groups.
        copies: The sets of cases that show one picture.
        problems: Every problem, those met in reading included.
    """

    cohort: Cohort
    copies: tuple[tuple[Case, ...], ...]
    problems: tuple[Problem, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. Sizes are width and height; rectangles are left, top, right and bottom."""
        cohort = self.cohort
        facts = [survey(case) for case in cohort]
        return {
            "images": len(cohort),
            "patients": len({case.patient for case in cohort} - {None}),
            "images_without_patient": sum(case.patient is None for case in cohort),
            "groups": len(set(cohort.groups or ())),
            "classes": cohort.counts,
            "unlabelled": sum(case.label is None for case in cohort),
            "parts": dict(Counter(case.part for case in cohort if case.part)),
            "formats": dict(Counter(fact.format for fact in facts).most_common()),
            "sizes": _spread([fact.size[::-1] for fact in facts]),
            "scan_areas": _spread([(fact.area.width, fact.area.height) for fact in facts]),
            "cropped": sum(fact.is_cut for fact in facts),
            "elastograms": sum(case.elastogram is not None for case in cohort),
            "masks": {label: _coverage([c for c in cohort if c.label == label]) for label in cohort.classes},
            "panels": [
                {"image": case.name, "crop": case.crop, "elastogram_crop": case.elastogram_crop}
                for case in cohort
                if case.elastogram_crop
            ],
            "duplicate_groups": [[_path(case) for case in cases] for cases in self.copies],
            "problems": [asdict(problem) for problem in self.problems],
        }


def audit(cohort: Cohort) -> Audit:
    """Reads every case, and gathers all problems instead of stopping at the first."""
    unreadable = survey_all(cohort)
    problems = list(cohort.problems)
    problems += [Problem(case.name, "unreadable image", why, True) for case, why in unreadable.items()]
    cohort = Cohort(case for case in cohort if case not in unreadable)
    pairs = copy_pairs(cohort)
    cohort = with_groups(cohort, pairs)
    sets = (sorted((cohort[i] for i in found), key=_path) for found in connected(len(cohort), pairs))
    copies = sorted((tuple(cases) for cases in sets if len(cases) > 1), key=lambda cases: _path(cases[0]))

    problems += [problem for case in cohort for problem in _case_problems(case)]
    problems += [problem for cases in copies for problem in _copy_problems(cases)]
    problems += [*_lesion_problems(cohort), *_split_problems(cohort)]
    return Audit(cohort, tuple(copies), tuple(problems))


def _case_problems(case: Case) -> Iterator[Problem]:
    facts = survey(case)

    def problem(reason: str, message: str) -> Problem:
        return Problem(case.name, reason, f"{case.name}{message}")

    if facts.fault:
        what = "mask" if case.elastogram is None else "mask or elastogram"
        yield Problem(case.name, f"unusable {what}", facts.fault)
    if facts.fingerprint.blank:
        yield problem("blank image", " is blank. Export it again, or remove it.")
    elif facts.dual_panel:
        message = " seems to show two panels. Choose one with --crop, or give --us-panel and --swe-panel."
        yield problem("dual-panel image", message)

    if case.label == "normal" and facts.lesion_share:
        yield problem("mask disagrees with label", " is normal, but its mask shows a lesion. Correct one.")
    if case.label in ("benign", "malignant") and facts.lesion_share == 0:
        message = f" is {case.label}, but its mask marks nothing in the scan area. Correct the mask or label."
        yield problem("mask disagrees with label", message)
    if facts.boxes_outside:
        message = f" has {facts.boxes_outside} box(es) outside its scan area. Correct them, or give --crop."
        yield problem("box outside the scan area", message)
    boxed = {box.label or case.label for box in case.boxes or ()}
    # An image takes the label of its worst lesion.
    worst = "malignant" if "malignant" in boxed else "benign"
    if case.label and boxed and case.label != worst:
        yield problem("boxes disagree with label", f" is {case.label}, but has a {worst} box. Correct one.")


def _copy_problems(cases: tuple[Case, ...]) -> Iterator[Problem]:
    if len({case.label for case in cases} - {None}) > 1:
        named = ", ".join(f"{case.name} ({case.label or 'unlabelled'})" for case in cases)
        message = f"{named} show one picture. Correct the labels, or remove them."
        yield Problem(cases[0].name, "copies with conflicting labels", message)
    if len({case.patient for case in cases} - {None}) > 1:
        named = ", ".join(case.name for case in cases)
        message = f"{named} show one picture under different patient ids. Splits treat them as one patient."
        yield Problem(cases[0].name, "copies under different patients", message)


def _lesion_problems(cohort: Cohort) -> Iterator[Problem]:
    views = defaultdict(list)
    for case in cohort:
        if case.patient and case.lesion and case.label in ("benign", "malignant"):
            views[case.patient, case.lesion].append(case)
    for cases in views.values():
        if len({case.label for case in cases}) > 1:
            named = ", ".join(f"{case.name} ({case.label})" for case in cases)
            message = f"{named} are views of one lesion. Correct the labels or the lesion ids."
            yield Problem(cases[0].name, "lesion with conflicting labels", message)


def _split_problems(cohort: Cohort) -> Iterator[Problem]:
    for leak in find_leaks(cohort, [case.part for case in cohort]):
        yield Problem("", "leak in the supplied split", f"{leak}. Move them to one side.")
    for leak in find_leaks(cohort, [None if case.fold is None else f"fold {case.fold}" for case in cohort]):
        yield Problem("", "leak between the supplied folds", f"{leak}.")
    if cohort.classes:
        try:
            split_cohort(cohort, allow_leaks=True)
        except InputError as error:
            yield Problem("", "cannot be split for training", str(error))


def _coverage(cases: list[Case]) -> dict[str, Any]:
    shares = [share for case in cases if (share := survey(case).lesion_share)]
    return {
        "images": len(cases),
        "with_mask": sum(bool(case.masks) and survey(case).lesion_share is not None for case in cases),
        "with_boxes": sum(bool(case.boxes) for case in cases),
        "median_lesion_share": median(shares) if shares else None,
    }


def _spread(sizes: list[tuple[int, int]]) -> dict[str, tuple[int, int]]:
    """The smallest, middle and largest by area."""
    ranked = sorted(sizes, key=lambda size: (size[0] * size[1], size))
    return (
        {"smallest": ranked[0], "median": ranked[len(ranked) // 2], "largest": ranked[-1]} if ranked else {}
    )


def _path(case: Case) -> str:
    """The file, which can be opened; arrays and the frames of a loop have only their names."""
    return str(case.image) if isinstance(case.image, Path) and case.frame is None else case.name
