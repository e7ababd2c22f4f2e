"""The text of a table's cells and headers, as people and spreadsheets write it."""

import re

from bcus_zoo.cohorts.layouts.names import folded

BIRADS_NAMES = "birads(category|score|class)?"  # a pattern for the squeezed header
_NOTHING = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null")
_PLACEHOLDER = re.compile(
    r"|anon|anonym(e|ous|i[sz]ed)?|anonymous(patient|id)|unknown|unk|none|null|nan?|missing|removed|redacted"
    r"|deidentified|no(patient)?id|not(available|known|applicable)|patient(id)?|id|default|emergency|x{3,}"
    r"|ref|value"  # what is left of a spreadsheet's #REF! and #VALUE!
)


def squeezed(text: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", folded(text))


def is_nothing(text: str) -> bool:
    return folded(text) in _NOTHING


def is_placeholder(patient: str) -> bool:
    """Whether this stands where an id is unknown, and so must not make one patient of all who have it."""
    return _PLACEHOLDER.fullmatch(squeezed(patient)) is not None


def without_point(text: str) -> str:
    """pandas writes whole numbers as 7.0 when their column has a gap."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)
