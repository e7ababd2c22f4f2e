"""Reading a run's data, and telling the user what was wrong with it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.survey import check_cohort
from bcus_zoo.errors import listing
from bcus_zoo.evaluation.estimate import counted
from bcus_zoo.evaluation.evaluate import find_columns
from bcus_zoo.models.zoo_model import ZooModel

log = logging.getLogger("bcus_zoo")

Data = str | Path | Cohort | Sequence[str | Path | Cohort]


def checked_cohort(
    data: Data, model: ZooModel | type[ZooModel], reading: Mapping[str, Any] | None, by: Iterable[str] = ()
) -> Cohort:
    """The data, with every image opened once and every problem told."""
    cohort = read_cohort(data, **{**model.reading_options, **(reading or {})})
    find_columns(by, list(dict.fromkeys(name for case in cohort for name in case.columns)))
    log.info(
        "Read %s images: %s.", len(cohort), ", ".join(f"{n} {name}" for name, n in cohort.counts.items())
    )
    tell_problems(cohort)
    check_cohort(cohort)
    return cohort


def tell_problems(cohort: Cohort) -> None:
    if problems := [problem.message for problem in cohort.problems]:
        left_out = sum(problem.excluded for problem in cohort.problems)
        log.warning(
            "%s in the data; %s left out (`bcus inspect` lists all):\n%s",
            counted(len(problems), "problem"),
            counted(left_out, "image"),
            listing(problems, 10),
        )
