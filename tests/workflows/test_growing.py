import pytest
from hypothesis import given
from hypothesis import strategies as st

import bcus_zoo as bz
from bcus_zoo.workflows.growing import GrowImages, can_grow, size_at
from tests.networks import backbone, student, trainer


@given(st.integers(1, 200), st.integers(16, 600), st.integers(16, 600))
def test_sizes_never_shrink_and_end_at_the_full_size(epochs, height, width):
    sizes = [size_at(epoch, epochs, (height, width)) for epoch in range(epochs)]
    assert sizes == sorted(sizes)
    assert sizes[-1] == (height, width)


def test_training_grows_and_validation_does_not(phantom_split):
    model, sides = student(), []
    model.image_size = (160, 160)
    model.network.prior.register_forward_hook(
        lambda layer, _, out: sides.append((layer.training, out.shape[2]))
    )
    fitter = trainer(
        max_epochs=3,
        limit_train_batches=1,
        limit_val_batches=1,
        num_sanity_val_steps=0,
        callbacks=[GrowImages()],
    )
    fitter.fit(model, bz.UltrasoundDataModule(phantom_split, batch_size=2))
    assert [side for training, side in sides if training] == [96, 128, 160]
    assert {side for training, side in sides if not training} == {160}


@pytest.mark.parametrize(("name", "grows"), [("test_resnet", True), ("test_vit", False)])
def test_only_backbones_that_take_any_size_grow(name, grows):
    assert can_grow(backbone(backbone=name)) is grows
