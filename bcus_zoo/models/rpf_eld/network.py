"""The network that teacher and student share: a 1×1 convolution, a feature extractor and a dense layer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bcus_zoo.models.layers import Dense, Encoder

# How far the mask starts to shift the red and blue channels. A tint leaves the grey levels, and so the
# pretrained features, nearly as they were, and the teacher still sees the lesion from its first step.
MASK_TINT = (0.2, 0.0, -0.2)


class Stages(NamedTuple):
    """The paper's M (fused or fitted map), F (features) and o (logits)."""

    map: Tensor
    features: Tensor
    logits: Tensor


class PriorNetwork(nn.Module):
    """With `takes_mask` the convolution is the teacher's prior fusion, else the student's prior fitting."""

    def __init__(self, encoder: Encoder, classes: int, takes_mask: bool) -> None:
        super().__init__()
        self.prior = nn.Conv2d(4 if takes_mask else 3, 3, kernel_size=1)
        start = torch.cat([torch.eye(3), torch.tensor(MASK_TINT)[:, None]], dim=1)
        self.prior.load_state_dict(
            {"weight": start[:, : self.prior.in_channels, None, None], "bias": torch.zeros(3)}
        )
        self.encoder = encoder
        self.diagnosis = Dense(encoder.width, classes)

    def stages(self, image: Tensor, mask: Tensor | None = None) -> Stages:
        prior_map = self.prior(image if mask is None else torch.cat([image, mask.to(image.dtype)], dim=1))
        features = self.encoder(prior_map)
        return Stages(prior_map, features, self.diagnosis(features))

    def forward(self, image: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.stages(image, mask).logits
