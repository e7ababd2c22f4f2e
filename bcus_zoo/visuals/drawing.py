"""A model's findings, drawn on the original picture."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from bcus_zoo.evaluation.localisation import lesion_boxes
from bcus_zoo.evaluation.predictions import IMAGE_ALONE, Predictions
from bcus_zoo.io.geometry import Pixels
from bcus_zoo.io.images import as_rgb

COLOURS = {"benign": "#56B4E9", "malignant": "#FF7A1A", "normal": "#00C896"}
OUTLINE, TRUTH = "#F0E442", "#FFFFFF"
FAINTEST_BOX = 0.25
HEAT_OPACITY = 0.55


def draw_findings(
    pixels: Pixels, predictions: Predictions, row: int, heat: ArrayLike | None = None
) -> Image.Image:
    """The picture at its own size, with whichever of heat map, outlines and boxes there are.

    Annotated boxes are thin and white; the model's have their class's colour.
    """
    picture = Image.fromarray(
        as_rgb(pixels) if heat is None else _with_heat(as_rgb(pixels), np.asarray(heat))
    )
    pen, width = ImageDraw.Draw(picture), max(1, round(min(picture.size) / 200))
    for box in (predictions.true_boxes and predictions.true_boxes[row]) or ():
        pen.rectangle(_pixel_corners(*box[:4]), outline=TRUTH, width=max(1, width // 2))
    for outline in predictions.outlines[row] if predictions.outlines else ():
        points = [(x, y) for x, y in np.asarray(outline, dtype=float).tolist()]
        pen.line(
            points + points[:1], fill=OUTLINE, width=max(width, 1 + (min(picture.size) > 200)), joint="curve"
        )
    if predictions.boxes is not None:
        boxes = lesion_boxes(predictions.boxes[row], predictions.classes)
        shown = boxes[:, 4] >= FAINTEST_BOX
        shown[:1] |= predictions.predicted[row] != "normal"  # a diagnosis always shows what it rests on
        for left, top, right, bottom, score, index in boxes[shown][::-1]:
            name = predictions.classes[int(index)]
            pen.rectangle(_pixel_corners(left, top, right, bottom), outline=COLOURS[name], width=width)
            _write(picture, f"{name} {score:.2f}", left, top, COLOURS[name], "black")
    return picture


def add_diagnosis(picture: Image.Image, predictions: Predictions, row: int) -> None:
    """Writes the call and its probability in the bottom left corner."""
    text = f"{predictions.predicted[row]}, p({predictions.positive}) {predictions.scores[row]:.2f}"
    if predictions.flagged[row]:
        text = f"no diagnosis:\n{predictions.flags[row]}"
    elif predictions.given != IMAGE_ALONE:
        text += f"\ninput: {predictions.given}"
    _write(picture, text, 0, picture.height, "black", "white")


def _with_heat(rgb: Pixels, heat: NDArray[np.floating]) -> Pixels:
    from matplotlib import colormaps

    if heat.shape != rgb.shape[:2]:
        raise ValueError(f"A heat map of {heat.shape} does not fit a picture of {rgb.shape[:2]}.")
    heat = np.nan_to_num(heat).clip(0, 1).astype(np.float32)
    opacity = HEAT_OPACITY * heat[..., None]
    return np.rint(rgb * (1 - opacity) + colormaps["turbo"](heat, bytes=True)[..., :3] * opacity).astype(
        np.uint8
    )


def _pixel_corners(left: float, top: float, right: float, bottom: float) -> tuple[int, int, int, int]:
    """Pillow's rectangles include their last row and column; a box's `right` and `bottom` lie outside it."""
    return round(left), round(top), max(round(left), round(right) - 1), max(round(top), round(bottom) - 1)


def _write(picture: Image.Image, text: str, left: float, bottom: float, paper: str, ink: str) -> None:
    """A tag that stands on (left, bottom), moved as far as needed to stay in the picture."""
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(max(10, round(min(picture.size) / 26)))
    _, _, width, height = (size + 4 for size in pen.textbbox((0, 0), text, font))
    x, y = max(0, min(left, picture.width - width)), max(0, bottom - height)
    pen.rectangle((x, y, x + width - 1, y + height - 1), fill=paper)
    pen.text((x + 2, y + 1), text, fill=ink, font=font)
