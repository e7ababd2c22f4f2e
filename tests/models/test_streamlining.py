import threading
import weakref

import numpy as np
import pytest
import timm
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

import bcus_zoo as bz
from bcus_zoo.models import inference
from bcus_zoo.models.streamlining import winograd
from bcus_zoo.models.streamlining.fusion import fused
from bcus_zoo.models.streamlining.lanes import in_lanes
from bcus_zoo.models.streamlining.tape import recorded
from bcus_zoo.models.streamlining.twin import kept_twin, new_twin
from tests.networks import NETWORKS, backbone, own_batch, trainer

needs_bf16 = pytest.mark.skipif(not inference.cpu_has_bf16(), reason="this CPU has no bf16 instructions")


def with_statistics(model):
    """Fresh batch norms do nothing, and fresh heads may be zero, so a wrong fold would pass."""
    torch.manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for values in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
                values += 0.2 * torch.rand_like(values)
        elif isinstance(layer, nn.Linear):
            layer.weight.data += 0.1 * torch.randn_like(layer.weight)
    return model.eval()


def eager(model, cohort):
    with torch.no_grad():
        return model.score(model.preprocess(cohort)).logits.softmax(1).numpy()


def tapes_of(twin):
    return [tape for layer in twin.modules() for tape in getattr(layer.forward, "tapes", {}).values()]


def pictures(rows=2, side=8):
    return torch.rand(rows, 3, side, side).contiguous(memory_format=torch.channels_last)


def first(model, kind):
    return next(layer for layer in model.modules() if isinstance(layer, kind))


@pytest.mark.parametrize("kind", ["lesion-zoom", "student", "efficientdet", "dual-parallel"])
def test_predict_replays_tapes_that_agree_and_leaves_the_model_untouched(kind, phantom):
    model, few = with_statistics(NETWORKS[kind]()), phantom.select(range(6))
    if kind == "dual-parallel":
        few = bz.Cohort(bz.Case(case.image, elastogram=case.image[::-1]) for case in few)
    wanted, before = eager(model, few), {name: values.clone() for name, values in model.state_dict().items()}
    model.train()
    np.testing.assert_allclose(model.predict(few, batch_size=2).probabilities, wanted, atol=1e-5)
    tapes = tapes_of(kept_twin(model.network, False))
    assert tapes
    assert all(tapes)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(layer.training for layer in model.network.modules())


@pytest.mark.parametrize(
    "name", ["test_efficientnet", "test_byobnet", "test_convnext", "test_nfnet", "test_vit"]
)
def test_other_families_agree_on_pictures_that_were_not_recorded(name):
    network = with_statistics(timm.create_model(name))
    twin, image = new_twin(network), pictures(1, 160)
    with torch.no_grad():
        twin(pictures(1, 160))
        torch.testing.assert_close(twin(image), network(image), rtol=0, atol=1e-4)
    (tape,) = tapes_of(twin)
    assert F.batch_norm not in [step.function for step in tape.steps] or name == "test_nfnet"


def shift_in_numpy(model):
    first(model, nn.BatchNorm2d).running_mean.numpy()[:] += 1


def swap_two_filters(model):
    weight = first(model, nn.Conv2d).weight.data
    weight[[0, 1]] = weight[[1, 0]]


@pytest.mark.parametrize(
    "change",
    [
        shift_in_numpy,
        swap_two_filters,
        lambda model: setattr(conv := first(model, nn.Conv2d).weight, "data", conv.data * 2),
        lambda model: setattr(conv := first(model, nn.Conv2d), "weight", nn.Parameter(conv.weight.data * 2)),
        lambda model: setattr(first(model, nn.BatchNorm2d), "eps", 3.0),
        lambda model: setattr(model.network.encoder.backbone, "act1", nn.Tanh()),
        lambda model: first(model, nn.Conv2d).register_forward_hook(lambda layer, _, out: out * 3),
        lambda model: setattr(model.network.encoder.backbone.act1, "forward", torch.tanh),
    ],
)
def test_any_change_to_the_network_shows_in_the_next_call(change, phantom):
    model, one = with_statistics(backbone()), phantom.select([0])
    before = model.predict(one).probabilities
    assert kept_twin(model.network, False) is kept_twin(model.network, False)
    change(model)
    assert np.abs(eager(model, one) - before).max() > 1e-4
    np.testing.assert_allclose(model.predict(one).probabilities, eager(model, one), atol=1e-5)


def test_a_model_that_a_trainer_has_fitted_is_replayed_with_its_new_weights(phantom):
    model, one = backbone(), phantom.select([0])
    model.predict(one)
    trainer(max_steps=2).fit(model, DataLoader([own_batch(model)], batch_size=None))
    found = model.predict(one).probabilities
    assert tapes_of(model.streamlined("32", many=False))
    np.testing.assert_allclose(found, eager(model.eval(), one), atol=1e-5)


