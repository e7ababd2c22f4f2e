"""What every network must do."""

import copy
import json
from dataclasses import replace

import lightning as L
import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score

import bcus_zoo as bz
from tests.networks import NETWORKS, own_batch, trainer

EPOCHS = {"efficientdet": 5}


@pytest.fixture(scope="module", params=NETWORKS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def lessons():
    return bz.split_cohort(bz.make_phantom(150, seed=1, views=2, size=96), validation=0.1, test=0.3)


@pytest.fixture(scope="module")
def fitted(kind, lessons, tmp_path_factory):
    """A trained, calibrated model and its checkpoint."""
    torch.manual_seed(0)
    model, data = NETWORKS[kind](), bz.UltrasoundDataModule(lessons, balance=True)
    if kind == "student":
        trainer(max_epochs=3, limit_val_batches=0).fit(model.teacher, data)
    epochs = EPOCHS.get(kind, 10)
    fitter = trainer(max_epochs=epochs, check_val_every_n_epoch=epochs)
    fitter.fit(model, data)
    model.calibrate(data)
    checkpoint = tmp_path_factory.mktemp("checkpoint") / "model.ckpt"
    fitter.save_checkpoint(checkpoint)
    model.trainer = None
    return model, checkpoint


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted[0])


@pytest.fixture
def few(lessons):
    return lessons.test.select(range(5))


def test_learns_the_phantom(model, lessons):
    found = model.predict(lessons.test)
    assert roc_auc_score(found.labels == "malignant", found.scores) > 0.7


