"""Where a scan lies in a model's input, and the way back to the original's pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.io.geometry import Pixels, Rect


@dataclass(frozen=True)
class Placement:
    """The scan `area` of a picture of `original_size` fills `target` in an input of `input_size`."""

    area: Rect
    original_size: tuple[int, int]
    target: Rect
    input_size: tuple[int, int]

    @classmethod
    def of(cls, area: Rect, original_size: tuple[int, int], spec: InputSpec) -> "Placement":
        height, width = spec.size
        if spec.keep_aspect:
            scale = min(height / area.height, width / area.width)
            height, width = max(1, round(area.height * scale)), max(1, round(area.width * scale))
        # The skin stays at the top edge; the sides are padded evenly, so that a mirror image looks alike.
        left = (spec.size[1] - width) // 2
        return cls(area, original_size, Rect(left, 0, left + width, height), spec.size)

    def picture_to_input(self, pixels: Pixels) -> Pixels:
        """The pixels of the scan area, resized with antialiasing and padded."""
        canvas = np.zeros(self.input_size + pixels.shape[2:], np.uint8)
        canvas[self.target.slices] = _resized(pixels, self.target)
        return canvas

    def map_to_original(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """A map over the input, such as a heat map, laid over the whole original picture."""
        canvas = np.zeros(self.original_size, np.float32)
        canvas[self.area.slices] = _resized(values[self.target.slices], self.area)
        return canvas

    def boxes_to_input(self, boxes: NDArray[Any]) -> NDArray[np.float32]:
        """K×4 xyxy boxes, from the scan area's pixels to the input's."""
        return _moved(boxes, Rect(0, 0, self.area.width, self.area.height), self.target)

    def boxes_to_original(self, boxes: NDArray[Any]) -> NDArray[np.float32]:
        """K×4 xyxy boxes, from the input's pixels to the whole original's, clipped to the scan area."""
        return _moved(boxes, self.target, self.area)


def _resized(values: NDArray[Any], to: Rect) -> NDArray[Any]:
    picture, bilinear = Image.fromarray(values), Image.Resampling.BILINEAR
    # Each pass rounds, so their order matters. This is Pillow 13's; earlier ones always go across first.
    if picture.height - to.height > 2 * max(picture.width - to.width, 0):
        picture = picture.resize((picture.width, to.height), bilinear)
    return np.asarray(picture.resize((to.width, to.height), bilinear))


def _moved(boxes: NDArray[Any], source: Rect, to: Rect) -> NDArray[np.float32]:
    corners = np.asarray(boxes, np.float64).reshape(-1, 2, 2)
    fractions = np.clip((corners - source[:2]) / (source.width, source.height), 0, 1)
    return (fractions * (to.width, to.height) + to[:2]).reshape(-1, 4).astype(np.float32)
