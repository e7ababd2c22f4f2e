"""Groups: the images that must stay on one side of a split."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.copies.duplicates import connected, find_copies
from bcus_zoo.cohorts.survey import check_cohort, survey

_FEWEST_STUDIES = 6


def with_groups(cohort: Cohort, copies: Sequence[tuple[int, int]] | None = None) -> Cohort:
    """The cohort with `groups` filled: a patient's images, joined with every copy of any of them.

    An id is a digest of its group's first patient id or image name, so the order of the cases has no effect.
    `copies` takes the result of `copy_pairs`, if that is already known.
    """
    if cohort.groups is not None:
        return cohort
    links = copy_pairs(cohort) if copies is None else list(copies)
    keys = [_identity(case) for case in cohort]
    by_key = defaultdict(list)
    for position, key in enumerate(keys):
        by_key[key].append(position)
        # The frames of a loop are one examination, however far the probe has moved.
        if cohort[position].frame is not None and isinstance(cohort[position].image, Path):
            by_key[f"loop {cohort[position].image}"].append(position)
    together = [*by_key.values(), *_examinations(cohort)]
    links += [(first, other) for first, *others in together for other in others]

    groups = [""] * len(cohort)
    for members in connected(len(cohort), links):
        digest = hashlib.sha256(min(keys[i] for i in members).encode(errors="surrogatepass")).hexdigest()
        for position in members:
            groups[position] = f"g{digest[:12]}"
    return Cohort(cohort.cases, cohort.problems, groups)


def copy_pairs(cohort: Cohort) -> list[tuple[int, int]]:
    """Positions of images that show the same picture."""
    check_cohort(cohort, annotations=False)
    return find_copies([survey(case).fingerprint for case in cohort])


def grouping_rule(cohort: Cohort) -> str:
    """What a split of this cohort guards against, as a sentence for the report."""
    unknown = sum(case.patient is None for case in cohort)
    if not unknown:
        return "Each patient, with any copies of their images, is on one side."
    which = "There are no patient ids" if unknown == len(cohort) else f"{unknown} image(s) have no patient id"
    return f"{which}: copies of a picture are on one side, but other views of that patient may be on both."


def _examinations(cohort: Cohort) -> list[list[int]]:
    """The DICOM files that have no patient id, by study: an anonymous examination is still of one person."""
    studies = defaultdict(list)
    for position, case in enumerate(cohort):
        if case.patient is None and isinstance(case.image, Path) and survey(case).format == "DICOM":
            from bcus_zoo.io.dicom import read_study_id

            studies[read_study_id(case.image)].append(position)
    studies.pop("", None)
    # Converters stamp every file with one study, and a few studies could not be split at all.
    return list(studies.values()) if len(studies) >= _FEWEST_STUDIES else []


def _identity(case: Case) -> str:
    if case.patient is not None:
        return f"patient {case.patient}"
    fingerprint = survey(case).fingerprint
    # An array's default name is its position, which would make the split depend on the order.
    if isinstance(case.image, Path) or fingerprint.blank:
        return f"image {case.name}"
    return f"pixels {fingerprint.digest.hex()}"
