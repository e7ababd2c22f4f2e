import numpy as np
import pytest
import torch

from bcus_zoo.models.layers import Encoder
from tests.networks import backbone


@pytest.mark.parametrize(
    ("name", "size", "grid"),
    [
        ("levit_128s", 128, (2, 2)),
        ("mixer_s32_224", (64, 96), (2, 3)),
        ("pit_ti_224", 96, (3, 3)),
        ("xcit_nano_12_p16_224", (64, 96), (4, 6)),
        ("cait_xxs24_224", 64, (4, 4)),
    ],
)
def test_tokens_are_laid_on_their_grid(name, size, grid, phantom):
    torch.manual_seed(0)
    model = backbone(backbone=name, image_size=size)
    ((layer, as_map),) = model.cam_layers()
    grids = []
    layer.register_forward_hook(lambda layer, inputs, output: grids.append(as_map(output).shape[2:]))
    maps = [model.grad_cam(phantom[0], target=target) for target in model.classes]
    assert grids[0] == grid
    assert np.max(maps) == 1


def test_a_map_is_not_stretched_over_pixels_past_the_last_patch():
    tokens = torch.zeros(1, 1 + 3 * 3, 1)
    tokens[0, 1 + 4] = 1  # the middle patch, pixels 16 to 31
    heat = Encoder("test_vit", False, (60, 60)).as_map(tokens)[0, 0]
    assert heat.shape == (60, 60)
    assert (heat.sum(0) * torch.arange(60)).sum() / heat.sum() == pytest.approx(23.5)
