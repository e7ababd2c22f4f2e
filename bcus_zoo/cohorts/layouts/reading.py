"""One call of `read_cohort`: its options, and what has gone wrong so far."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bcus_zoo.cohorts.case import CLASSES
from bcus_zoo.cohorts.cohort import Problem
from bcus_zoo.cohorts.layouts.names import folded
from bcus_zoo.cohorts.options import ReadOptions
from bcus_zoo.errors import InputError, listing, printable

SKIP = "skip"


class Reading:
    """Layouts report faults here and carry on, so that one message can list them all.

    Attributes:
        problems: Everything reported, faults included.
        faults: The messages of what the user must put right before a run.
        folder_patients: For an image, the folder that stands for its patient if nothing better does.
        unlisted: Images beside a table that does not list them, with their names. Another table may.
    """

    def __init__(self, options: ReadOptions, labelled: bool, tolerated: Collection[str] = ()) -> None:
        self._tolerated = tolerated
        self.options = options
        self.labelled = labelled
        self.problems: list[Problem] = []
        self.faults: list[str] = []
        self.folder_patients: dict[Path, str] = {}
        self.unlisted: dict[Path, str] = {}
        self._labels = {name: name for name in CLASSES}
        for spelling, name in options.labels.items():
            if _spelt(name) not in (*CLASSES, SKIP):
                raise InputError(f"--label {spelling}={name}: map it to benign, malignant, normal or {SKIP}.")
            self._labels[_spelt(spelling)] = _spelt(name)

    def label(self, text: str) -> str | None:
        """The class that this text names, or `SKIP`, or `None` if it is unknown."""
        return self._labels.get(_spelt(text))

    def note(self, image: str, reason: str, message: str, *, excluded: bool = False) -> None:
        self.problems.append(Problem(image, reason, printable(message), excluded))

    def fault(
        self, image: str, reason: str, message: str, *, excluded: bool = True, position: int | None = None
    ) -> None:
        self.problems.append(Problem(image, reason, printable(message), excluded, position))
        if reason not in self._tolerated:
            self.faults.append(message)

    def skipped(self, image: str) -> None:
        self.note(image, "skipped on request", f"{image} is left out, as --label asks.", excluded=True)

    def unlabelled(self, image: str, message: str) -> None:
        """Many images lack a label for one cause; the message names the cause, and is raised once."""
        self.note(image, "no usable label", f"{image}: {message}", excluded=True)
        self.faults.append(message)

    @contextmanager
    def catching(self, image: str, reason: str, *, excluded: bool = True) -> Iterator[None]:
        """Turn an `InputError` into a fault, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.fault(image, reason, str(error), excluded=excluded)

    def raise_faults(self) -> None:
        faults = list(dict.fromkeys(map(printable, self.faults)))
        if len(faults) > 1:
            raise InputError(
                f"The data has {len(faults)} faults; `bcus inspect` lists all:\n{listing(faults)}"
            )
        if faults:
            raise InputError(faults[0])


def how_to_map(text: str) -> str:
    """The end of a sentence that begins by naming an unknown label."""
    if re.fullmatch(r"[-+]?[\d.,]+|true|false|yes|no", folded(text)):
        return (
            "could mean any class: in some sets 0 is benign, in others malignant. "
            f"Say which with --label {text}=benign or --label {text}=malignant."
        )
    argument = f"{text}=CLASS" if text.isalnum() else f'"{text}=CLASS"'
    return (
        f"is not benign, malignant or normal. Correct it, or map it with --label {argument} "
        f"({SKIP} as the class leaves those images out)."
    )


def _spelt(text: object) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", folded(str(text)).removesuffix("."))
