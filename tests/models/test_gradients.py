import pytest
import torch
from torch import nn

from bcus_zoo.models.gradients import fast_gradients

# Channels in and out, kernel, stride, padding and groups, and whether a faster way is taken.
CONVOLUTIONS = [
    ((8, 8, 5, 1, 2, 8), True),
    ((8, 8, 5, 2, 0, 8), True),
    ((8, 8, 7, 2, 3, 8), True),
    ((8, 8, 3, 2, 1, 8), True),
    ((3, 8, 7, 2, 3, 1), True),
    ((3, 8, 3, 2, 0, 1), True),
    ((3, 8, 2, 2, 0, 1), True),
    ((1, 8, 4, 4, 0, 1), True),
    ((256, 8, 3, 1, 1, 1), True),
    ((256, 8, 3, 2, 1, 1), True),
    ((8, 8, 3, 1, 1, 8), False),
    ((8, 16, 5, 2, 2, 8), False),
    ((8, 8, (5, 3), 2, 1, 8), False),
    ((8, 8, 5, (2, 1), 2, 8), False),
    ((8, 8, 5, 1, "same", 8), False),
]


@pytest.mark.parametrize("size", [(8, 8), (7, 9)])
@pytest.mark.parametrize(("shape", "is_rerouted"), CONVOLUTIONS)
def test_gradients_are_those_of_fp32(shape, is_rerouted, size):
    torch.manual_seed(0)
    layer = nn.Conv2d(*shape[:5], groups=shape[5])
    values = torch.randn(2, shape[0], *size, requires_grad=True)
    wanted = layer(values)
    with torch.autocast("cpu", torch.bfloat16), fast_gradients():
        found = layer(values)
    assert found.dtype == torch.bfloat16
    assert (found.grad_fn.name() != "ConvolutionBackward0") == is_rerouted

    sources, weights = [values, layer.weight, layer.bias], torch.randn_like(wanted)
    results = [[each, *torch.autograd.grad((each * weights).sum(), sources)] for each in (found, wanted)]
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).abs().max() < 0.02 * theirs.abs().max()


def test_a_part_kept_out_of_autocast_stays_in_fp32():
    layer = nn.Conv2d(8, 8, 5, groups=8)
    with torch.autocast("cpu", torch.bfloat16), fast_gradients(), torch.autocast("cpu", enabled=False):
        assert layer(torch.rand(1, 8, 8, 8)).dtype == torch.float32
