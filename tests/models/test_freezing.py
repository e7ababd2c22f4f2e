import pytest
import timm
import torch

import bcus_zoo as bz
from bcus_zoo.models.arguments import restoring
from bcus_zoo.models.freezing import freeze_up_to
from tests.networks import backbone, trainer


@pytest.mark.parametrize(
    ("name", "stride", "parts"),
    [
        ("test_resnet", 2, {"conv1", "bn1"}),
        ("test_resnet", 4, {"conv1", "bn1", "layer1"}),
        ("test_resnet", 0, set()),
        ("test_vit", 4, set()),
    ],
)
def test_the_layers_up_to_the_stride_are_frozen(name, stride, parts):
    network = timm.create_model(name)
    freeze_up_to(network, stride)
    for name, values in network.named_parameters():
        assert values.requires_grad != (name.split(".")[0] in parts)


def test_frozen_layers_keep_their_weights_and_statistics(phantom_split):
    with restoring():  # as if it had starting weights
        model = backbone(frozen_stride=4)
    before = {name: values.clone() for name, values in model.state_dict().items()}
    trainer(max_steps=2, limit_val_batches=0).fit(model, bz.UltrasoundDataModule(phantom_split, 4))
    changed = {name for name, values in model.state_dict().items() if not torch.equal(values, before[name])}
    parts = {name.split(".")[3] for name in changed if ".backbone." in name}
    assert parts == {"layer2", "layer3", "layer4"}


def test_random_layers_are_not_frozen_even_in_a_copy():
    model = backbone(frozen_stride=4)
    assert all(values.requires_grad for each in (model, model.adapted()) for values in each.parameters())
