"""Rows for the images that never became cases, because their file or their row of a table is unusable."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from bcus_zoo.cohorts.cohort import Cohort, Problem
from bcus_zoo.evaluation.flags import error_flag
from bcus_zoo.evaluation.predictions import Predictions

UNREAD = ("unreadable image", "unusable row", "no colour box", "screenshot of another size")
"""The reasons of such problems."""


def with_unread(cohort: Cohort, parts: Iterable[Predictions]) -> Iterator[Predictions]:
    """The cohort's consecutive rows, with those others in their places, or last where that is unknown."""

    def place(problem: Problem) -> int:
        return len(cohort) if problem.position is None else min(problem.position, len(cohort))

    waiting = deque(sorted((problem for problem in cohort.problems if problem.reason in UNREAD), key=place))
    start = 0
    for part in parts:
        end, due = start + len(part), []
        while waiting and place(waiting[0]) <= end:
            due.append(waiting.popleft())
        if due:
            unread = Predictions(
                np.zeros((len(due), len(part.classes))),
                part.classes,
                images=[problem.image for problem in due],
                flags=[error_flag(problem.message) for problem in due],
                threshold=part.threshold,
            )
            order = np.argsort([*map(place, due), *range(start, end)], kind="stable")
            part = Predictions.concatenate([unread, part]).select(order)
        yield part
        start = end
