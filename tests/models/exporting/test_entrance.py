"""The file's preparation of its inputs, against Pillow's in `predict`."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from onnx import TensorProto

import bcus_zoo as bz
from bcus_zoo.datamodules.batch import as_item
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.samples import prepare
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import read_image
from bcus_zoo.models.exporting import resizing
from bcus_zoo.models.exporting.assembly import Assembly
from bcus_zoo.models.exporting.entrance import Entrance
from benchmarks.screens import draw_screen, through_jpeg
from tests import networks

BOXES = np.float32([[20, 5, 40, 30, 0.9, 1], [-9, -9, 99, 99, 0.5, 0], [0, 0, 3, 9, 0.4, 1]])
MAP = np.random.default_rng(0).random((48, 64), np.float32)


@pytest.fixture(scope="module", params=[True, False], ids=["padded", "stretched"])
def prepared(request):
    spec = bz.InputSpec((48, 64), keep_aspect=request.param, mask=True)
    assembly = Assembly()
    entrance = Entrance(assembly, networks.teacher())
    assembly.output("pixels", entrance.entry("image", spec), TensorProto.FLOAT, [1, 3, 48, 64])
    assembly.output("drawn", entrance.entry("mask", spec), TensorProto.FLOAT, [1, 1, 48, 64])
    place = entrance.placement("image", spec)
    boxes = assembly.call(resizing.boxes_to_original, assembly.constant(BOXES), *place)
    assembly.output("boxes", boxes, TensorProto.FLOAT, ["found", 6])
    region = assembly.call(resizing.mask_to_original, assembly.constant(MAP[None, None]), *place)
    assembly.output("region", region, TensorProto.BOOL, ["height", "width"])
    assembly.output("has_border", entrance.has_border(), TensorProto.BOOL, [])
    session = onnxruntime.InferenceSession(assembly.finished("", {}).SerializeToString())

    def run(output, image, mask=None):
        mask = np.zeros(image.shape[:2], np.uint8) if mask is None else mask
        return session.run([output], {"image": np.atleast_3d(image), "mask": mask})[0]

    return spec, run


def as_predict_prepares(image, spec, mask=None):
    whole = Rect(0, 0, image.shape[1], image.shape[0])
    return as_item(prepare(bz.Case(image, masks=mask, crop=whole), spec), spec, ())


@given(st.integers(1, 400), st.integers(1, 400), st.integers(1, 4))
@example(48, 64, 1)
@example(96, 192, 3)
@example(1, 1, 1)
@example(2000, 3, 1)
@example(3, 2000, 3)
@example(1501, 2000, 3)
@example(2000, 700, 1)
def test_pixels_equal_pillows_to_the_last_bit(prepared, height, width, channels):
    spec, run = prepared
    image = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    wanted = as_predict_prepares(image, spec)["image"].numpy()
    np.testing.assert_allclose(run("pixels", image)[0], wanted, rtol=0, atol=1e-6)


def test_an_alpha_channel_of_zeros_is_padding(prepared):
    _, run = prepared
    colour = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    np.testing.assert_array_equal(
        run("pixels", np.dstack([colour, 0 * colour[..., 0]])), run("pixels", colour)
    )


@pytest.mark.parametrize(("side", "level"), [(0, 1), (3, 1), (150, 255)])
def test_a_mask_is_prepared_as_in_predict_even_if_smaller_than_an_input_pixel(prepared, side, level):
    spec, run = prepared
    image, mask = np.zeros((2, 431, 577), np.uint8)
    mask[101 : 101 + side, 203 : 203 + side] = level
    found = run("drawn", image, mask)[0]
    np.testing.assert_array_equal(found, as_predict_prepares(image, spec, mask)["mask"])
    assert found.any() == bool(side)


@pytest.mark.parametrize("size", [(400, 250), (30, 31), (100, 900)])
def test_boxes_and_masks_come_back_in_the_originals_pixels(prepared, size):
    spec, run = prepared
    image, placement = np.zeros(size, np.uint8), Placement.of(Rect(0, 0, *size[::-1]), size, spec)
    wanted = np.hstack([placement.boxes_to_original(BOXES[:, :4]), BOXES[:, 4:]])
    in_the_padding = placement.target.left >= 3
    np.testing.assert_allclose(run("boxes", image), wanted[:2] if in_the_padding else wanted, atol=1e-3)
    assert np.mean(run("region", image) != (placement.map_to_original(MAP) > 0.5)) < 1e-4


@pytest.mark.parametrize("shape", [(3, 100, 120), (0, 0, 3), (100, 120, 0), (1, 100, 121)])
def test_what_is_no_picture_is_refused_in_words(prepared, shape):
    with pytest.raises(Exception, match="image must be height x width x 1 to 4 channels"):
        prepared[1]("pixels", np.zeros(shape, np.uint8))


def test_a_mask_of_another_size_is_refused_in_words(prepared):
    with pytest.raises(Exception, match="mask must have the height and width of image"):
        prepared[1]("drawn", np.zeros((80, 90), np.uint8), np.zeros((90, 80), np.uint8))


def test_screens_are_flagged_and_scans_are_not(prepared, public_data):
    _, run = prepared
    rng = np.random.default_rng(0)
    for path in sorted((public_data / "BUSBRA" / "Images").glob("*.png"))[::400]:
        scan = read_image(path)
        screen, _ = draw_screen(rng, [scan])
        assert [bool(run("has_border", each)) for each in (scan, screen, through_jpeg(screen, 75))] == [
            0,
            1,
            1,
        ]
    assert run("has_border", read_image(public_data / "dicom" / "US1_UNCR.dcm"))
