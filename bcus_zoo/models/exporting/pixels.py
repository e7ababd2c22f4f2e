"""What the file does with its inputs before and after resizing, as ONNX functions."""

# mypy: disable-error-code="assignment, operator, index"

from typing import Any

from onnxscript import BOOL, FLOAT, INT64, UINT8, opset18, script

op: Any = opset18
FLAT_SHARE = 0.85
"""Along an edge of a screen, this share of pixels equal their neighbours. In tissue a tenth do."""


@script(default_opset=op)
def size_of(pixels: UINT8) -> INT64:
    return op.Shape(pixels, end=2)


@script(default_opset=op)
def is_given(pixels: UINT8) -> BOOL:
    return op.Unsqueeze(op.Size(pixels) > 0, [0])


@script(default_opset=op)
def is_picture(pixels: UINT8) -> BOOL:
    return op.And(op.Size(pixels) > 0, op.Shape(pixels, start=2) <= 4)


@script(default_opset=op)
def have_one_size(first: INT64, second: INT64) -> BOOL:
    return op.ReduceSum(op.Abs(first - second)) == 0


@script(default_opset=op)
def or_blank(pixels: UINT8) -> UINT8:
    """An empty array becomes a black one, which can be resized."""
    missing = op.Cast(op.Shape(pixels) == 0, to=INT64.dtype)
    return op.Pad(pixels, op.Concat(missing * 0, missing, axis=0))


@script(default_opset=op)
def without_alpha(pixels: UINT8) -> UINT8:
    """Grey or RGB, as `read_image` gives it: transparent pixels are black, unless all are transparent."""
    channels = op.Shape(pixels, start=2)
    if op.Mod(channels, 2) == 0:
        alpha = op.Slice(pixels, channels - 1, channels, [2])
        shows = op.Or(op.Cast(alpha, to=BOOL.dtype), op.Not(op.Cast(op.ReduceMax(alpha), to=BOOL.dtype)))
        colour = op.Where(shows, op.Slice(pixels, [0], channels - 1, [2]), op.Cast(0, to=UINT8.dtype))
    else:
        colour = op.Identity(pixels)
    return colour


@script(default_opset=op)
def _is_flat(line: UINT8) -> BOOL:
    levels = op.Cast(op.Reshape(line, [-1]), to=FLOAT.dtype)
    repeats = op.Slice(levels, [0], [-1]) == op.Slice(levels, [1], op.Shape(levels))
    count = op.ReduceSum(op.Cast(repeats, to=FLOAT.dtype), keepdims=0)
    return count > FLAT_SHARE * op.Cast(op.Size(levels), to=FLOAT.dtype)


@script(default_opset=op)
def has_border(pixels: UINT8) -> BOOL:
    """Whether the top or a side is plain. It looks one pixel in, past a thin line round the picture."""
    green = op.Gather(op.Shape(pixels), 2) / 2
    top = op.Gather(op.Slice(pixels, [1], [2], [0]), green, axis=2)
    left = op.Gather(op.Slice(pixels, [1], [2], [1]), green, axis=2)
    right = op.Gather(op.Slice(pixels, [-2], [-1], [1]), green, axis=2)
    return op.Or(_is_flat(top), op.Or(_is_flat(left), _is_flat(right)))


@script(default_opset=op)
def _as_batch(pixels: UINT8) -> FLOAT:
    return op.Cast(op.Unsqueeze(op.Transpose(pixels, perm=[2, 0, 1]), [0]), to=FLOAT.dtype)


@script(default_opset=op)
def picture_batch(pixels: UINT8) -> FLOAT:
    """H×W×C pixels as 1×3×H×W, from 0 to 1."""
    return op.Expand(_as_batch(pixels) / 255.0, [1, 3, 1, 1])


@script(default_opset=op)
def mask_as_picture(mask: UINT8) -> UINT8:
    drawn = op.Unsqueeze(op.Cast(mask, to=BOOL.dtype), [2])
    return op.Where(drawn, op.Cast(255, to=UINT8.dtype), op.Cast(0, to=UINT8.dtype))


@script(default_opset=op)
def mask_batch(cover: UINT8) -> FLOAT:
    """A resized mask as 1×1×H×W, cut at half its peak as in `make_sample`."""
    levels = _as_batch(cover)
    return op.Cast(levels > op.ReduceMax(levels) / 2.0, to=FLOAT.dtype)
