"""What users' own Trainers, loaders and arguments must not get silently wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from sklearn.metrics import log_loss
from torch.utils.data import DataLoader

import bcus_zoo as bz
from bcus_zoo.models.epoch_metrics import PresentClassAUC
from tests.networks import backbone, own_batch, trainer


@pytest.fixture
def data(phantom_split):
    return bz.UltrasoundDataModule(phantom_split, np.int64(8))


def test_two_processes_count_each_case_once_and_hand_back_what_they_saw(phantom_split, tmp_path):
    odd = phantom_split.val.select(range((len(phantom_split.val) - 1) | 1))
    model = backbone(image_size=32).calibrate(phantom_split.test)
    loaders = [
        DataLoader(bz.UltrasoundDataset(part, model.input_spec), 4) for part in (phantom_split.train, odd)
    ]
    fitter = trainer(max_epochs=1, devices=2, strategy="ddp_spawn", default_root_dir=tmp_path)
    fitter.fit(model, *loaders)
    assert model.calibration is None
    assert len(model.trained_on) == len(phantom_split.train)
    found = model.predict(odd)
    assert found.seen.all()
    loss = log_loss([case.label for case in odd], found.probabilities, labels=model.classes)
    assert float(fitter.callback_metrics["val_loss"]) == pytest.approx(loss, abs=1e-5)


def test_validation_images_count_as_seen_though_validation_starts_late(data):
    model = backbone(image_size=32)
    trainer(max_epochs=2, check_val_every_n_epoch=2, num_sanity_val_steps=0).fit(model, data)
    assert model.predict(data.split.val).seen.all()
    assert not model.predict(data.split.test).seen.any()


def test_the_learning_rate_that_lightning_finds_is_used(data, tmp_path):
    model = backbone(image_size=32, schedule="constant")
    fitter = trainer(max_epochs=3, default_root_dir=tmp_path)
    found = Tuner(fitter).lr_find(model, data, max_lr=1e-3, num_training=16, early_stop_threshold=None)
    fitter.fit(model, data)
    assert fitter.optimizers[0].param_groups[0]["lr"] == found.suggestion()


def test_a_test_loader_with_classes_in_another_order_is_refused(phantom_split):
    model = backbone(("malignant", "benign"))
    with pytest.raises(bz.InputError, match=r"classes=model\.classes"):
        trainer().test(model, DataLoader(bz.UltrasoundDataset(phantom_split.test, model.input_spec)))


@pytest.mark.parametrize("change", [{"size": 48}, {"keep_aspect": False}])
def test_training_cannot_resize_otherwise_than_predict(phantom_split, change):
    model = backbone()
    data = bz.UltrasoundDataModule(phantom_split, spec=replace(model.input_spec, **change))
    with pytest.raises(bz.InputError, match=r"model\.input_spec"):
        trainer(max_epochs=1).fit(model, data)


def test_own_batches_of_another_size_are_pointed_out():
    with pytest.warns(UserWarning, match=r"image_size=\(64, 64\)"):
        backbone(image_size=96).loss(own_batch(backbone()))


@pytest.mark.parametrize("labels", [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]])
def test_a_diverged_epoch_has_no_auc(labels):
    assert PresentClassAUC(2)(torch.full((6, 2), torch.nan), torch.tensor(labels)).isnan()


@pytest.mark.parametrize("kind", [pd.Index, lambda names: pd.Series(names).unique(), dict.fromkeys])
def test_pandas_and_numpy_arguments_are_saved(kind, tmp_path):
    backbone(kind(["malignant", "benign"]), image_size=np.array([32, 48])).save(tmp_path)
    loaded = bz.load(tmp_path)
    assert (loaded.classes, loaded.image_size) == (("malignant", "benign"), (32, 48))


def test_arguments_reach_the_logger(data, tmp_path):
    trainer(max_steps=1, logger=CSVLogger(tmp_path)).fit(backbone(), data)
    assert "backbone: test_resnet" in next(tmp_path.rglob("hparams.yaml")).read_text()


def test_containers_that_hold_no_paths_are_named(data):
    with pytest.raises(bz.InputError, match="from a DataFrame"):
        backbone().predict(pd.DataFrame({"image": ["a.png"]}))
    with pytest.raises(bz.InputError, match="from a DataLoader"):
        backbone().calibrate(data.val_dataloader())
