"""Two views of one scan: the whole of it, and a close one round the lesion that the first finds."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.models.layers import Pretrained
from bcus_zoo.models.lesion_zoom.view import Opinion, View
from bcus_zoo.models.lesion_zoom.window import cut_out, put_back, strongest_region, window_round

FEWEST_OUTLINES = 64
"""Masks seen, repeats included, before a prediction relies on the locator."""
CLOSE_SHARE = 2 / 7
LUMA = (0.299, 0.587, 0.114)


class Reading(NamedTuple):
    """Both views' opinions, and the B×3 windows that the close one looked through."""

    whole: Opinion
    close: Opinion
    windows: Tensor


class ZoomNetwork(nn.Module):
    """From B×3×H×W images to log-probabilities. No weight depends on the classes.

    The views' sizes are shares of the input's, so that smaller images train faster.
    """

    outlines_seen: Tensor

    def __init__(
        self,
        classes: tuple[str, ...],
        backbones: tuple[str, str],
        pretrained: Pretrained,
        size: tuple[int, int],
        frozen_stride: int,
    ) -> None:
        super().__init__()
        self.classes = classes
        self.whole = View(backbones[0], pretrained, _whole_size(size), 8, frozen_stride)
        self.close = View(backbones[1], pretrained, (_close_side(size),) * 2, 4, frozen_stride)
        self.register_buffer("outlines_seen", torch.zeros((), dtype=torch.long))

    def forward(self, image: Tensor) -> Tensor:
        return self.diagnosis(self.read(image, thorough=not self.training))

    def read(self, image: Tensor, thorough: bool = False) -> Reading:
        """Look at the whole, then closer.

        If `thorough`, a first close look corrects the window, and the views also see their mirror images.
        """
        grey = as_grey(image)
        whole = self.look_at_whole(grey, thorough)
        windows = self.windows(whole.mask.detach().sigmoid(), grey)
        if thorough:
            with torch.no_grad():
                glance = self.look_closer(grey, windows).mask.sigmoid()
                windows = self.windows(put_back(glance, windows / 2, _whole_size(size_of(grey))), grey)
        return Reading(whole, self.look_closer(grey, windows, thorough), windows)

    def look_at_whole(self, grey: Tensor, mirrored: bool = False) -> Opinion:
        return _opinion(self.whole, F.avg_pool2d(grey, 2), mirrored)

    def look_closer(self, grey: Tensor, windows: Tensor, mirrored: bool = False) -> Opinion:
        return _opinion(self.close, cut_out(grey, windows, _close_side(size_of(grey))), mirrored)

    def windows(self, probabilities: Tensor, grey: Tensor) -> Tensor:
        """Where to look closer. A network that cannot outline takes in the whole picture again."""
        height, width = size_of(grey)
        found = window_round(probabilities, (height, width))
        everything = found.new_tensor([width, height, max(height, width)]) / 2
        return torch.where(self.can_outline(), found, everything)

    def can_outline(self) -> Tensor:
        return self.outlines_seen >= (1 if self.training else FEWEST_OUTLINES)

    def diagnosis(self, reading: Reading) -> Tensor:
        lesion = (reading.whole.lesion + reading.close.lesion) / 2
        malignant = (reading.whole.malignant + reading.close.malignant) / 2
        by_class = {
            "benign": -F.softplus(-lesion) - F.softplus(malignant),
            "malignant": -F.softplus(-lesion) - F.softplus(-malignant),
            "normal": -F.softplus(lesion),
        }
        return torch.stack([by_class[name] for name in self.classes], 1)

    def mask(self, reading: Reading, size: tuple[int, int]) -> Tensor:
        """B×1×H×W probabilities of the one lesion that the close view looked at."""
        return put_back(strongest_region(reading.close.mask.sigmoid()), reading.windows, size)


def as_grey(image: Tensor) -> Tensor:
    """A tint is a scanner's setting, and says nothing of the lesion."""
    red, green, blue = image.split(1, dim=1)
    return (LUMA[0] * red).add(green, alpha=LUMA[1]).add(blue, alpha=LUMA[2])


def size_of(pictures: Tensor) -> tuple[int, int]:
    return int(pictures.shape[2]), int(pictures.shape[3])


def _whole_size(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] // 2, size[1] // 2


def _close_side(size: tuple[int, int]) -> int:
    return max(32, round(max(size) * CLOSE_SHARE / 16) * 16)


def _opinion(view: View, grey: Tensor, mirrored: bool) -> Opinion:
    if not mirrored:
        return view(grey)
    mask, *others = (values.unflatten(0, (2, -1)) for values in view(torch.cat([grey, grey.flip(3)])))
    return Opinion((mask[0] + mask[1].flip(3)) / 2, *(values.mean(0) for values in others))
