"""A backbone's pooled features, then a dense layer."""

from torch import Tensor, nn

from bcus_zoo.models.layers import Dense, Encoder


class BackboneNetwork(nn.Module):
    def __init__(self, encoder: Encoder, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(nn.Dropout(dropout), Dense(encoder.width, classes))

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.encoder(image))
