"""Reading a user's text, and writing a file so that a crash never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bcus_zoo.errors import InputError


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` only if the block ends without an error."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays, because many writers choose their format by it.
    temporary = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, without a byte-order mark. It is UTF-8 unless the user says otherwise."""
    try:
        return path.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        raise not_text(path, encoding) from None
    except LookupError:
        raise InputError(f'--encoding "{encoding}" is unknown. Try cp1252, latin-1 or utf-16.') from None
    except OSError as error:
        raise cannot_open(path, error) from None


def not_text(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding with --encoding "
        "(such as cp1252 or utf-16)."
    )


def cannot_open(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be opened: {error.strerror}. Check the path and its permissions.")
