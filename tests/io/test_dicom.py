import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import read_header, read_image
from tests.sample_files import dicom, region, save_dicom, speckle

GREY = speckle()
COLOUR = np.dstack([speckle(seed) for seed in (1, 2, 3)])
WIDE = GREY.astype(np.uint16)


@pytest.mark.parametrize(
    "fields",
    [
        {"pixels": GREY},
        {"pixels": 255 - GREY, "photometric": "MONOCHROME1"},
        {"pixels": WIDE << 4, "bits": 12},
        {"pixels": 4095 - (WIDE << 4), "bits": 12, "photometric": "MONOCHROME1"},
        {"pixels": WIDE << 4, "bits": 16},
        {"pixels": WIDE * 257, "bits": 16},
        {"pixels": WIDE + 1000, "bits": 12, "WindowCenter": 1128, "WindowWidth": 256},
        {"pixels": np.dstack([GREY] * 3), "photometric": "RGB"},
    ],
)
def test_every_grey_encoding_gives_the_picture(tmp_path, fields):
    assert_array_equal(read_image(save_dicom(tmp_path / "IM0001", **fields)), GREY, strict=True)


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_a_palette_is_applied(tmp_path, scale):
    colours = np.random.default_rng(0).integers(0, 256, (256, 3)).astype("<u2")
    dataset = dicom(GREY, "PALETTE COLOR")
    for name, table in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", (table * scale).tobytes())
    assert_array_equal(read_image(save_dicom(tmp_path / "a.dcm", dataset)), colours[GREY])


def test_ybr_is_converted_once(tmp_path):
    red = np.full((4, 4, 3), (76, 85, 255), np.uint8)
    assert (
        np.abs(read_image(save_dicom(tmp_path / "a", red, photometric="YBR_FULL"))[0, 0] - [255, 0, 0]).max()
        <= 1
    )


def lossless_jpeg(pixels):
    """ITU T.81 process 14 with predictor 1, and a five-bit code for each of the nine sizes of difference."""
    values = np.atleast_3d(pixels).astype(int)
    height, width, channels = values.shape
    predicted = np.roll(values, 1, axis=1)
    predicted[:, 0] = np.roll(values[:, 0], 1, axis=0)
    predicted[0, 0] = 128
    bits = ""
    for difference in (values - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:05b}" + (f"{difference - (difference < 0) & (2**size - 1):0{size}b}" if size else "")
    bits += "1" * (-len(bits) % 8)
    coded = int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    ids = range(1, channels + 1)
    segments = {
        0xC3: struct.pack(">BHHB", 8, height, width, channels) + b"".join(bytes([i, 0x11, 0]) for i in ids),
        0xC4: bytes([0, 0, 0, 0, 0, 9, *[0] * 11, *range(9)]),
        0xDA: bytes([channels, *(byte for i in ids for byte in (i, 0)), 1, 0, 0]),
    }
    header = b"".join(
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments.items()
    )
    return b"\xff\xd8" + header + coded + b"\xff\xd9"


def compressed(dataset, syntax, frame):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([frame])
    dataset["PixelData"].VR = "OB"
    return dataset


@pytest.mark.parametrize(("pixels", "photometric"), [(GREY, "MONOCHROME2"), (COLOUR, "RGB")])
def test_lossless_jpeg(tmp_path, pixels, photometric):
    dataset = compressed(dicom(pixels, photometric), uid.JPEGLosslessSV1, lossless_jpeg(pixels))
    assert_array_equal(read_image(save_dicom(tmp_path / "a.dcm", dataset)), pixels)


def test_video_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"MPEG-4.*Export it uncompressed"):
        read_image(save_dicom(tmp_path / "a.dcm", compressed(dicom(), uid.MPEG4HP41, b"\0\0")))


def test_deflated_and_without_preamble(tmp_path):
    dataset = dicom()
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    assert_array_equal(read_image(save_dicom(tmp_path / "a", dataset)), GREY)
    dataset = dicom()
    dataset.file_meta = FileMetaDataset()
    dataset.save_as(tmp_path / "b", implicit_vr=True)
    assert_array_equal(read_image(tmp_path / "b"), GREY)


def test_loops(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", np.stack([speckle(seed) for seed in range(3)]))
    assert read_header(path).frames == 3  # not taken for three colours
    assert_array_equal(read_image(path), speckle(1))
    assert_array_equal(read_image(path, 2), speckle(2))


@pytest.mark.parametrize(
    ("fields", "limit"),
    [({"NumberOfFrames": 10_001}, "10,000 frames"), ({"Rows": 20_000, "Columns": 6000}, "100 megapixels")],
)
def test_limits_come_from_the_header(tmp_path, fields, limit):
    with pytest.raises(InputError, match=limit):
        read_header(save_dicom(tmp_path / "a.dcm", **fields))


def test_a_region_counts_only_inside_the_picture(tmp_path):
    header = read_header(save_dicom(tmp_path / "a", SequenceOfUltrasoundRegions=[region(4, 6, 59, 39)]))
    assert header.region == Rect(4, 6, 60, 40)
    assert header.spacing == pytest.approx((0.2, 0.1))
    header = read_header(save_dicom(tmp_path / "b", SequenceOfUltrasoundRegions=[region(4, 6, 120, 90)]))
    assert (header.region, header.spacing) == (None, None)


def test_the_public_files_open_and_agree_across_codecs(public_data):
    pixels = {path.stem: read_image(path, 0) for path in (public_data / "dicom").iterdir()}
    assert len(pixels) == 13
    assert all(picture.max() > 150 and picture.std() > 10 for picture in pixels.values())
    assert_array_equal(pixels["US1_J2KR"], pixels["US1_UNCR"])
    assert_array_equal(pixels["OBXXXX1A_rle"], pixels["OBXXXX1A"])
    assert_array_equal(pixels["OBXXXX1A_2frame"], pixels["OBXXXX1A"])