def test_the_twin_does_not_keep_its_network_alive():
    network = nn.Sequential(nn.Conv2d(3, 3, 1))
    with torch.no_grad():
        kept_twin(network, False)(pictures())
    alive = weakref.ref(network)
    del network
    assert alive() is None


def test_a_users_layer_runs_for_every_batch_and_the_backbone_inside_is_replayed(phantom):
    rows = []

    class Counting(nn.Sequential):
        def forward(self, image):
            rows.append(len(image))
            return super().forward(image)

    model = with_statistics(backbone())
    wanted, model.network = eager(model, phantom), Counting(model.network)
    twin = model.streamlined("32", many=True)
    np.testing.assert_allclose(twin.raw_output(phantom, 8).probabilities, wanted, atol=1e-5)
    assert sum(rows) == len(phantom)
    assert any(tapes_of(twin.network))


class Written(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.convolution, self.norm, self.written = nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), forward

    def forward(self, image):
        return self.written(self, image)


def fills_zeros(layer, image):
    total = torch.zeros(image.shape)
    total += image
    return total


@pytest.mark.parametrize(
    "forward",
    [
        lambda layer, image: image if image.mean() > 0.5 else -image,
        lambda layer, image: image * image.max().item(),
        lambda layer, image: torch.from_numpy(image.numpy() + 1),
        fills_zeros,
    ],
)
def test_a_pass_that_a_tape_would_not_repeat_gets_none(forward):
    with torch.no_grad():
        assert recorded(Written(forward), (pictures(),), {})[0] is None


@pytest.mark.parametrize(
    "forward",
    [
        lambda layer, image: (layer.norm(raw := layer.convolution(image)), raw + 1),
        lambda layer, image: (F.relu(normed := layer.norm(layer.convolution(image))), normed),
    ],
)
def test_a_value_that_is_used_twice_is_not_fused_away(forward):
    layer, image = with_statistics(Written(forward)), pictures()
    with torch.no_grad():
        tape = fused(recorded(layer, (pictures(),), {})[0], False)
        torch.testing.assert_close(tape(image), layer(image))


@pytest.mark.parametrize("size", [(7, 7), (8, 13)])
def test_winograd_is_a_convolution(size):
    torch.manual_seed(0)
    layer, values = nn.Conv2d(5, 3, 3, padding=1), torch.rand(2, 5, *size)
    found = winograd.convolve(values, winograd.transformed(layer.weight), layer.bias)
    torch.testing.assert_close(found, layer(values), rtol=0, atol=1e-5)


@pytest.mark.parametrize("has_onednn", [True, False])
def test_the_kernels_of_other_processors_agree(has_onednn, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    if not has_onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    layers = nn.Conv2d(3, 128, 3), nn.Conv2d(128, 4, 3, padding=1, bias=False), nn.ReLU()
    network, image = nn.Sequential(*layers), pictures(2, 12)
    twin = new_twin(network)
    with torch.no_grad():
        torch.testing.assert_close(twin(image), network(image), rtol=0, atol=1e-4)
    assert len(tapes_of(twin)[0].steps) == 2


@needs_bf16
def test_auto_is_close_to_fp32_and_the_same_alone_as_among_others(phantom):
    model, few = with_statistics(backbone()), phantom.select(range(9))
    exact, found = model.predict(few).scores, model.predict(few, precision="auto").scores
    assert 1e-6 < np.abs(exact - found).max() < 0.01
    assert model.predict(few[0], precision="auto").scores[0] == pytest.approx(found[0], abs=1e-3)


def test_auto_keeps_depthwise_networks_in_fp32_and_bf16_does_not(phantom):
    model, few = with_statistics(backbone(backbone="test_efficientnet")), phantom.select([0, 1])
    exact = model.predict(few, precision=32).scores
    np.testing.assert_array_equal(model.predict(few, precision="auto").scores, exact)
    assert 1e-7 < np.abs(model.predict(few, precision="bf16").scores - exact).max() < 0.02
    with pytest.raises(bz.InputError, match='no precision "16"'):
        model.predict(few, precision=16)


@pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="lanes need OpenMP")
def test_lanes_keep_the_order_and_leave_the_number_of_threads_to_others():
    usual, found = torch.get_num_threads(), []
    torch.set_num_threads(2)
    try:
        rows = list(in_lanes(lambda row: (row, torch.get_num_threads()), range(5)))
        other = threading.Thread(target=lambda: found.append(torch.get_num_threads()))
        other.start(), other.join()
        assert rows == [(row, 1) for row in range(5)]
        assert found == [torch.get_num_threads()] == [2]
    finally:
        torch.set_num_threads(usual)
