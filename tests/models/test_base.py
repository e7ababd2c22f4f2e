import numpy as np
import pytest
import torch
from torch import nn

import bcus_zoo as bz
from bcus_zoo.models.epoch_metrics import PresentClassAUC
from bcus_zoo.models.layers import Encoder
from tests.networks import backbone, own_batch, trainer


class Brightness(bz.UltrasoundModule):
    """A network whose evidence for malignancy is the bright pixels, so that its Grad-CAM is known."""

    def build_network(self):
        network = nn.Sequential(nn.Conv2d(3, 1, 1, bias=False), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        network.append(nn.Linear(1, 2, bias=False))
        nn.init.ones_(network[0].weight)
        network[-1].weight.data = torch.tensor([[-1.0], [1.0]])
        return network


def test_grad_cam_points_at_the_evidence_in_a_wide_picture():
    picture = np.zeros((90, 240), np.uint8)
    picture[50:70, 180:210] = 255
    case = bz.Case(picture, crop=(0, 0, 240, 90))
    heat = Brightness(image_size=120).grad_cam(case, target="malignant")
    rows, columns = np.nonzero(heat > 0.5)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (50, 69, 180, 209)


@pytest.mark.parametrize(("name", "size"), [("test_vit", (64, 96)), ("swin_tiny_patch4_window7_224", 64)])
def test_transformers_take_any_size_and_have_a_grad_cam(name, size, phantom):
    torch.manual_seed(0)
    model = backbone(backbone=name, image_size=size)
    maps = [model.grad_cam(phantom[0], target=target) for target in model.classes]
    assert maps[0].shape == phantom[0].image.shape
    assert max(heat.std() for heat in maps) > 0.01


@pytest.mark.parametrize(("name", "width"), [("vgg11", 512), ("mobilenetv3_small_050", 1024)])
def test_encoder_width_is_that_of_its_pooled_features(name, width):
    encoder = Encoder(name, False, (32, 32)).eval()
    assert encoder(torch.rand(1, 3, 32, 32)).shape == (1, width) == (1, encoder.width)
    assert sum(parameter.numel() for parameter in encoder.parameters()) < 10e6


def test_normalisation_is_the_backbones_own():
    assert Encoder("test_vit", False, (32, 32)).normalise.mean.flatten().tolist() == [0.5] * 3
    assert Encoder("resnet10t", False, (32, 32)).normalise.mean[0, 0] == pytest.approx(0.485)


def test_unknown_backbone_suggests_a_name():
    with pytest.raises(bz.InputError, match="Did you mean resnet18"):
        backbone(backbone="resnett18")


def test_starts_from_a_local_file_and_saves_no_path(tmp_path):
    import timm

    source = timm.create_model("test_resnet")
    torch.save(source.state_dict(), tmp_path / "private-name.pth")
    model = backbone(pretrained=tmp_path / "private-name.pth")
    assert torch.equal(model.network.encoder.backbone.conv1[0].weight, source.conv1[0].weight)
    model.save(tmp_path / "model")
    assert all(b"private-name" not in file.read_bytes() for file in (tmp_path / "model").iterdir())


def test_failed_download_is_an_error(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr("timm.models._builder.load_pretrained", offline)
    with pytest.raises(bz.InputError, match=r"could not be downloaded: no route"):
        backbone(pretrained=True)


def test_loading_downloads_nothing_though_the_model_started_pretrained(tmp_path, monkeypatch):
    downloads = []
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *args, **kwargs: downloads.append(1))

    class AlwaysPretrained(bz.BackboneClassifier):
        def __init__(self):
            super().__init__(backbone="test_resnet", pretrained=True)

    AlwaysPretrained().save(tmp_path)
    assert isinstance(bz.load(tmp_path), AlwaysPretrained)
    assert len(downloads) == 1


def test_a_loaded_model_trains_in_train_mode_and_loses_its_calibration(phantom_split, tmp_path):
    backbone().calibrate(phantom_split).save(tmp_path)
    model = bz.load(tmp_path)
    statistics = model.network.encoder.backbone.bn1.running_mean.clone()
    assert not model.training
    trainer(max_steps=1).fit(model, bz.UltrasoundDataModule(phantom_split))
    assert not torch.equal(statistics, model.network.encoder.backbone.bn1.running_mean)
    assert model.calibration is None


def test_calibration_reads_only_the_validation_part(phantom_split):
    model = backbone().calibrate(bz.UltrasoundDataModule(phantom_split))
    assert model.predict(phantom_split.cohort).seen.tolist() == [
        part == "val" for part in phantom_split.parts
    ]


def test_calibration_leaves_out_training_images(phantom_split):
    model = backbone()
    model.remember(phantom_split.train)
    with pytest.raises(bz.InputError, match="did not train on"):
        model.calibrate(phantom_split.train)
    with pytest.warns(UserWarning, match=f"leaves out {len(phantom_split.train)} images"):
        model.calibrate(phantom_split.cohort)


def test_the_test_loop_leaves_out_the_patients_of_seen_images(phantom_split):
    model, test = backbone(), phantom_split.test
    model.remember(test.select([0]))
    views = sum(case.patient == test[0].patient for case in test)
    tester = trainer()
    with pytest.warns(UserWarning, match=f"{views} test images are left out"):
        tester.test(model, bz.UltrasoundDataModule(phantom_split), verbose=False)
    assert len(tester.test_dataloaders.dataset) == len(test) - views


def test_own_loader_over_our_dataset_is_remembered(phantom):
    model = backbone()
    subset = torch.utils.data.Subset(bz.UltrasoundDataset(phantom, model.input_spec), [0, 5, 9])
    trainer(max_steps=1, limit_val_batches=0).fit(model, torch.utils.data.DataLoader(subset, 3))
    assert np.flatnonzero(model.predict(phantom).seen).tolist() == [0, 5, 9]


def test_other_classes_than_the_datas_stop_before_training(phantom_split):
    with pytest.raises(bz.InputError, match="benign, malignant, normal, but the data has benign, malignant"):
        trainer(max_steps=1).fit(
            backbone(("benign", "malignant", "normal")), bz.UltrasoundDataModule(phantom_split)
        )


def test_labels_follow_the_models_order_of_classes(phantom_split):
    fitter = trainer(max_steps=1)
    fitter.fit(backbone(("malignant", "benign")), bz.UltrasoundDataModule(phantom_split))
    assert fitter.train_dataloader.dataset.labels == [case.label == "benign" for case in phantom_split.train]


@pytest.mark.parametrize("classes", [2, "benign", ["benign"], ["benign", "benign"], ["cat", "dog"]])
def test_unusable_classes(classes):
    with pytest.raises(bz.InputError, match="classes="):
        backbone(classes)


def test_a_tuple_is_not_a_batch():
    model = backbone()
    batch = own_batch(model)
    with pytest.raises(bz.InputError, match="A batch is a dict"):
        model.loss((batch["image"], batch["label"]))


def test_preprocess_and_forward_give_what_predict_does(phantom):
    model, arrays = backbone().eval(), [case.image for case in phantom.select(range(3))]
    by_hand = model(model.preprocess(arrays)["image"]).softmax(1).detach()
    np.testing.assert_allclose(by_hand, model.predict(arrays).probabilities, atol=1e-6)


def test_one_array_is_one_image_and_counts_must_match(phantom):
    model, grey = backbone(), phantom[0].image
    rgb = np.dstack([grey] * 3)
    assert [len(model.predict(given)) for given in (grey, rgb, np.stack([rgb, rgb]))] == [1, 1, 2]
    with pytest.raises(bz.InputError, match="2 images but 1 masks"):
        model.predict([grey, grey], masks=[grey > 0])


def test_epoch_auc_ignores_an_absent_class_and_is_undefined_for_one():
    probabilities = torch.tensor([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1]])
    assert PresentClassAUC(3)(probabilities, torch.tensor([0, 1])) == 1
    assert PresentClassAUC(3)(probabilities, torch.tensor([0, 0])).isnan()
