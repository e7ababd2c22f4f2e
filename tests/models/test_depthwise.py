import pytest
import torch
from torch import nn

from bcus_zoo.models.depthwise import fast_depthwise


@pytest.mark.parametrize(
    ("size", "stride", "groups", "in_fp32"),
    [(5, 1, 8, True), (3, 2, 8, True), (3, 1, 8, False), (5, 1, 1, False)],
)
def test_only_the_slow_convolutions_leave_bf16(size, stride, groups, in_fp32):
    torch.manual_seed(0)
    layer, values = nn.Conv2d(8, 8, size, stride, groups=groups), torch.randn(2, 8, 12, 12).bfloat16()
    (wanted,) = torch.autograd.grad(layer(values.float()).sum(), layer.weight)
    with torch.autocast("cpu", torch.bfloat16), fast_depthwise():
        output = layer(values)
    (found,) = torch.autograd.grad(output.sum(), layer.weight)
    assert output.dtype == torch.bfloat16
    assert torch.allclose(found, wanted, atol=1e-4) == in_fp32