def test_fits_under_a_bare_trainer(kind, phantom_split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = NETWORKS[kind]()
    before = copy.deepcopy(model.state_dict())
    bare = L.Trainer(max_steps=2)
    bare.fit(model, bz.UltrasoundDataModule(phantom_split, batch_size=4))
    assert bare.global_step == 2
    assert any(not torch.equal(before[name], value.cpu()) for name, value in model.named_parameters())


def test_fits_in_a_hand_written_loop(kind):
    torch.manual_seed(0)
    model = NETWORKS[kind]()
    optimizer, batch, losses = model.configure_optimizers(), own_batch(model), []
    for _ in range(8):
        optimizer.zero_grad()
        loss = model.loss(batch)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    assert all(parameter.grad is not None for parameter in model.parameters()), "DDP refuses unused ones"


def test_trains_in_bf16_with_clipped_gradients(kind):
    model = NETWORKS[kind]()
    loader = torch.utils.data.DataLoader([own_batch(model, rows=2)], batch_size=None)
    fitter = trainer(max_steps=1, precision="bf16-mixed", gradient_clip_val=1.0, limit_val_batches=0)
    fitter.fit(model, loader)
    assert all(parameter.isfinite().all() for parameter in model.parameters())
    assert fitter.callback_metrics["train_loss"] > 0


def test_save_and_load_keep_the_predictions(model, few, tmp_path, no_network):
    model.save(tmp_path / "model")
    assert {file.name for file in (tmp_path / "model").iterdir()} == {
        "config.json",
        "model.safetensors",
        "README.md",
    }
    loaded = bz.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert (loaded.threshold, loaded.seen) == (model.threshold, model.seen)
    np.testing.assert_allclose(loaded.predict(few).probabilities, model.predict(few).probabilities, atol=1e-6)


def test_checkpoint_loads_safely_with_the_same_predictions(fitted, few, no_network):
    model, checkpoint = fitted
    loaded = type(model).load_from_checkpoint(checkpoint, weights_only=True)
    assert loaded.seen == model.seen
    np.testing.assert_allclose(loaded.predict(few).probabilities, model.predict(few).probabilities, atol=1e-6)


def test_predict_on_files_equals_the_test_loop(model, few, tmp_path):
    files = {"image": [], "mask": [], "elastogram": []}
    for row, case in enumerate(few):
        for name, pixels in zip(files, (case.image, case.masks[0], case.elastogram), strict=True):
            files[name].append(tmp_path / f"{name}{row}.png")
            Image.fromarray(pixels).save(files[name][-1])
    found = model.predict(files["image"], masks=files["mask"], elastograms=files["elastogram"])

    class Collect(L.Callback):
        def on_test_batch_end(self, trainer, module, outputs, *rest):
            tested.append(outputs)

    tested = []
    dataset = bz.UltrasoundDataset(few, model.input_spec, model.classes)
    loader = torch.utils.data.DataLoader(dataset, 2, collate_fn=dataset.collate)
    trainer(callbacks=[Collect()]).test(model, loader, verbose=False)
    np.testing.assert_allclose(found.probabilities, torch.cat(tested), atol=1e-4)


def test_results_do_not_depend_on_batch_size(model, lessons):
    cases = lessons.test.select(range(0, len(lessons.test), 6))
    one, many = (model.predict(cases, batch_size=size).probabilities for size in (1, 32))
    np.testing.assert_allclose(one, many, atol=1e-4)
    dataset = bz.UltrasoundDataset(cases, model.input_spec, model.classes)
    loaders = (torch.utils.data.DataLoader(dataset, size, collate_fn=dataset.collate) for size in (3, 32))
    small, large = (trainer().test(model, loader, verbose=False)[0]["test_auc"] for loader in loaders)
    truth = [case.label == "malignant" for case in cases]
    assert small == pytest.approx(large) == pytest.approx(roc_auc_score(truth, many[:, 1]))


def test_one_seed_gives_one_result(kind, phantom_split):
    def weights(seed):
        torch.manual_seed(seed)
        model = NETWORKS[kind]()
        trainer(max_steps=2, limit_val_batches=0).fit(model, bz.UltrasoundDataModule(phantom_split, 4))
        return torch.cat([parameter.flatten() for parameter in model.parameters()])

    first = weights(3)
    assert torch.equal(first, weights(3))
    assert not torch.equal(first, weights(4))


def test_a_subclass_saves_and_loads(kind, model, few, tmp_path):
    class Scaled(type(model)):
        def __init__(self, *args, scale=1.0, **kwargs):
            super().__init__(*args, **kwargs)
            self.save_hyperparameters()
            self.scale = scale

        def loss(self, batch):
            return self.scale * super().loss(batch)

    mine = NETWORKS[kind](cls=lambda *args, **kwargs: Scaled(*args, scale=np.float32(2), **kwargs))
    json.dumps(dict(mine.hparams))  # nothing that `weights_only=True` would refuse
    mine.save(tmp_path)
    loaded = bz.load(tmp_path)
    assert (type(loaded), loaded.scale) == (Scaled, 2)
    np.testing.assert_allclose(loaded.predict(few).probabilities, mine.predict(few).probabilities, atol=1e-6)


@pytest.mark.parametrize("spoil", [lambda x: x * 255, lambda x: (x - 0.45) / 0.22, lambda x: x[:, :1]])
def test_refuses_images_that_are_not_0_to_1(model, spoil):
    batch = own_batch(model)
    with pytest.raises(bz.InputError, match='"image"'):
        model.loss(batch | {"image": spoil(batch["image"])})


def test_training_clears_the_calibration(model):
    loss = model.loss(own_batch(model))
    assert model.calibration is not None
    loss.backward()
    assert model.calibration is None


def test_knows_the_images_that_it_saw(model, lessons):
    assert model.predict(lessons.train.select(range(3))).seen.all()
    assert model.predict(lessons.val.select(range(3))).seen.all()
    assert not model.predict(lessons.test).seen.any()


def test_grad_cam_lies_on_the_scan_area_and_changes_nothing(model, few):
    case, before = few[0], model.predict(few).probabilities
    height, width = case.image.shape
    margins = ((30, 10), (50, 20))
    framed = replace(
        case,
        image=np.pad(case.image, margins),
        masks=tuple(np.pad(mask, margins) for mask in case.masks),
        crop=(50, 30, 50 + width, 30 + height),
    )
    model.requires_grad_(False)
    with torch.inference_mode():
        maps = [[model.grad_cam(each, target=name) for name in model.classes] for each in (case, framed)]
    assert max(heat.max() for heat in maps[0]) == 1
    for plain, moved in zip(*maps, strict=True):
        np.testing.assert_allclose(moved, np.pad(plain, margins), atol=1e-5)
    np.testing.assert_array_equal(model.predict(few).probabilities, before)
