"""An ordered set of cases, with what went wrong in reading them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bcus_zoo.cohorts.case import CLASSES, Case
from bcus_zoo.errors import InputError


@dataclass(frozen=True)
class Problem:
    """Something wrong with the data.

    Attributes:
        image: The case's name, or "" when it concerns no single image.
        reason: The kind of fault in a few fixed words. It holds no path or id, so a report may show it.
        message: The file, the cause and the way out.
        excluded: Whether the image was left out because of it.
        position: Where in the cohort such an image would have stood, if that is known.
    """

    image: str
    reason: str
    message: str
    excluded: bool = False
    position: int | None = field(default=None, compare=False)


class Cohort:
    """Cases in a fixed order.

    Attributes:
        cases: The cases, each with a name of its own; a repeated name gains ` (2)`, ` (3)` and so on.
        problems: What was wrong but did not stop the reading.
        groups: For each case, the id shared by all images of its patient and their copies, once known.
    """

    def __init__(
        self, cases: Iterable[Case], problems: Iterable[Problem] = (), groups: Iterable[str] | None = None
    ) -> None:
        self.cases = tuple(_uniquely_named(cases))
        self.problems = tuple(problems)
        self.groups = None if groups is None else tuple(groups)
        if self.groups is not None and len(self.groups) != len(self.cases):
            raise InputError(f"There are {len(self.groups)} groups for {len(self)} cases. Give one for each.")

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


def _uniquely_named(cases: Iterable[Case]) -> Iterator[Case]:
    taken: set[str] = set()
    uses: Counter[str] = Counter()
    for position, case in enumerate(cases):
        if not isinstance(case, Case):
            raise InputError(
                f"A cohort holds Case objects, not {type(case).__name__}. Open paths with read_cohort."
            )
        wanted = case.name or (case.image.as_posix() if isinstance(case.image, Path) else f"array {position}")
        name = wanted
        while name in taken:
            uses[wanted] += 1
            name = f"{wanted} ({uses[wanted] + 1})"
        taken.add(name)
        yield case if name == case.name else replace(case, name=name)
