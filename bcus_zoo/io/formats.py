"""What kind of picture a file holds, and how large one may be."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bcus_zoo.errors import InputError
from bcus_zoo.io.files import cannot_open
from bcus_zoo.io.geometry import Rect

MAX_PIXELS = 100_000_000
MAX_FRAMES = 10_000

_SIGNATURES = {
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    # Old exports have no preamble and start at a low element of group 2 or 8.
    "DICOM": tuple(bytes([group, 0, element, 0]) for group in (2, 8) for element in (0, 1, 2, 5, 8, 0x16)),
}


class NoPictureError(InputError):
    """A DICOM file of another kind, such as a report or a directory."""


class Header(NamedTuple):
    """What a file says of itself, without decoding it.

    Attributes:
        size: Height and width, upright.
        frames: More than one for a cine loop or a TIFF of several pages.
        region: Where a DICOM header puts the scan, if that lies inside the picture.
        spacing: Millimetres a pixel, down and across.
    """

    size: tuple[int, int]
    frames: int = 1
    region: Rect | None = None
    spacing: tuple[float, float] | None = None


def file_format(path: Path) -> str | None:
    """PNG, JPEG, TIFF, BMP or DICOM, from the first bytes: extensions are often wrong or absent."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise cannot_open(path, error) from None
    if start[128:] == b"DICM":
        return "DICOM"
    # Plain text can begin with "BM" too, but has no zero where a bitmap gives its header's length.
    if start.startswith(b"BM") and start[15:18] == bytes(3):
        return "BMP"
    return next((name for name, signatures in _SIGNATURES.items() if start.startswith(signatures)), None)


def check_limits(source: object, height: int, width: int, frames: int = 1) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{source} is {width}×{height} pixels, over the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Export the scan at its own size."
        )
    if frames > MAX_FRAMES:
        raise InputError(f"{source} has more than {MAX_FRAMES:,} frames, the limit. Export a shorter loop.")


def chosen_frame(source: object, frame: int | None, frames: int) -> int:
    """The frame asked for, or else the middle one."""
    if frame is None:
        return frames // 2
    if not 0 <= frame < frames:
        raise InputError(f"{source} has no frame {frame}. Choose one from 0 to {frames - 1}.")
    return frame


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Name the file when a decoder fails. On damaged bytes they raise nearly every kind of exception."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".:") or type(error).__name__
        raise InputError(f"{path} is damaged ({cause}). Export it again, or remove it.") from error
