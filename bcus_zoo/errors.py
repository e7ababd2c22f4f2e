"""The error that users can fix themselves, and the text of its messages."""

import re
from collections.abc import Sequence

LISTED_AT_MOST = 20


class InputError(ValueError):
    """Bad data or arguments. The message names the file, the cause and the way out.

    `bcus` prints it without a traceback.
    """


def listing(items: Sequence[str], limit: int = LISTED_AT_MOST) -> str:
    """Indented lines for a message, cut short so that the way out stays on the screen."""
    lines = [f"  {item}" for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"  ... and {len(items) - limit} more")
    return "\n".join(lines)


def printable(message: str) -> str:
    """Messages quote users' text, whose control codes must show, and not steer the terminal.

    The bytes of a file name that is not UTF-8 show likewise, since printing them would raise.
    """
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda code: repr(code[0])[1:-1], message)
