"""What `make test-gpu` runs. BCUS_TEST_DEVICE=cpu runs the same tests without a GPU, to check the tests."""

import copy
import os

import numpy as np
import pytest
import torch

import bcus_zoo as bz
from bcus_zoo.workflows.scoring import running
from tests.networks import NETWORKS, SMALL, trainer

DEVICE = os.environ.get("BCUS_TEST_DEVICE", "cuda")
GPUS = torch.cuda.device_count()
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(DEVICE == "cuda" and not GPUS, reason="no CUDA GPU")]


@pytest.fixture(scope="module", params=NETWORKS)
def fitted(request, phantom_split):
    torch.manual_seed(0)
    model = NETWORKS[request.param]()
    before = copy.deepcopy(model.state_dict())
    options = {"max_steps": 2, "limit_val_batches": 1, "num_sanity_val_steps": 0}
    trainer(accelerator=DEVICE, devices=1, precision="bf16-mixed", **options).fit(
        model, bz.UltrasoundDataModule(phantom_split, 4)
    )
    model.trainer = None
    return model.eval(), before


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted[0]).cpu()


@pytest.fixture
def few(phantom_split):
    return phantom_split.test.select(range(3))


def test_fits_in_bf16(fitted):
    model, before = fitted
    assert all(values.isfinite().all() for values in model.parameters())
    assert any(not torch.equal(before[name], values.cpu()) for name, values in model.named_parameters())


# Convolutions on a recent GPU round to TF32 even in fp32.
@pytest.mark.parametrize(("precision", "tolerance"), [("32", 5e-3), ("bf16", 0.05)])
def test_predicts_as_the_cpu_does(precision, tolerance, model, few):
    expected = model.predict(few).probabilities
    with running(model, DEVICE, precision):
        assert model.device.type == DEVICE
        np.testing.assert_allclose(model.predict(few).probabilities, expected, atol=tolerance)


def test_grad_cam_is_the_cpus(model, few):
    expected = [model.grad_cam(few[0], target=name) for name in model.classes]
    model.to(DEVICE)
    found = [model.grad_cam(few[0], target=name) for name in model.classes]
    assert np.max(found) == 1
    assert np.abs(np.subtract(found, expected)).mean() < 0.02


def test_saves_from_the_device_and_loads_on_the_cpu(model, few, tmp_path):
    expected = model.predict(few).probabilities
    with running(model, DEVICE, "32"):
        model.save(tmp_path)
    loaded = bz.load(tmp_path)
    assert loaded.device.type == "cpu"
    np.testing.assert_allclose(loaded.predict(few).probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("devices", [1, 2])
def test_a_whole_run(devices, phantom, tmp_path):
    if DEVICE != "cpu" and devices > max(GPUS, 1):
        pytest.skip("only one GPU")
    options = {"device": DEVICE, "devices": devices, "workers": 1, "epochs": 2, "batch_size": 4, **SMALL}
    run = bz.train("rpf-eld", phantom, tmp_path, **options)
    tested = [case for case in phantom if case.name in set(run.predictions.images)]
    on_the_cpu = bz.load(tmp_path).predict(tested)
    np.testing.assert_allclose(on_the_cpu.probabilities, run.predictions.probabilities, atol=0.05)
    assert not on_the_cpu.seen.any()
