"""One view's network: a backbone that both outlines the lesion and judges it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.models.freezing import freeze_up_to
from bcus_zoo.models.inference import evaluating
from bcus_zoo.models.layers import Dense, Normalise, Pretrained, create_backbone

WIDTH = 48
SURE_CELLS = 4
OUTLINE_GAIN = 4.0
"""Without it, a thousand steps are too few for the outline to grow sharp."""


class Opinion(NamedTuple):
    """What a view says, all as logits.

    Attributes:
        mask: B×1×h×w, over the view.
        lesion: B, that there is a lesion at all.
        malignant: B, that a lesion, if there is one, is malignant.
        suspicion: B×3, that a radiologist would rate it above BI-RADS 2, 3 and 4.
    """

    mask: Tensor
    lesion: Tensor
    malignant: Tensor
    suspicion: Tensor


class View(nn.Module):
    """From B×1×H×W grey images to an `Opinion`.

    Args:
        backbone: A timm name.
        pretrained: Its starting weights.
        size: The size of its images, for backbones that take only one.
        stride: Of the mask.
        frozen_stride: The layers up to this stride do not learn. They are the slowest, and the most general.
    """

    def __init__(
        self, backbone: str, pretrained: Pretrained, size: tuple[int, int], stride: int, frozen_stride: int
    ) -> None:
        super().__init__()
        self.backbone: Any = create_backbone(backbone, pretrained, size, features_only=True)
        self.normalise = Normalise.of(self.backbone)
        levels = self.backbone.feature_info.get_dicts()
        self.levels = [index for index, level in enumerate(levels) if level["reduction"] >= stride]
        widths = [levels[index]["num_chs"] for index in self.levels]
        self.lateral = nn.ModuleList(_convolution(width, WIDTH, 1) for width in widths)
        self.merge = nn.ModuleList(_convolution(WIDTH, WIDTH, 3) for _ in widths[:-1])
        self.outline = nn.Conv2d(WIDTH, 1, 1)
        nn.init.zeros_(self.outline.weight)
        nn.init.constant_(self.outline.bias, -2 / OUTLINE_GAIN)  # type: ignore[arg-type]
        self.presence = Dense(1, 1)
        nn.init.constant_(self.presence.weight, 0.5)
        nn.init.zeros_(self.presence.bias)
        self.last_map = nn.Identity()
        verdict = Dense(2 * widths[-1], 4)
        nn.init.zeros_(verdict.weight)
        self.judge = nn.Sequential(nn.Dropout(0.2), verdict)
        self.frozen = freeze_up_to(self.backbone, frozen_stride)

    def forward(self, grey: Tensor) -> Opinion:
        with evaluating(*self.frozen):
            maps = self.backbone(self.normalise(grey))
        if getattr(self.backbone, "output_fmt", "") == "NHWC":
            maps = [values.permute(0, 3, 1, 2) for values in maps]
        mask, last = self._decoded([maps[index] for index in self.levels]), self.last_map(maps[-1])
        attention = F.interpolate(_blurred(mask.detach().sigmoid()), last.shape[2:], mode="bilinear") + 1e-3
        at_lesion = (last * attention).sum((2, 3)) / attention.sum((2, 3))
        verdict = self.judge(torch.cat([last.mean((2, 3)), at_lesion], 1))
        # From local evidence alone. Pooled features would tell scanners apart sooner than lesions.
        cells = mask.flatten(1)
        evidence = cells.topk(min(SURE_CELLS, cells.shape[1])).values.mean(1, keepdim=True)
        return Opinion(mask, self.presence(evidence)[:, 0], verdict[:, 0], verdict[:, 1:])

    def _decoded(self, maps: list[Tensor]) -> Tensor:
        merged = self.lateral[-1](maps[-1])
        for level in reversed(range(len(maps) - 1)):
            finer = self.lateral[level](maps[level])
            merged = self.merge[level](finer + F.interpolate(merged, finer.shape[2:], mode="bilinear"))
        return OUTLINE_GAIN * self.outline(merged).float()


def _blurred(mask: Tensor) -> Tensor:
    return F.avg_pool2d(mask, 5, 1, 2)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
