import math

import pytest
import torch

from bcus_zoo.models.efficientdet.loss import anchor_targets, focal_loss, smooth_l1
from tests.networks import detector, own_batch


def test_focal_loss_is_the_papers_equation():
    logits = torch.tensor([math.log(4), math.log(1 / 3)])  # 0.8 for a lesion, 0.25 for background
    expected = -0.25 * 0.2**1.5 * math.log(0.8) - 0.75 * 0.25**1.5 * math.log(0.75)
    assert focal_loss(logits, torch.tensor([1.0, 0.0]), 0.25, 1.5).item() == pytest.approx(expected)


def test_a_small_gamma_has_a_finite_gradient():
    logits = torch.tensor([-200.0, 200.0], requires_grad=True)
    focal_loss(logits, torch.tensor([0.0, 1.0]), 0.25, 0.5).backward()
    assert logits.grad.isfinite().all()


def test_smooth_l1_is_the_papers_equation():
    errors = torch.tensor([[0.5, -3.0, 0.0, 1.0]])
    assert smooth_l1(errors, torch.zeros(1, 4)).item() == pytest.approx((0.125 + 2.5 + 0 + 0.5) / 4)


def test_the_whole_loss_equals_effdets_at_the_papers_settings():
    model = detector(image_size=128, box_weight=1.0, image_weight=0.0).eval()
    from effdet.anchors import AnchorLabeler, Anchors
    from effdet.loss import loss_fn

    batch = own_batch(model, rows=3)
    batch["boxes"] = [
        torch.tensor([[11.3, 20, 70, 61]]),
        torch.tensor([[80.0, 7, 91, 90]]),
        torch.zeros(0, 4),
    ]
    batch["box_labels"] = [torch.tensor([0]), torch.tensor([1]), torch.zeros(0).long()]
    theirs = model.network.detector
    targets = AnchorLabeler(Anchors.from_config(theirs.config), 2).batch_label_anchors(
        [boxes[:, [1, 0, 3, 2]] for boxes in batch["boxes"]], [labels + 1.0 for labels in batch["box_labels"]]
    )
    outputs = theirs(model.network.normalise(batch["image"]))
    _, focal, box = loss_fn(*outputs, *targets, 2, alpha=0.25, gamma=1.5, delta=1.0, box_loss_weight=1.0)
    assert model.loss(batch).item() == pytest.approx((focal + box).item(), rel=1e-4)
    assert model.last_terms["smooth_l1"].item() == pytest.approx(box.item(), rel=1e-4)


def test_a_tiny_lesion_gets_an_anchor_and_no_lesion_gets_none():
    anchors = detector().network.anchors
    boxes = [torch.tensor([[40.0, 40, 43, 42]]), torch.zeros(0, 4)]
    targets = anchor_targets(anchors, boxes, [torch.tensor([1]), torch.zeros(0).long()], 2)
    assert targets.classes.sum(1).tolist() == [[0, 1], [0, 0]]
