"""What of the user's own text may go into a report, which people pass on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.evaluation.birads import category, is_birads
from bcus_zoo.evaluation.evaluate import MISSING, OTHERS

FEWEST_PATIENTS = 5
LONGEST = 60

_PERSONAL_COLUMN = re.compile(
    r"name|patient|person|subject|mrn|birth|dob|accession|address|phone|mail|operator|physician|doctor|"
    r"radiologist|sonographer|reader|comment|note|remark|path$|file|folder|date|uid|(^|[\W_])id$",
    re.IGNORECASE,
)
# Paths, file names, e-mail addresses, DICOM's Family^Given, dates and long numbers.
_REVEALING = re.compile(r"[/\\^]|\w\.[A-Za-z]{3,4}\b|\w@\w+\.|\d{5}|\d+[-.]\d+[-.]\d+")
_WORD = re.compile(r"[\w.+-]{1,60}")
_WORDED_SETTINGS = {
    *(
        "command",
        "model",
        "method",
        "recipe",
        "backbone",
        "fusion",
        "kernel",
        "modality",
        "region",
        "features",
    ),
    *("precision", "accelerator", "device", "optimizer", "optimiser", "resize", "balance"),
}


class Redactor:
    """Knows a cohort's ids and file names, and keeps them out."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        ids = {case.patient for case in cohort if case.patient} | {
            PurePosixPath(case.name).stem for case in cohort
        }
        # An id like "300" cannot be told from part of a scanner's name. Long numbers are refused anyway.
        self._ids = {name.casefold() for name in ids if len(name) > 2 and not name.isdecimal()}

    def is_plain(self, text: str) -> bool:
        """Whether text has no known id and nothing shaped like a path or a date."""
        folded = text.casefold()
        words = {folded, *re.findall(r"[\w-]+", folded), *re.findall(r"[^\W_]+", folded)}
        return not _REVEALING.search(text) and self._ids.isdisjoint(words)

    def column_values(self, column: str, values: Iterable[str]) -> dict[str, str]:
        """What to call each of a column's values: itself, or a number where it might identify someone.

        Any column can hold a name, so a value is shown only if several known patients share it.
        """
        sharing = defaultdict(set)
        for case in self._cohort:
            if case.patient:
                sharing[case.columns.get(column, "")].add(case.patient)
        shown = {}
        for number, value in enumerate(values, 1):
            common = len(sharing[value]) >= FEWEST_PATIENTS and not _PERSONAL_COLUMN.search(column)
            if value in (MISSING, OTHERS) or (is_birads(column) and category(value)):
                shown[value] = value
            else:
                shown[value] = (
                    value if common and len(value) <= LONGEST and self.is_plain(value) else f"value {number}"
                )
        return shown

    def settings(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """Numbers and switches, and the few settings that are one word and no path."""
        shown: dict[str, str] = {}
        for name, value in settings.items():
            if not (isinstance(name, str) and name.isidentifier() and self.is_plain(name)):
                continue
            parts = value if isinstance(value, list | tuple) else [value]
            if isinstance(value, Mapping):
                shown |= self.settings(value)
            elif (
                parts
                and all(isinstance(part, int | float) for part in parts)
                and not _PERSONAL_COLUMN.search(name)
            ):
                shown[name] = ", ".join(map(str, parts))
            elif name in _WORDED_SETTINGS and isinstance(value, str) and _WORD.fullmatch(value):
                is_file = Path(value).exists() or value.endswith((".pt", ".pth", ".ckpt", ".safetensors"))
                if not is_file and value.casefold() not in self._ids:
                    shown[name] = value
        return shown
