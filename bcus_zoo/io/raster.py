"""PNG, JPEG, BMP and TIFF. Pillow reads the headers; OpenCV decodes where it is faster or keeps more bits."""

from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ExifTags, Image, ImageFile, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from bcus_zoo.io.formats import MAX_FRAMES, Header, check_limits, chosen_frame, decoding

# Not Image.open: its own size limit is lower than ours and can only be changed for the whole process.
_OPENERS: dict[str, type[ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
}
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
# For each EXIF orientation: whether to swap the axes, then the steps down and across.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_PNG_DEPTH_BYTE = 24
_LOOP_IN_USE = Lock()


def read_raster_header(path: Path, kind: str) -> Header:
    with decoding(path), path.open("rb") as file:
        picture, pages = _open(path, file, kind)
        swapped = _turn(picture)[0]
        return Header(picture.size if swapped else (picture.height, picture.width), len(pages))


def decode_raster(path: Path, kind: str, frame: int | None = None) -> NDArray[Any]:
    """The upright picture at its own bit depth: grey, grey and alpha, RGB or RGBA."""
    with decoding(path), path.open("rb") as file:
        picture, pages = _open(path, file, kind)
        page = pages[chosen_frame(path, frame, len(pages))]
        swapped, down, across = _turn(picture)
        if isinstance(picture, TiffImagePlugin.TiffImageFile) and _is_deep_colour(picture):
            values = _by_opencv(path.read_bytes(), page)
        elif kind == "PNG":
            values = _decode_png(path.read_bytes(), picture)
        elif page:
            values = _later_page(path, page)
        else:
            values = _by_pillow(picture)
    return (values.swapaxes(0, 1) if swapped else values)[::down, ::across]


def _open(path: Path, file: IO[bytes], kind: str) -> tuple[ImageFile.ImageFile, list[int]]:
    picture = _OPENERS[kind](file)
    is_loop = isinstance(picture, TiffImagePlugin.TiffImageFile) and picture.is_animated
    pages = _full_pages(path, _version(path)) if is_loop else [0]
    check_limits(path, picture.height, picture.width, len(pages))
    return picture, pages


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=8)
def _full_pages(path: Path, version: tuple[int, int]) -> list[int]:
    """The pages that are not thumbnails, counted no further than the limit."""
    pages = [0]
    with TiffImagePlugin.TiffImageFile(path) as tiff, suppress(EOFError):
        while len(pages) <= MAX_FRAMES:
            tiff.seek(tiff.tell() + 1)
            check_limits(path, tiff.height, tiff.width)
            if not tiff.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1:
                pages.append(tiff.tell())
    return pages


def _later_page(path: Path, page: int) -> NDArray[Any]:
    with _LOOP_IN_USE:
        tiff = _latest_loop(path, _version(path))
        tiff.seek(page)
        return _by_pillow(tiff)


@lru_cache(maxsize=1)
def _latest_loop(path: Path, version: tuple[int, int]) -> TiffImagePlugin.TiffImageFile:
    """A fresh file is walked from its first page, so reading every frame would take quadratic time."""
    return TiffImagePlugin.TiffImageFile(BytesIO(path.read_bytes()))


def _turn(picture: Image.Image) -> tuple[bool, int, int]:
    # Both decoders turn a TIFF themselves, and asking a PNG for absent EXIF data would decode it.
    tagged = picture.format != "TIFF" and "exif" in picture.info
    return _UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1) if tagged else 1, (False, 1, 1))


def _is_deep_colour(tiff: TiffImagePlugin.TiffImageFile) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit picture nearly black."""
    return tiff.mode in ("RGB", "RGBA") and max(tiff.tag_v2[ExifTags.Base.BitsPerSample]) > 8


def _decode_png(data: bytes, picture: ImageFile.ImageFile) -> NDArray[Any]:
    # OpenCV's libpng prints its complaints about colour profiles and damage straight to the terminal.
    if "icc_profile" in picture.info and data[_PNG_DEPTH_BYTE] <= 8:
        return _by_pillow(picture)
    PngImagePlugin.PngImageFile(BytesIO(data)).verify()
    return _by_opencv(data)


def _by_opencv(data: bytes, page: int = 0) -> NDArray[Any]:
    buffer = np.frombuffer(data, np.uint8)
    values: NDArray[Any] | None
    if page:
        values = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED, range=(page, page + 1))[1][0]
    else:
        values = cv2.imdecode(buffer, cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its pixels cannot be decoded")
    if values.ndim == 2:
        return values
    return cv2.cvtColor(values, cv2.COLOR_BGR2RGB if values.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, values)


def _by_pillow(picture: Image.Image) -> NDArray[Any]:
    if picture.mode not in _PLAIN_MODES:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.array(picture)
