"""DICOM files: their pixels as a viewer shows them, and the few header fields that matter here."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder, pixel_array

from bcus_zoo.errors import InputError
from bcus_zoo.io import lossless_jpeg
from bcus_zoo.io.depth import to_eight_bits
from bcus_zoo.io.formats import Header, NoPictureError, check_limits, chosen_frame, decoding
from bcus_zoo.io.geometry import Pixels, Rect

# Codes of the US Region Calibration module (DICOM PS3.3, C.8.5.5).
_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3
_TISSUE_OR_FLOW = (1, 2)
_CORNERS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")

for _syntax in lossless_jpeg.DECODER_DEPENDENCIES:
    get_decoder(_syntax).add_plugin("bcus_zoo", (lossless_jpeg.__name__, "decode_frame"))


def read_dicom_header(path: Path) -> Header:
    with decoding(path):
        return _header(path, _read_fields(path))


def read_patient_id(path: Path) -> str:
    """The raw id. It is kept out of `Header` so that it cannot be passed on by accident."""
    return _read_text(path, "PatientID")


def read_study_id(path: Path) -> str:
    """What the files of one examination share, even after most anonymisers. It is as private as the id."""
    return _read_text(path, "StudyInstanceUID")


def _read_text(path: Path, keyword: str) -> str:
    with decoding(path):
        fields = pydicom.dcmread(path, force=True, stop_before_pixels=True, specific_tags=[keyword])
        return str(fields.get(keyword) or "").strip()


def decode_dicom(path: Path, frame: int | None = None) -> Pixels:
    """One frame, grey or RGB. The other frames of a loop are not decoded."""
    with decoding(path):
        fields = _read_fields(path)
        values = _stored_values(path, fields, chosen_frame(path, frame, _header(path, fields).frames))
        if fields.PhotometricInterpretation == "PALETTE COLOR":
            return to_eight_bits(apply_color_lut(values, fields)[..., :3], _palette_bits(fields))
        shown = _displayed(values, fields)
        return 255 - shown if fields.PhotometricInterpretation == "MONOCHROME1" else shown


def _read_fields(path: Path) -> Dataset:
    return pydicom.dcmread(path, force=True, stop_before_pixels=True)


def _header(path: Path, fields: Dataset) -> Header:
    if "Rows" not in fields:
        kind = fields.get("SOPClassUID") or fields.file_meta.get("MediaStorageSOPClassUID")
        if not kind or kind.name == kind or "Image" in kind.name:
            raise ValueError("its header ends before the picture")
        raise NoPictureError(f"{path} is a DICOM file with no picture ({kind.name}). Leave it out.")
    height, width, frames = fields.Rows, fields.Columns, int(fields.get("NumberOfFrames") or 1)
    check_limits(path, height, width, frames)
    regions = [
        region
        for region in fields.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
        and region.get("RegionDataType") in _TISSUE_OR_FLOW
    ]
    bounds = _bounds(regions, height, width)
    # A region outside the picture means that it was resized or cut afterwards, so its scale is void too.
    spacing = _region_spacing(regions[0]) if bounds else None
    return Header((height, width), frames, bounds, spacing or _positive_pair(fields.get("PixelSpacing")))


def _bounds(regions: list[Dataset], height: int, width: int) -> Rect | None:
    corners = [[region.get(name) for name in _CORNERS] for region in regions]
    if not corners or any(None in corner for corner in corners):
        return None
    left, top, right, bottom = zip(*corners, strict=True)
    # The far corner is inclusive in the standard, but some scanners write the width itself.
    if not (0 <= min(left) < max(right) <= width and 0 <= min(top) < max(bottom) <= height):
        return None
    return Rect(min(left), min(top), min(max(right) + 1, width), min(max(bottom) + 1, height))


def _region_spacing(region: Dataset) -> tuple[float, float] | None:
    if not region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES:
        return None
    return _positive_pair([10 * abs(region.get(name) or 0) for name in ("PhysicalDeltaY", "PhysicalDeltaX")])


def _positive_pair(values: Any) -> tuple[float, float] | None:
    pair = np.array(values or (), float)
    return (float(pair[0]), float(pair[1])) if pair.shape == (2,) and (pair > 0).all() else None


def _stored_values(path: Path, fields: Dataset, frame: int) -> NDArray[Any]:
    syntax = fields.file_meta.get("TransferSyntaxUID")
    if syntax is None or syntax == uid.DeflatedExplicitVRLittleEndian:
        # pydicom cannot seek to one frame in these.
        whole = pydicom.dcmread(path, force=True)
        implicit = whole.original_encoding[0]
        whole.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
        return pixel_array(whole, index=frame)
    _check_decoder(path, syntax, fields.BitsStored)
    return pixel_array(path, index=frame)


def _check_decoder(path: Path, syntax: uid.UID, bits: int) -> None:
    try:
        plugins = set(get_decoder(syntax).available_plugins)
    except NotImplementedError:
        raise InputError(
            f"{path} is compressed as {syntax.name}, which cannot be read. Export it uncompressed or as JPEG."
        ) from None
    if bits > 8 and syntax in uid.JPEGTransferSyntaxes:
        plugins -= {"bcus_zoo", "pillow"}
    if syntax.is_compressed and not plugins:
        package = "python-gdcm" if syntax not in uid.JPEG2000TransferSyntaxes else "pylibjpeg[openjpeg]"
        raise InputError(
            f"{path} is compressed as {syntax.name}, which needs a further decoder. "
            f'Run pip install "{package}", or export it uncompressed.'
        )


def _palette_bits(fields: Dataset) -> int | None:
    """Some scanners put 8-bit colours into a 16-bit palette; the pixels of one dark frame cannot tell."""
    table = fields.get("RedPaletteColorLookupTableData")
    if table is None or fields.RedPaletteColorLookupTableDescriptor[2] != 16:
        return None
    return 16 if np.frombuffer(table, "<u2").max() > 255 else None


def _displayed(values: NDArray[Any], fields: Dataset) -> Pixels:
    bits = fields.BitsStored
    if bits > 8 and values.ndim == 2 and fields.get("WindowWidth") and fields.get("WindowCenter") is not None:
        centre, width = (float(np.ravel(fields.get(name))[0]) for name in ("WindowCenter", "WindowWidth"))
        # The linear window of PS3.3, C.11.2.1.2.
        fraction = (apply_modality_lut(values, fields) - (centre - 0.5)) / max(width - 1, 1) + 0.5
        return to_eight_bits(fraction.clip(0, 1))
    # "16 bits stored" is often said of 12-bit data.
    return to_eight_bits(values, bits if bits < 16 else None)
