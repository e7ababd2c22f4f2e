import numpy as np
import pytest
import torch
from torch import nn

from bcus_zoo.models import winograd
from bcus_zoo.models.folding import folded
from tests.networks import NETWORKS, backbone


def with_statistics(model):
    """Fresh batch norms do nothing, so a wrong fold would pass."""
    torch.manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
                values += 0.2 * torch.rand_like(values)
    return model.eval()


def norms(model):
    return sum(isinstance(layer, nn.BatchNorm2d) for layer in model.modules())


@pytest.mark.parametrize("kind", ["lesion-zoom", "student", "efficientdet"])
def test_a_folded_copy_agrees_and_the_model_is_untouched(kind, phantom):
    model, few = with_statistics(NETWORKS[kind]()), phantom.select(range(5))
    before = {name: values.clone() for name, values in model.state_dict().items()}
    twin = model.streamlined(phantom.select([9]))
    assert norms(twin) < norms(model) / 2
    np.testing.assert_allclose(
        twin.raw_output(few, 8).probabilities, model.predict(few).probabilities, atol=1e-5
    )
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_many_images_follow_changed_weights_and_a_users_hooks(phantom):
    model, calls = with_statistics(backbone()), []
    first = model.predict(phantom).scores
    next(layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)).running_mean.data += 1
    second = model.predict(phantom).scores
    model.network.encoder.backbone.bn1.register_forward_hook(lambda layer, _, out: calls.append(len(out)))
    np.testing.assert_allclose(second, model.predict(phantom).scores, atol=1e-5)
    assert sum(calls) == len(phantom)
    assert np.abs(first - second).max() > 1e-4


def test_a_convolution_whose_output_is_used_twice_stays():
    class Skip(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution, self.norm = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2)

        def forward(self, image):
            raw = self.convolution(image)
            return self.norm(raw), raw + 1

    model, image = with_statistics(Skip()), torch.rand(1, 1, 8, 8)
    twin = folded(model, lambda network: network(image)[0])
    torch.testing.assert_close(twin(image), model(image))


@pytest.mark.parametrize("size", [(7, 7), (8, 13)])
def test_winograd_is_a_convolution(size):
    torch.manual_seed(0)
    layer, values = nn.Conv2d(5, 3, 3, padding=1), torch.rand(2, 5, *size)
    found = winograd.convolve(values, winograd.transformed(layer.weight), layer.bias)
    torch.testing.assert_close(found, layer(values), rtol=0, atol=1e-5)


def test_folding_under_bf16_stays_close(phantom):
    model = with_statistics(backbone(backbone="test_efficientnet"))
    few = phantom.select([0, 1])
    with torch.autocast("cpu", torch.bfloat16):
        twin = model.streamlined(few)
        found = twin.raw_output(few, 8).probabilities
    assert norms(twin) == 0
    np.testing.assert_allclose(found, model.predict(few).probabilities, atol=0.02)
