"""effdet's network, with its outputs laid out by anchor, and one diagnosis drawn from them."""

import math
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from bcus_zoo.errors import InputError
from bcus_zoo.models.arguments import is_restoring
from bcus_zoo.models.efficientdet.fusion import fuse_directly
from bcus_zoo.models.layers import Normalise, Pretrained, check_backbone, existing_file, fetching_weights

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # it scripts a function as it is imported
    import effdet
    from effdet.anchors import Anchors, decode_box_outputs
    from effdet.config.model_config import efficientdet_model_param_dict as VARIANTS

CLASS_LAYER = "class_net.predict.conv_pw.bias"
NOTHING_FOUND = -1.0
"""The logit that "normal" starts from: a box scoring 0.27 is as likely a lesion as not."""
STRONGEST, CANDIDATES, MOST_BOXES, LOWEST_SCORE, OVERLAP = 8, 200, 20, 0.02, 0.4


class AnchorOutputs(NamedTuple):
    """B×anchors×classes logits, and B×anchors×4 box offsets (y, x, height, width)."""

    logits: Tensor
    offsets: Tensor


class DetectorNetwork(nn.Module):
    """EfficientDet, with a score for every class, normal tissue included, at every anchor."""

    anchors: Tensor

    def __init__(
        self,
        classes: tuple[str, ...],
        variant: str,
        backbone: str | None,
        pretrained: Pretrained,
        size: tuple[int, int],
    ) -> None:
        super().__init__()
        self.normal = classes.index("normal") if "normal" in classes else None
        config = _config(variant, backbone, size)
        self.detector = _started(config, len(classes), False if is_restoring() else pretrained)
        fuse_directly(self.detector.fpn)
        for layer in self.detector.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.1  # with effdet's 0.01, the statistics lag far behind in a short run
        statistics = timm.data.resolve_model_data_config(self.detector.backbone)
        self.normalise = Normalise(statistics["mean"], statistics["std"])
        # Out of the state dict, which would otherwise fit one image size only.
        self.register_buffer("anchors", Anchors.from_config(config).boxes, persistent=False)
        self.size = size
        self.backbone_learns = True

    def by_anchor(self, image: Tensor) -> AnchorOutputs:
        if tuple(image.shape[2:]) != self.size:
            raise InputError(
                f"The detector's anchors are laid out for {self.size[0]}×{self.size[1]} images, not "
                f"{image.shape[2]}×{image.shape[3]}. Resize them, or build it with that image_size."
            )
        with torch.set_grad_enabled(torch.is_grad_enabled() and (self.backbone_learns or not self.training)):
            features = self.detector.backbone(self.normalise(image))
        pyramid = self.detector.fpn(features)
        logits, offsets = (
            torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in head(pyramid)], dim=1)
            .unflatten(1, (len(self.anchors), -1))
            .float()
            for head in (self.detector.class_net, self.detector.box_net)
        )
        return AnchorOutputs(logits, offsets)

    def forward(self, image: Tensor) -> Tensor:
        return self.diagnosis(self.by_anchor(image).logits)

    def diagnosis(self, logits: Tensor) -> Tensor:
        """B×classes logits for the image: each class's strongest anchors against the others'.

        There is no score threshold, so the result is continuous. "Normal" wins when all anchors are weak.
        """
        # The mean of their odds, so that a small lesion, which few anchors match, still counts.
        evidence = logits.topk(STRONGEST, dim=1).values.logsumexp(1) - math.log(STRONGEST)
        if self.normal is None:
            return evidence
        is_normal = torch.arange(evidence.shape[1], device=evidence.device) == self.normal
        return torch.where(is_normal, NOTHING_FOUND + F.softplus(evidence - NOTHING_FOUND), evidence)

    def boxes(self, outputs: AnchorOutputs) -> list[Tensor]:
        """For each image K×6: xyxy, score and class, best first. A lesion gets one box, not one a class."""
        found = []
        for logits, offsets in zip(*outputs, strict=True):
            each_class = logits.sigmoid()
            # Doubt between benign and malignant is no doubt that a lesion is there.
            scores, kept = (1 - (1 - each_class).prod(1)).topk(min(CANDIDATES, len(logits)))
            corners = decode_box_outputs(offsets[kept], self.anchors[kept].float(), output_xyxy=True)
            labels = each_class[kept].argmax(1, keepdim=True).to(scores.dtype)
            best = nms(corners, scores, OVERLAP)[:MOST_BOXES]
            rows = torch.cat([corners, scores[:, None], labels], dim=1)[best]
            found.append(rows[rows[:, 4] >= LOWEST_SCORE])
        return found


def _config(variant: str, backbone: str | None, size: tuple[int, int]) -> Any:
    if variant not in VARIANTS:
        raise InputError(f'effdet has no variant "{variant}". Choose one of {", ".join(VARIANTS)}.')
    config = effdet.get_efficientdet_config(variant)
    if size[0] % 32 or size[1] % 32 or min(size) <= 2 ** (config.max_level - 1):
        raise InputError(
            f"The detector cannot take {size[0]}×{size[1]} images. Make each side a multiple of 32, "
            f"and over {2 ** (config.max_level - 1)}."
        )
    config.image_size = size
    if backbone is not None:
        check_backbone(backbone)
        config.backbone_name, config.backbone_args = backbone, {}
    return config


def _started(config: Any, classes: int, pretrained: Pretrained) -> Any:
    """The detector with its starting weights, and a class layer for our classes."""
    with fetching_weights(config.name, True if pretrained in ("coco", "imagenet") else pretrained):
        weights = {}
        if pretrained in (True, "coco"):
            weights = torch.hub.load_state_dict_from_url(config.url, map_location="cpu", weights_only=True)
        elif not isinstance(pretrained, bool) and pretrained != "imagenet":
            weights = _read_weights(existing_file(pretrained))
        is_detector = CLASS_LAYER in weights
        anchors_a_cell = config.num_scales * len(config.aspect_ratios)
        config.num_classes = len(weights[CLASS_LAYER]) // anchors_a_cell if is_detector else classes
        detector = effdet.EfficientDet(config, pretrained_backbone=pretrained == "imagenet")
        if is_detector:
            detector.load_state_dict(weights)
            detector.reset_head(num_classes=classes)
        elif pretrained not in (False, "imagenet"):
            # A file of the backbone alone also holds its classifier, which a detector has no use for.
            missing = detector.backbone.load_state_dict(weights, strict=False).missing_keys
            if missing:
                raise ValueError(
                    f"they are neither this detector's nor its backbone's, and lack {missing[0]}"
                )
    return detector


def _read_weights(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)
