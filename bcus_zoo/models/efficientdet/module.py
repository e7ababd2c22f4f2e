"""EfficientDet trained on boxes round lesions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from bcus_zoo.cohorts.case import Case
from bcus_zoo.datamodules.batch import Batch, check_pictures, present
from bcus_zoo.datamodules.spec import ImageSize, InputSpec
from bcus_zoo.errors import InputError
from bcus_zoo.models.base import UltrasoundModule, cross_entropy
from bcus_zoo.models.efficientdet.loss import anchor_targets, focal_loss, smooth_l1
from bcus_zoo.models.efficientdet.network import AnchorOutputs, DetectorNetwork
from bcus_zoo.models.gradcam import unchanged
from bcus_zoo.models.inference import Scores
from bcus_zoo.models.layers import Pretrained


class EfficientDetClassifier(UltrasoundModule):
    """EfficientDet: it boxes each lesion as benign or malignant, and draws one diagnosis from the boxes.

    Args:
        variant: An effdet name.
        backbone: A timm name, in place of the variant's own. COCO weights then do not fit.
        pretrained: `"coco"`, `"imagenet"` (the backbone alone), a file of either kind, or `False`.
        alpha: The focal loss's weight for positives.
        gamma: Its focusing exponent.
        box_weight: Of the smooth-L1 loss.
        image_weight: Of a cross-entropy on the image's diagnosis, which the paper does not have.
        frozen_epochs: Under a `Trainer`, the backbone stays as it is for this many epochs.
        augmentation: The policy to train with.

    The other arguments are `UltrasoundModule`'s.
    """

    name = "efficientdet"

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant", "normal"),
        variant: str = "tf_efficientdet_d0",
        *,
        backbone: str | None = None,
        pretrained: Pretrained = "coco",
        alpha: float = 0.25,
        gamma: float = 1.5,
        box_weight: float = 1.0,
        image_weight: float = 0.0,
        frozen_epochs: int = 10,
        augmentation: str = "shear-scale-flip",
        image_size: ImageSize = 512,
        keep_aspect: bool = True,
        optimizer: str = "adam",
        lr: float = 1e-3,
        weight_decay: float = 0.0,
        schedule: str = "decay",
    ) -> None:
        self.variant, self.backbone, self.pretrained = variant, backbone, pretrained
        self.alpha, self.gamma, self.box_weight, self.image_weight = alpha, gamma, box_weight, image_weight
        self.frozen_epochs, self.augmentation = frozen_epochs, augmentation
        super().__init__(
            classes,
            image_size=image_size,
            keep_aspect=keep_aspect,
            optimizer=optimizer,
            lr=lr,
            weight_decay=weight_decay,
            schedule=schedule,
        )

    def build_network(self) -> nn.Module:
        return DetectorNetwork(self.classes, self.variant, self.backbone, self.pretrained, self.image_size)

    @property
    def input_spec(self) -> InputSpec:
        return replace(super().input_spec, boxes=True, augmentation=self.augmentation)

    def lacks_for_training(self, case: Case) -> str | None:
        unmarked = case.masks is None and case.boxes is None and case.label != "normal"
        return "a mask or a box" if unmarked else None

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        if batch.get("boxes") is None:
            raise InputError(
                'The detector learns from boxes. Put "boxes" in the batch: for each image, a K×4 tensor of '
                "xyxy pixels, empty where there is no lesion."
            )
        return self._terms(self._by_anchor(batch), batch)

    def loss_weights(self) -> Mapping[str, float]:
        return {"smooth_l1": self.box_weight, "diagnosis": self.image_weight}

    def score(self, batch: Batch) -> Scores:
        outputs = self._by_anchor(batch)
        loss = self.weighted(self._terms(outputs, batch)) if {"boxes", "label"} <= batch.keys() else None
        return Scores(self.network.diagnosis(outputs.logits), loss, self.network.boxes(outputs))

    def cam_layers(self) -> list[tuple[nn.Module, Any]]:
        return [(self.network.detector.fpn, unchanged)]

    def class_layers(self) -> list[nn.Module]:
        head = self.network.detector.class_net.predict
        return [getattr(head, "conv_pw", head)]

    def _by_anchor(self, batch: Batch) -> AnchorOutputs:
        check_pictures(batch["image"])
        return self.network.by_anchor(batch["image"])

    def _terms(self, outputs: AnchorOutputs, batch: Batch) -> dict[str, Tensor]:
        wanted = anchor_targets(self.network.anchors, *self._true_boxes(batch), len(self.classes))
        # An image that nobody marked is not background: it says nothing about any anchor.
        marked, matched = present(batch, "boxes"), wanted.classes.any(2)
        positives = matched.sum() + 1
        terms = {
            "focal": focal_loss(outputs.logits[marked], wanted.classes[marked], self.alpha, self.gamma)
            / positives,
            "smooth_l1": smooth_l1(outputs.offsets[matched], wanted.offsets[matched]) / positives,
        }
        if self.image_weight:
            terms["diagnosis"] = cross_entropy(self.network.diagnosis(outputs.logits), self.targets(batch))
        return terms

    def _true_boxes(self, batch: Batch) -> tuple[list[Tensor], list[Tensor]]:
        """Each image's boxes and their classes. Without `box_labels`, a box takes its image's label."""
        device = batch["image"].device
        boxes = [torch.as_tensor(own, device=device).float().reshape(-1, 4) for own in batch["boxes"]]
        given = batch.get("box_labels")
        if given is None:
            given = [label.expand(len(own)) for label, own in zip(self.targets(batch), boxes, strict=True)]
        labels = [torch.as_tensor(own, device=device).long().reshape(-1) for own in given]
        corners, every_label = torch.cat(boxes), torch.cat(labels)
        if not (corners[:, 2:] > corners[:, :2]).all():
            raise InputError("A box is empty or inverted. Give each as left, top, right, bottom, in pixels.")
        if len(corners) != len(every_label) or ((every_label < 0) | (every_label >= len(self.classes))).any():
            raise InputError('"box_labels" must give each box a position in `model.classes`, from 0.')
        return boxes, labels

    # Frozen, then unfrozen. The backbone keeps `requires_grad`, because under DDP parameters that start
    # without it never synchronise; the optimiser passes over those whose gradient has been dropped.

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self._freeze(self.current_epoch < self.frozen_epochs)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.current_epoch < self.frozen_epochs:
            self.network.detector.backbone.zero_grad(set_to_none=True)

    def on_train_epoch_end(self) -> None:
        self._freeze(False)

    def _freeze(self, frozen: bool) -> None:
        self.network.detector.backbone.train(not frozen)
        # One process can also skip the backbone's backward pass.
        self.network.backbone_learns = not frozen or self.trainer.world_size > 1
