"""The BiFPN's weighted sum of feature maps."""

from typing import Any

from torch import Tensor, nn

EPSILON = 1e-4


class WeightedSum(nn.Module):
    """Stands in for effdet's `FpnCombine`, with its weights under their names.

    effdet stacks the maps along a new last axis and sums over that, which is slower than the convolution
    that follows, in torch and in ONNX alike.
    """

    def __init__(self, combine: Any) -> None:
        super().__init__()
        self.sources, self.method = combine.inputs_offsets, combine.weight_method
        self.resample, self.edge_weights = combine.resample, combine.edge_weights

    def forward(self, maps: list[Tensor]) -> Tensor:
        first, *others = (self.resample[str(source)](maps[source]) for source in self.sources)
        if self.method == "sum":
            return sum(others, first)
        shares = self._shares().to(first.dtype).unbind()
        total = first * shares[0]
        for other, share in zip(others, shares[1:], strict=True):
            total = total + other * share
        return total

    def _shares(self) -> Tensor:
        if self.method == "attn":
            return self.edge_weights.softmax(0)
        weights = self.edge_weights.relu()
        return weights / (weights.sum() + EPSILON)


def fuse_directly(pyramid: nn.Module) -> None:
    for node in [layer for layer in pyramid.modules() if hasattr(layer, "combine")]:
        node.combine = WeightedSum(node.combine)
