"""Which cases went where: the counts that CLAIM and TRIPOD+AI ask for."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.splits import EXCLUDED, IN_WORDS, Split
from bcus_zoo.evaluation.evaluation import Evaluation
from bcus_zoo.visuals.privacy import Redactor

WITHHELD = "another reason (`bcus inspect` gives it)"


def case_flow(
    cohort: Cohort, splits: Sequence[Split], evaluation: Evaluation, redactor: Redactor
) -> dict[str, Any]:
    """Images found, excluded with reasons, included and scored; and the make-up of each part."""

    def reasons(excluded: bool) -> Counter[str]:
        problems = {(p.image or p.message, p.reason) for p in cohort.problems if p.excluded == excluded}
        if excluded:  # an image is left out once, however many faults it has
            problems = set(dict(sorted(problems)).items())
        return Counter(reason if redactor.is_plain(reason) else WITHHELD for _, reason in sorted(problems))

    titles = IN_WORDS | {EXCLUDED: "left out"}
    parts = [
        {"fold": split.fold, "part": title} | _make_up(split.part(part))
        for split in splits
        for part, title in titles.items()
        if part in split.parts
    ]
    sentences = (sentence.rstrip(".") for split in splits for sentence in split.method.split(". "))
    return {
        "found": len(cohort) + reasons(True).total(),
        "excluded": reasons(True),
        "flagged": reasons(False),
        "included": len(cohort),
        "unscored": evaluation["left_out"],
        "scored": evaluation["counts"]["images"],
        "parts": [*parts, {"fold": None, "part": "all"} | _make_up(cohort)],
        "method": " ".join(f"{sentence}." for sentence in dict.fromkeys(sentences)),
    }


def _make_up(cohort: Cohort) -> dict[str, Any]:
    return {
        "images": len(cohort),
        "patients": len({case.patient for case in cohort if case.patient}) or None,
        "groups": cohort.groups and len(set(cohort.groups)),
        "classes": cohort.counts,
    }
