"""A model that was taught with pictures unlike scans is meant for them, and must not flag them."""

import warnings
from collections import Counter

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.survey import survey
from bcus_zoo.io.guard.flags import BLANK, NOT_A_SCAN

# Far above the share of real scans that are flagged, and of the stray frames in an export.
USUAL_FROM = {NOT_A_SCAN: 0.05, BLANK: 0.25}
FEWEST = 10
"""Or more than half: in a small set, two strays must not turn the check off."""


def usual_flags(cohort: Cohort) -> frozenset[str]:
    """The flags that so many of these pictures get that they are no accident."""
    counts = Counter(survey(case).flag for case in cohort)
    fewest = max(2, min(FEWEST, len(cohort) // 2 + 1))
    return frozenset(
        flag for flag, share in USUAL_FROM.items() if counts[flag] >= max(fewest, share * len(cohort))
    )


def without_flagged(cohort: Cohort, waived: frozenset[str]) -> Cohort:
    """The cases to calibrate on. A flagged picture never gets a calibrated probability."""
    kept = [row for row, case in enumerate(cohort) if survey(case).flag in {"", *waived}]
    if left_out := len(cohort) - len(kept):
        warnings.warn(f"Calibration leaves out {left_out} pictures that are blank or no scans.", stacklevel=3)
    return cohort.select(kept)
