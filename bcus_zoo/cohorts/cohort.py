"""An ordered set of cases, with what went wrong in reading them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bcus_zoo.cohorts.case import CLASSES, Case


@dataclass(frozen=True)
class Problem:
    """Something wrong with the data.

    Attributes:
        image: The case's name, or "" when it concerns no single image.
        reason: The kind of fault in a few fixed words. It holds no path or id, so a report may show it.
        message: The file, the cause and the way out.
        excluded: Whether the image was left out because of it.
    """

    image: str
    reason: str
    message: str
    excluded: bool = False


class Cohort:
    """Cases in a fixed order.

    Attributes:
        cases: The cases, each with a name.
        problems: What was wrong but did not stop the reading.
        groups: For each case, the id shared by all images of its patient and their copies, once known.
    """

    def __init__(
        self, cases: Iterable[Case], problems: Iterable[Problem] = (), groups: Iterable[str] | None = None
    ) -> None:
        self.cases = tuple(_named(case, position) for position, case in enumerate(cases))
        self.problems = tuple(problems)
        self.groups = None if groups is None else tuple(groups)

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __getitem__(self, position: int) -> Case:
        return self.cases[position]

    def __repr__(self) -> str:
        return f"Cohort({len(self)} images, {self.counts})"

    @property
    def counts(self) -> dict[str, int]:
        """Images in each class that occurs, in the order of `CLASSES`."""
        counted = Counter(case.label for case in self)
        return {name: counted[name] for name in CLASSES if counted[name]}

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.counts)

    def select(self, positions: Iterable[int]) -> "Cohort":
        """The cases at these positions, with their groups."""
        chosen = list(positions)
        groups = None if self.groups is None else [self.groups[position] for position in chosen]
        return Cohort([self.cases[position] for position in chosen], self.problems, groups)


def _named(case: Case, position: int) -> Case:
    if case.name:
        return case
    return replace(case, name=case.image.as_posix() if isinstance(case.image, Path) else f"array {position}")
