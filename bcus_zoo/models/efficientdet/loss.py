"""The paper's loss: smooth-L1 on the boxes (its equation 2) plus focal loss on the classes (equation 3)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert, box_iou

MATCHING_OVERLAP = 0.5


class AnchorTargets(NamedTuple):
    """B×anchors×classes of 0 and 1, and B×anchors×4 offsets, which count only where a class is 1."""

    classes: Tensor
    offsets: Tensor


def anchor_targets(
    anchors: Tensor, boxes: Sequence[Tensor], labels: Sequence[Tensor], classes: int
) -> AnchorTargets:
    """Give each anchor (yxyx) the box (xyxy) that it overlaps by half. The others are background."""
    anchors = anchors[:, [1, 0, 3, 2]].float()
    targets = AnchorTargets(
        anchors.new_zeros(len(boxes), len(anchors), classes), anchors.new_zeros(len(boxes), len(anchors), 4)
    )
    for row, (own_boxes, own_labels) in enumerate(zip(boxes, labels, strict=True)):
        if not len(own_boxes):
            continue
        overlaps = box_iou(own_boxes, anchors)
        best_overlap, best_box = overlaps.max(0)
        matched = best_overlap >= MATCHING_OVERLAP
        # A lesion too small or too thin for any anchor still gets the nearest.
        nearest = overlaps.argmax(1)
        matched[nearest], best_box[nearest] = True, torch.arange(len(own_boxes), device=anchors.device)
        targets.classes[row, matched, own_labels[best_box[matched]]] = 1
        targets.offsets[row, matched] = _offsets(own_boxes[best_box[matched]], anchors[matched])
    return targets


def _offsets(boxes: Tensor, anchors: Tensor) -> Tensor:
    """The inverse of effdet's `decode_box_outputs`."""
    boxes, anchors = box_convert(boxes, "xyxy", "cxcywh"), box_convert(anchors, "xyxy", "cxcywh")
    shift = (boxes[:, :2] - anchors[:, :2]) / anchors[:, 2:]
    return torch.cat([shift.flip(1), (boxes[:, 2:] / anchors[:, 2:]).log().flip(1)], dim=1)


def focal_loss(logits: Tensor, targets: Tensor, alpha: float, gamma: float) -> Tensor:
    """The sum of −α(1−p)^γ log p where y = 1, and of −(1−α) p^γ log(1−p) where y = 0."""
    margin = torch.where(targets > 0, logits, -logits)
    # Raised to γ in log space, where a γ under 1 has a finite gradient.
    doubt = torch.exp(gamma * F.logsigmoid(-margin))
    return -(torch.where(targets > 0, alpha, 1 - alpha) * doubt * F.logsigmoid(margin)).sum()


def smooth_l1(offsets: Tensor, targets: Tensor) -> Tensor:
    """0.5x² for |x| < 1 and |x| − 0.5 otherwise: the mean over a box's four offsets, summed over boxes."""
    return F.smooth_l1_loss(offsets, targets, beta=1.0, reduction="sum") / 4
