"""A backbone's pooled features, then a dense layer."""

from torch import Tensor, nn

from bcus_zoo.models.freezing import freeze_up_to
from bcus_zoo.models.inference import evaluating
from bcus_zoo.models.layers import Dense, Encoder


class BackboneNetwork(nn.Module):
    def __init__(self, encoder: Encoder, classes: int, dropout: float = 0.0, frozen_stride: int = 0) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(nn.Dropout(dropout), Dense(encoder.width, classes))
        self.frozen = freeze_up_to(encoder.backbone, frozen_stride)

    def forward(self, image: Tensor) -> Tensor:
        with evaluating(*self.frozen):
            return self.head(self.encoder(image))
