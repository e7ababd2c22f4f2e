"""LesionZoom: masks teach it where to look, and it needs none to predict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.datamodules.batch import Batch, check_pictures, present
from bcus_zoo.datamodules.spec import ImageSize, InputSpec
from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import is_restoring
from bcus_zoo.models.base import UltrasoundModule, check_targets
from bcus_zoo.models.gradcam import unchanged
from bcus_zoo.models.inference import Scores
from bcus_zoo.models.layers import Pretrained
from bcus_zoo.models.lesion_zoom.guide import Guide
from bcus_zoo.models.lesion_zoom.loss import UNKNOWN, Truth, view_terms
from bcus_zoo.models.lesion_zoom.network import Reading, ZoomNetwork, as_grey, size_of
from bcus_zoo.models.lesion_zoom.window import cut_out, jittered, window_round

NEW_LAYERS_LR = 2.0
BACKBONES = ("mobilenetv3_large_100.ra_in1k", "tf_efficientnet_b0.ns_jft_in1k")


class LesionZoom(UltrasoundModule):
    """LesionZoom finds and outlines the lesion, and judges it from the whole image and from a close view.

    Args:
        backbone: A timm name for both views. By default the whole image gets a MobileNetV3, and the close
            view an EfficientNet-B0: unlike networks make unlike mistakes.
        close_backbone: Another for the close view.
        pretrained: `True` downloads timm's weights, `False` starts from nothing, a path loads that file
            into both views, which then need one `backbone`.
        frozen_stride: Pretrained layers up to this stride do not learn. 0 trains them all.
        mask_weight: Of the loss on the outlines.
        birads_weight: Of the loss on BI-RADS categories, where the data has them. They are never an input.
        augmentation: The policy to train with.
        image_size: The whole view has half of it, and the close view is cut from all of it.

    The other arguments are `UltrasoundModule`'s.
    """

    name = "lesion-zoom"

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant", "normal"),
        backbone: str | None = None,
        *,
        close_backbone: str | None = None,
        pretrained: Pretrained = True,
        frozen_stride: int = 4,
        mask_weight: float = 2.0,
        birads_weight: float = 1.0,
        augmentation: str = "other-scanners",
        image_size: ImageSize = 448,
        keep_aspect: bool = True,
        optimizer: str = "adamw",
        lr: float = 2.5e-3,
        weight_decay: float = 0.05,
        schedule: str = "one-cycle",
    ) -> None:
        self.backbone, self.pretrained = backbone or BACKBONES[0], pretrained
        self.close_backbone = close_backbone or backbone or BACKBONES[1]
        self.frozen_stride = frozen_stride if pretrained or is_restoring() else 0  # random layers must learn
        self.augmentation = augmentation
        self._guide: Guide | None = None
        self.weight_of = {"mask": mask_weight, "lesion": 0.3, "birads": birads_weight}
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
        if not isinstance(self.pretrained, bool) and self.backbone != self.close_backbone:
            raise InputError(
                "One file of starting weights cannot fit LesionZoom's two backbones. Name its backbone with "
                "--backbone, or start from shipped weights with --init lesion-zoom, which works offline."
            )
        backbones = self.backbone, self.close_backbone
        return ZoomNetwork(self.classes, backbones, self.pretrained, self.image_size, self.frozen_stride)

    def arguments(self, strict: bool = True) -> dict[str, Any]:
        """With what the constructor chose, so that a loaded model is built and trains as this one does."""
        chosen = ("backbone", "close_backbone", "frozen_stride")
        return {
            name: getattr(self, name) if name in chosen else value
            for name, value in super().arguments(strict).items()
        }

    def build_optimizer(self) -> torch.optim.Optimizer:
        learning = {name: values for name, values in self.named_parameters() if values.requires_grad}
        new = [values for name, values in learning.items() if ".backbone." not in name]
        old = [values for name, values in learning.items() if ".backbone." in name]
        groups = [{"params": old}, {"params": new, "lr": NEW_LAYERS_LR * self.lr}]
        return replace(self.optimisation, lr=self.lr).build(groups, fused=self.may_fuse_optimizer)

    def cam_layers(self) -> list[tuple[nn.Module, Any]]:
        return [(self.network.whole.last_map, unchanged)]

    def class_layers(self) -> list[nn.Module]:
        return []

    @property
    def input_spec(self) -> InputSpec:
        return replace(super().input_spec, mask=True, birads=True, augmentation=self.augmentation)

    def lacks_for_training(self, case: Case) -> str | None:
        return "a mask" if case.masks is None and case.label != "normal" else None

    def check_training_data(self, cohort: Cohort) -> None:
        """It can do without masks, and without normal images: it makes its own from lesions' surroundings."""
        self.check_classes(cohort)
        if len(cohort.classes) < 2 or set(self.classes) - {"normal", *cohort.classes}:
            raise self._other_classes(cohort.classes)
        has_masks = any(case.masks for case in cohort) or self.network.can_outline()
        if set(self.classes) != set(cohort.classes) and not has_masks:
            raise self._other_classes(cohort.classes)

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        check_pictures(batch["image"])
        grey, truth = as_grey(batch["image"]), self._truth(batch)
        if self.training:
            self._guide = self._guide or Guide(self.network)
            self.network.outlines_seen += (truth.has_mask & (truth.lesion > 0)).sum()
            truth = self._guide.filled_in(truth, batch["image"])
        whole = self.network.look_at_whole(grey)
        # Without a lesion, the close view gets what fooled the first one most.
        windows = self.network.windows(whole.mask.detach().sigmoid(), grey)
        if self.training:
            round_drawn = jittered(window_round(F.avg_pool2d(truth.mask, 4), size_of(grey)))
            windows = round_drawn.where((truth.has_mask & (truth.lesion > 0))[:, None], windows)
        return self._terms(Reading(whole, self.network.look_closer(grey, windows), windows), truth)

    def loss_weights(self) -> Mapping[str, float]:
        return self.weight_of

    def score(self, batch: Batch) -> Scores:
        check_pictures(batch["image"])
        # Choosing an epoch does not need the further looks, which more than double the work.
        is_fitting = self._trainer is not None and self.trainer.state.fn == "fit" and self.trainer.validating
        reading = self.network.read(batch["image"], thorough=not is_fitting)
        loss = self.weighted(self._terms(reading, self._truth(batch))) if "label" in batch else None
        masks = self.network.mask(reading, size_of(batch["image"])) if self.network.can_outline() else None
        return Scores(self.network.diagnosis(reading), loss, masks=masks)

    def _terms(self, reading: Reading, truth: Truth) -> dict[str, Tensor]:
        close_up = truth._replace(mask=cut_out(truth.mask, reading.windows, 2 * reading.close.mask.shape[2]))
        whole, close = view_terms(reading.whole, truth), view_terms(reading.close, close_up)
        return {name: (whole[name] + close[name]) / 2 for name in whole}

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            self._guide = Guide(self.network)  # before a checkpoint's weights arrive, so a resumed run has it

    def teardown(self, stage: str) -> None:
        self._guide = None

    def _truth(self, batch: Batch) -> Truth:
        image, labels = batch["image"], self.targets(batch)
        check_targets(labels, len(self.classes))
        # Label −1 takes the last entry.
        meanings = {"benign": (1, 0), "malignant": (1, 1), "normal": (0, UNKNOWN)}
        table = [*(meanings[name] for name in self.classes), (UNKNOWN, UNKNOWN)]
        lesion, malignant = torch.tensor(table, device=image.device)[labels].unbind(1)
        mask = torch.zeros_like(image[:, :1]) if batch.get("mask") is None else batch["mask"]
        check_pictures(mask := mask.float(), "mask", channels=1)
        shows_one = mask.flatten(1).amax(1) > 0
        # An empty mask on an image labelled as a lesion is a mask that nobody drew.
        has_mask = present(batch, "mask") & (shows_one | (lesion <= 0))
        lesion = shows_one.float().where(has_mask & (lesion < 0), lesion)
        if "normal" not in self.classes:
            lesion = lesion.where(has_mask, UNKNOWN)
        birads = torch.as_tensor(batch.get("birads", torch.zeros_like(labels)), device=image.device)
        # A normal image may come with the outline of a finding that was judged to be no lesion.
        return Truth(mask * (lesion != 0)[:, None, None, None], has_mask, lesion, malignant, birads)
