"""Outlines for images that have none, while a trained network is fine-tuned.

Without them the backbone would move from under the decoder. They come from a copy of the starting network,
because a network that follows its own changing outlines soon finds nothing.
"""

import copy

import torch
from torch import Tensor

from bcus_zoo.models.lesion_zoom.loss import Truth
from bcus_zoo.models.lesion_zoom.network import ZoomNetwork, size_of

TRUSTED_AFTER = 3000
"""Masks seen, repeats included."""


class Guide:
    """The network as it is now, if it has seen enough masks. It is no submodule, and is never saved."""

    def __init__(self, network: ZoomNetwork) -> None:
        self.network = copy.deepcopy(network).eval() if network.outlines_seen >= TRUSTED_AFTER else None

    @torch.no_grad()
    def filled_in(self, truth: Truth, image: Tensor) -> Truth:
        if self.network is None or not len(
            rows := (~truth.has_mask & (truth.malignant >= 0)).nonzero()[:, 0]
        ):
            return truth
        self.network.to(image.device, image.dtype)
        found = self.network.mask(self.network.read(image[rows]), size_of(image)) > 0.5
        mask, has_mask = truth.mask.clone(), truth.has_mask.clone()
        mask[rows], has_mask[rows] = found.to(mask.dtype), found.flatten(1).any(1)
        return truth._replace(
            mask=mask, has_mask=has_mask, lesion=truth.lesion.masked_fill(has_mask & ~truth.has_mask, 1)
        )
