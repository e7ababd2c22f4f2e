"""What each view is asked to get right. Whatever an image lacks is left out of the mean."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from bcus_zoo.models.lesion_zoom.view import Opinion

UNKNOWN = -1.0


class Truth(NamedTuple):
    """For a batch; `UNKNOWN` where nobody said.

    Attributes:
        mask: B×1×H×W, over the view.
        has_mask: B.
        lesion: B, 1 or 0.
        malignant: B, 1 or 0.
        birads: B, from 1 to 5.
    """

    mask: Tensor
    has_mask: Tensor
    lesion: Tensor
    malignant: Tensor
    birads: Tensor


def view_terms(opinion: Opinion, truth: Truth) -> dict[str, Tensor]:
    birads = truth.birads[:, None]
    above = (birads > birads.new_tensor([2, 3, 4])).float().where(birads > 0, UNKNOWN)
    return {
        "mask": mask_loss(opinion.mask, truth.mask, truth.has_mask),
        "lesion": binary_loss(opinion.lesion, truth.lesion),
        "malignant": binary_loss(opinion.malignant, truth.malignant),
        "birads": binary_loss(opinion.suspicion, above.where(truth.malignant[:, None] >= 0, UNKNOWN)),
    }


def binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    each = F.binary_cross_entropy_with_logits(logits.float(), targets.clamp(min=0), reduction="none")
    return _mean(each, targets >= 0)


def mask_loss(logits: Tensor, mask: Tensor, has_mask: Tensor) -> Tensor:
    """Cross-entropy over the pixels, and soft Dice over the images that show a lesion."""
    wanted = F.adaptive_avg_pool2d(mask.float(), (logits.shape[2], logits.shape[3])).flatten(1)
    logits = logits.flatten(1)
    pixels, found = F.binary_cross_entropy_with_logits(logits, wanted, reduction="none"), logits.sigmoid()
    dice = (2 * (found * wanted).sum(1) + 1) / ((found**2 + wanted**2).sum(1) + 1)
    return _mean(pixels.mean(1), has_mask) + _mean(1 - dice, has_mask & (wanted.amax(1) > 0))


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    """Zero, with a gradient, where nothing counts."""
    return torch.where(counted, values, 0).sum() / counted.sum().clamp(min=1)
