"""The error that users can fix themselves."""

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
