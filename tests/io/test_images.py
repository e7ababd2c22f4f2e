import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from bcus_zoo.errors import InputError
from bcus_zoo.io.images import as_grey, as_rgb, read_header, read_image
from tests.sample_files import save, save_dicom, speckle, write

GREY = speckle()
COLOUR = np.dstack([speckle(seed) for seed in (1, 2, 3)])
DEEP = {
    "full range": lambda pixels: pixels.astype(np.uint16) * 257,
    "high byte": lambda pixels: pixels.astype(np.uint16) << 8,
    "12 bits, shifted": lambda pixels: pixels.astype(np.uint16) << 4,
    "12 bits, scaled": lambda pixels: np.rint(pixels * (4095 / 255)).astype(np.uint16),
    "10 bits": lambda pixels: pixels.astype(np.uint16) << 2,
    "8 bits": lambda pixels: pixels.astype(np.uint16),
}


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA"])
def test_a_grey_picture_is_the_same_in_every_format_and_mode(tmp_path, suffix, mode):
    picture = Image.fromarray(GREY).convert("L" if (suffix, mode) == ("bmp", "LA") else mode)
    assert_array_equal(read_image(save(tmp_path / f"Scán 1.{suffix.upper()}", picture)), GREY, strict=True)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_colour_stays_rgb_and_a_palette_is_looked_up(tmp_path, suffix):
    assert_array_equal(read_image(save(tmp_path / f"a.{suffix}", COLOUR)), COLOUR)
    palette = np.random.default_rng(0).integers(0, 256, (256, 3), dtype=np.uint8)
    picture = Image.fromarray(GREY).convert("P")
    picture.putpalette(palette.tobytes())
    assert_array_equal(read_image(save(tmp_path / f"b.{suffix}", picture)), palette[GREY])


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("deepen", DEEP.values(), ids=DEEP)
def test_sixteen_bit_files_give_back_the_eight_bit_original(tmp_path, suffix, deepen):
    dim = GREY // 4 * 3  # stretching to the brightest pixel would change it
    assert_array_equal(read_image(save(tmp_path / f"a.{suffix}", deepen(dim))), dim, strict=True)
    colour = write(
        tmp_path / f"b.{suffix}", cv2.imencode(f".{suffix}", deepen(COLOUR)[..., ::-1])[1].tobytes()
    )
    assert_array_equal(read_image(colour), COLOUR, strict=True)


def test_a_dark_sixteen_bit_picture_stays_dark():
    assert_array_equal(read_image(DEEP["full range"](GREY // 8)), GREY // 8)


@pytest.mark.parametrize("values", [GREY / 255, GREY.astype(np.float32), GREY.astype(int), GREY[..., None]])
def test_arrays(values):
    assert_array_equal(read_image(values), GREY, strict=True)


@pytest.mark.parametrize(
    "values", [COLOUR.transpose(2, 0, 1), GREY[0], GREY[:0], GREY / 64 - 2, np.full((4, 4), np.nan)]
)
def test_arrays_that_are_not_pictures_are_refused(values):
    with pytest.raises(InputError, match="The array"):
        read_image(values)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(tmp_path / f"a.{suffix}", COLOUR, exif=exif)
    with Image.open(path) as picture:
        upright = np.asarray(ImageOps.exif_transpose(picture))
    assert upright.shape[:2] == (GREY.shape if orientation < 5 else GREY.shape[::-1])
    assert_array_equal(read_image(path), upright)
    assert read_header(path).size == upright.shape[:2]


def test_what_is_hidden_under_transparency_is_black(tmp_path):
    alpha = np.full_like(GREY, 200)
    alpha[:5] = 0
    expected = GREY.copy()
    expected[:5] = 0
    assert_array_equal(read_image(save(tmp_path / "a.png", np.dstack([GREY, alpha]))), expected)


def test_the_content_decides_the_format(tmp_path):
    assert_array_equal(read_image(save(tmp_path / "a.jpg", GREY, format="PNG")), GREY)


def test_tiff_pages_are_frames(tmp_path):
    pages = [Image.fromarray(speckle(seed)) for seed in range(5)]
    path = save(tmp_path / "a.tif", pages[0], save_all=True, append_images=pages[1:])
    assert read_header(path).frames == 5
    assert_array_equal(read_image(path), speckle(2))
    assert_array_equal(read_image(path, 4), speckle(4))
    with pytest.raises(InputError, match="from 0 to 4"):
        read_image(path, 5)


def test_over_100_megapixels_is_refused_from_the_header(tmp_path):
    data = bytearray(save(tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 10_001, 10_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="100 megapixels"):
        read_image(write(tmp_path / "a.png", bytes(data)))


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif", "dcm"])
@pytest.mark.parametrize("share", [0, 0.05, 0.6])
def test_a_truncated_file_is_named_and_nothing_else_is_printed(tmp_path, capfd, suffix, share):
    path = (save_dicom if suffix == "dcm" else save)(tmp_path / f"cut.{suffix}")
    data = path.read_bytes()
    with pytest.raises(InputError, match=f"cut.{suffix} is damaged"):
        read_image(write(path, data[: int(share * len(data))]))
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["png", "jpg", "bmp", "tif", "dcm"]), st.integers(0, 600), st.integers(0, 255))
def test_a_changed_byte_gives_a_picture_or_a_message(tmp_path_factory, suffix, position, byte):
    path = (save_dicom if suffix == "dcm" else save)(tmp_path_factory.mktemp("byte") / f"a.{suffix}")
    data = bytearray(path.read_bytes())
    data[position] = byte
    try:
        outcome = read_image(write(path, bytes(data))).dtype == np.uint8
    except InputError as error:
        outcome = str(path) in str(error)
    assert outcome


def test_conversions():
    assert_array_equal(as_grey(as_rgb(GREY)), GREY)
    assert as_grey(np.array([[[255, 0, 0]]], np.uint8)).item() == 76  # 0.299 of white
