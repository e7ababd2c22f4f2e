import pytest
import torch

from bcus_zoo.models.efficientdet.fusion import WeightedSum
from bcus_zoo.models.efficientdet.network import effdet


@pytest.mark.parametrize("method", ["fastattn", "attn", "sum"])
def test_it_is_effdets_sum_with_effdets_weights(method):
    torch.manual_seed(0)
    levels = [{"num_chs": width, "size": (side, side)} for width, side in ((3, 8), (4, 4), (4, 2))]
    theirs = effdet.efficientdet.FpnCombine(levels, 4, (1, 0, 2), (4, 4), weight_method=method)
    if method != "sum":
        theirs.edge_weights.data = torch.tensor([0.7, 1.9, -0.4])
    ours = WeightedSum(theirs)
    maps = [torch.randn(2, level["num_chs"], *level["size"]) for level in levels]
    torch.testing.assert_close(ours(maps), theirs(maps))
    assert list(ours.state_dict()) == list(theirs.state_dict())
