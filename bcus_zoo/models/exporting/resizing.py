"""`Placement` as ONNX functions: into the network's input, and back to the original's pixels.

Sizes and corners are (rows, columns). ONNX Script compiles these functions, and Python never runs them.
"""

# mypy: disable-error-code="assignment, operator, index"

from typing import Any

from onnxscript import BOOL, DOUBLE, FLOAT, INT32, INT64, UINT8, opset18, script

op: Any = opset18
ONE = 2**22
"""A weight of 1 in Pillow's fixed point."""
HALF = ONE // 2


@script(default_opset=op)
def target_of(size: INT64, canvas: INT64, keep_aspect: BOOL) -> tuple[INT64, INT64]:
    """The corner and the size that a picture takes in the input."""
    sides = op.Cast(size, to=DOUBLE.dtype)
    scale = op.ReduceMin(op.Cast(canvas, to=DOUBLE.dtype) / sides)
    fitted = op.Where(keep_aspect, op.Max(op.Cast(op.Round(sides * scale), to=INT64.dtype), 1), canvas)
    return (canvas - fitted) / 2 * op.Constant(value_ints=[0, 1]), fitted


@script(default_opset=op)
def _resampled(rows: UINT8, wanted: INT64) -> UINT8:
    """A matrix with `wanted` rows. ONNX's Resize rounds otherwise than Pillow, so this is Pillow's sum."""
    given = op.Gather(op.Shape(rows), 0)
    scale = op.Cast(given, to=DOUBLE.dtype) / op.Cast(wanted, to=DOUBLE.dtype)
    reach = op.Max(scale, 1.0)
    centres = op.Unsqueeze((op.Cast(op.Range(0, wanted, 1), to=DOUBLE.dtype) + 0.5) * scale, [1])
    first = op.Max(op.Cast(centres - reach + 0.5, to=INT64.dtype), 0)
    taps = first + op.Range(0, op.Cast(2.0 * reach, to=INT64.dtype) + 1, 1)
    triangle = op.Max(1.0 - op.Abs(op.Cast(taps, to=DOUBLE.dtype) - centres + 0.5) / reach, 0.0)
    weights = triangle * op.Cast(taps < given, to=DOUBLE.dtype)
    fixed = op.Cast(weights / op.ReduceSum(weights, [1]) * ONE + 0.5, to=INT32.dtype)
    near = op.Cast(op.Gather(rows, op.Min(taps, given - 1)), to=INT32.dtype)
    sums = op.Squeeze(op.MatMul(op.Unsqueeze(fixed, [1]), near), [1])
    return op.Cast((sums + HALF) / ONE, to=UINT8.dtype)


@script(default_opset=op)
def placed(pixels: UINT8, corner: INT64, fitted: INT64, canvas: INT64) -> UINT8:
    """H×W×C pixels, resized and padded with black."""
    rest = op.Constant(value_ints=[-1])
    loss = op.Shape(pixels, end=2) - fitted
    # Each pass rounds, so their order matters. Pillow goes down first if that sheds far more pixels.
    if op.Gather(loss, 0) > 2 * op.Max(op.Gather(loss, 1), 0):
        lines = _resampled(op.Flatten(pixels), op.Gather(fitted, 0))
    else:
        lines = op.Flatten(pixels)
    height, width = op.Shape(lines, end=1), op.Shape(pixels, start=1, end=2)
    # Two-dimensional transposes are by far the fastest.
    columns = op.Reshape(op.Transpose(lines, perm=[1, 0]), op.Concat(width, rest, axis=0))
    narrowed = op.Reshape(_resampled(columns, op.Gather(fitted, 1)), op.Concat(rest, height, axis=0))
    rows = _resampled(op.Transpose(narrowed, perm=[1, 0]), op.Gather(fitted, 0))
    resized = op.Reshape(rows, op.Concat(fitted, rest, axis=0))
    return op.Pad(resized, op.Concat(corner, canvas - fitted - corner, axis=0), None, [0, 1])


@script(default_opset=op)
def boxes_to_original(boxes: FLOAT, corner: INT64, fitted: INT64, size: INT64) -> FLOAT:
    """K×6 boxes, clipped to the picture, without those that lay wholly in the padding."""
    xyxy = op.Constant(value_ints=[1, 0, 1, 0])
    start = op.Cast(op.Gather(corner, xyxy), to=FLOAT.dtype)
    extent = op.Cast(op.Gather(fitted, xyxy), to=FLOAT.dtype)
    shares = op.Clip((op.Slice(boxes, [0], [4], [1]) - start) / extent, 0.0, 1.0)
    corners = shares * op.Cast(op.Gather(size, xyxy), to=FLOAT.dtype)
    is_wide = op.Gather(corners, 2, axis=1) > op.Gather(corners, 0, axis=1)
    is_tall = op.Gather(corners, 3, axis=1) > op.Gather(corners, 1, axis=1)
    rows = op.Concat(corners, op.Slice(boxes, [4], [6], [1]), axis=1)
    return op.Compress(rows, op.And(is_wide, is_tall), axis=0)


@script(default_opset=op)
def mask_to_original(probabilities: FLOAT, corner: INT64, fitted: INT64, size: INT64) -> BOOL:
    """A 1×1×H×W map over the input, as a mask over the picture."""
    inside = op.Slice(probabilities, corner, corner + fitted, [2, 3])
    sizes = op.Concat(op.Constant(value_ints=[1, 1]), size, axis=0)
    spread = op.Resize(inside, None, None, sizes, mode="linear", antialias=1, exclude_outside=1)
    return op.Squeeze(spread, [0, 1]) > 0.5
