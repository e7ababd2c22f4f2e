"""The baseline classifier."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from bcus_zoo.datamodules.spec import ImageSize
from bcus_zoo.models.arguments import is_restoring
from bcus_zoo.models.backbone.network import BackboneNetwork
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.models.layers import Encoder, Pretrained


class BackboneClassifier(UltrasoundModule):
    """Any timm backbone with a dense layer, on the whole image.

    Args:
        backbone: A timm name.
        pretrained: `True` downloads timm's weights, `False` starts from nothing, a path loads that file.
        dropout: Before the dense layer.
        frozen_stride: Pretrained layers up to this stride do not learn. 0 trains them all.

    The other arguments are `UltrasoundModule`'s.
    """

    name = "backbone"

    def __init__(
        self,
        classes: Sequence[str] = ("benign", "malignant"),
        backbone: str = "resnet18",
        *,
        pretrained: Pretrained = True,
        dropout: float = 0.0,
        frozen_stride: int = 0,
        image_size: ImageSize = 224,
        keep_aspect: bool = True,
        optimizer: str = "adamw",
        lr: float = 1e-3,
        weight_decay: float = 0.05,
        schedule: str = "one-cycle",
    ) -> None:
        self.backbone, self.pretrained, self.dropout = backbone, pretrained, dropout
        self.frozen_stride = frozen_stride if pretrained or is_restoring() else 0  # random layers must learn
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
        encoder = Encoder(self.backbone, self.pretrained, self.image_size)
        return BackboneNetwork(encoder, len(self.classes), self.dropout, self.frozen_stride)

    def arguments(self, strict: bool = True) -> dict[str, Any]:
        """With the stride that the constructor chose, so that a loaded model trains as this one does."""
        given = super().arguments(strict)
        return given | ({"frozen_stride": self.frozen_stride} if "frozen_stride" in given else {})
