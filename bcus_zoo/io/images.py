"""Any picture, as upright 8-bit pixels."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bcus_zoo.errors import InputError
from bcus_zoo.io.depth import to_eight_bits
from bcus_zoo.io.formats import Header, check_limits, file_format
from bcus_zoo.io.geometry import Pixels
from bcus_zoo.io.raster import decode_raster, read_raster_header


def read_image(source: str | Path | NDArray[Any], frame: int | None = None) -> Pixels:
    """The picture as H×W if every pixel is grey, else H×W×3 in RGB. Fully transparent pixels are black.

    Args:
        source: A PNG, JPEG, BMP, TIFF or DICOM file, or an array of H×W or H×W×channels.
        frame: The frame of a loop, from 0; `None` takes the middle one.
    """
    colour, alpha = split_alpha(decode(source, frame))
    pixels = to_eight_bits(colour)
    # An alpha channel of nothing but zeros is padding, as in many 32-bit BMPs.
    if alpha is not None and not alpha.all() and alpha.any():
        pixels = pixels * (alpha > 0 if pixels.ndim == 2 else alpha[..., None] > 0)
    return np.ascontiguousarray(pixels if pixels.ndim == 2 else _one_channel_if_grey(pixels))


def read_header(source: Path | NDArray[Any]) -> Header:
    """Size, frames, scan region and spacing, without decoding. Refuses what is over the limits."""
    if not isinstance(source, Path):
        return Header(decode(source).shape[:2])
    kind = _known_format(source)
    if kind != "DICOM":
        return read_raster_header(source, kind)
    from bcus_zoo.io.dicom import read_dicom_header

    return read_dicom_header(source)


def decode(source: str | Path | NDArray[Any], frame: int | None = None) -> NDArray[Any]:
    """The upright picture with its own bit depth and its alpha channel."""
    if not isinstance(source, str | Path):
        return _checked(np.asarray(source), "The array")
    path = Path(source)
    kind = _known_format(path)
    if kind != "DICOM":
        return _checked(decode_raster(path, kind, frame), path)
    from bcus_zoo.io.dicom import decode_dicom

    return decode_dicom(path, frame)


def split_alpha(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Grey (H×W) or colour (H×W×3), and the alpha channel if there is one."""
    if values.ndim == 2 or values.shape[2] == 3:
        return values, None
    colour = values[..., :3] if values.shape[2] == 4 else values[..., 0]
    if values.shape[2] == 4 and values.dtype == np.uint8:
        colour = cv2.cvtColor(values, cv2.COLOR_RGBA2RGB)  # far faster than NumPy's copy of the slice
    return colour, None if values.shape[2] == 1 else values[..., -1]


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8)


def as_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _known_format(path: Path) -> str:
    kind = file_format(path)
    if kind is None:
        raise InputError(
            f"{path} is damaged, or is not a PNG, JPEG, BMP, TIFF or DICOM image. "
            "Export it again in one of these formats, or remove it."
        )
    return kind


def _checked(values: NDArray[Any], source: object) -> NDArray[Any]:
    shaped = values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)
    if not shaped or not values.size or values.dtype.kind not in "buif":
        raise InputError(
            f"{source} has shape {values.shape} and type {values.dtype}, which is not a picture. "
            "Give numbers as height × width, or height × width × channels."
        )
    check_limits(source, *values.shape[:2])
    if values.dtype.kind == "f" and not (np.isfinite(values).all() and values.min() > -1e-3):
        raise InputError(
            f"{source} holds negative or undefined values. Give the picture as it is shown, "
            "from 0 to 1 or from 0 to 255, not normalised."
        )
    return values


def _one_channel_if_grey(pixels: Pixels) -> Pixels:
    red, green, blue = cv2.split(pixels)
    return np.asarray(red, np.uint8) if np.array_equal(red, green) and np.array_equal(red, blue) else pixels
