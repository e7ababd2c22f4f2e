"""Rows that have no diagnosis, and why."""

from collections import Counter
from collections.abc import Iterable

from bcus_zoo.errors import printable
from bcus_zoo.io.guard.flags import PICTURE_FLAGS

ERROR = "error"
"""Starts the flag of an image that could not be read or measured; the message follows a colon."""


def error_flag(message: object) -> str:
    return f"{ERROR}: {printable(' '.join(str(message).split()))}"


def is_error(flag: str) -> bool:
    return flag.startswith(f"{ERROR}: ")


def is_flag(text: str) -> bool:
    return text in PICTURE_FLAGS or is_error(text)


def count_flags(flags: Iterable[str]) -> Counter[str]:
    """By reason, in fixed words: a message may hold a path, which no report shows."""
    return Counter(ERROR if is_error(flag) else flag for flag in flags if flag)


def in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in counts.items())
