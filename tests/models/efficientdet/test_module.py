import copy
from dataclasses import replace

import lightning as L
import numpy as np
import pytest
import torch

import bcus_zoo as bz
from bcus_zoo.models.efficientdet.loss import anchor_targets
from bcus_zoo.models.efficientdet.network import AnchorOutputs
from tests.networks import detector, own_batch, trainer

THREE = ("benign", "malignant", "normal")


def test_boxes_come_back_in_the_originals_pixels(monkeypatch):
    """A network that answers with its own training targets must give back the drawn boxes."""
    model, picture = detector(THREE), np.full((300, 500), 90, np.uint8)
    mask = np.zeros((300, 500), bool)
    mask[60:140, 120:230] = mask[170:260, 300:420] = True
    case = bz.Case(picture, "malignant", masks=(mask,), crop=(100, 40, 460, 280))
    item = bz.UltrasoundDataset(bz.Cohort([case]), model.input_spec, THREE)[0]
    wanted = anchor_targets(model.network.anchors, [item["boxes"]], [item["box_labels"]], 3)
    perfect = AnchorOutputs(wanted.classes * 20 - 10, wanted.offsets)
    monkeypatch.setattr(model.network, "by_anchor", lambda image: perfect)
    found = model.predict(case, guard=False)  # the picture is blank
    expected = [[120, 60, 230, 140, 1, 1], [300, 170, 420, 260, 1, 1]]
    np.testing.assert_allclose(sorted(found.boxes[0].tolist()), expected, atol=0.01)
    assert sorted(list(box[:4]) for box in found.true_boxes[0]) == [row[:4] for row in expected]
    assert found.predicted.tolist() == ["malignant"]


def test_normal_is_likely_when_nothing_is_found_and_there_is_no_cliff():
    network = detector(THREE).network
    logits = torch.full((200, 50, 3), -8.0)
    logits[:, :10, 1] = torch.linspace(-8, 4, 200)[:, None]
    malignant, normal = network.diagnosis(logits).softmax(1).T[1:]
    assert normal[0] > 0.99
    assert malignant[-1] > 0.99
    assert 0 < malignant.diff().min() <= malignant.diff().max() < 0.02


def test_unmarked_images_are_not_background():
    model = detector(image_weight=0.0).eval()
    batch = own_batch(model, rows=2)
    alone = model.loss({key: value[:1] for key, value in batch.items()}).item()
    batch["boxes"][1], batch["box_labels"][1] = torch.zeros(0, 4), torch.zeros(0)
    assert model.loss(batch | {"has_boxes": torch.tensor([True, False])}).item() == pytest.approx(alone)
    assert model.loss(batch).item() > alone


def test_trains_with_normal_images_and_a_lone_last_batch():
    split = bz.split_cohort(bz.make_phantom(20, normal=True, views=1, size=96))
    fitter = trainer(max_epochs=1)
    fitter.fit(detector(THREE), bz.UltrasoundDataModule(split, batch_size=len(split.train) - 1))
    assert fitter.global_step == 1
    assert fitter.callback_metrics["train_loss"].isfinite()


def test_an_inverted_box_is_refused():
    model = detector()
    with pytest.raises(bz.InputError, match="inverted"):
        model.loss(own_batch(model, rows=2) | {"boxes": [torch.tensor([[40.0, 10, 12, 40]])] * 2})


def test_without_boxes_or_masks_it_stops_before_training(phantom):
    cohort = bz.Cohort(replace(case, masks=None) for case in phantom)
    with pytest.raises(bz.InputError, match="lacks a mask or a box"):
        trainer(max_steps=1).fit(detector(), bz.UltrasoundDataModule(cohort))


def test_the_backbone_is_frozen_and_then_not(phantom_split):
    model = detector(frozen_epochs=1, optimizer="adam", schedule="decay")
    parts = {"backbone": model.network.detector.backbone, "fpn": model.network.detector.fpn}
    start = {name: copy.deepcopy(part.state_dict()) for name, part in parts.items()}
    moved = []

    class Watch(L.Callback):
        def on_train_epoch_end(self, trainer, module):
            for name, part in parts.items():
                moved.append(any(not torch.equal(v, start[name][k]) for k, v in part.state_dict().items()))

    fitter = trainer(max_epochs=2, limit_train_batches=2, limit_val_batches=1, callbacks=[Watch()])
    fitter.fit(model, bz.UltrasoundDataModule(phantom_split, batch_size=2))
    assert moved == [False, True, True, True]
    assert not torch.equal(parts["backbone"].conv1[0].weight, start["backbone"]["conv1.0.weight"])


def test_starts_from_coco_shaped_weights(tmp_path, monkeypatch):
    detector()  # imports effdet, without its warning
    import effdet

    coco = effdet.EfficientDet(
        effdet.get_efficientdet_config("tf_efficientdet_d0"), pretrained_backbone=False
    )
    torch.save(coco.state_dict(), tmp_path / "d0.pth")
    asked = []
    monkeypatch.setattr(
        "torch.hub.load_state_dict_from_url", lambda url, **_: asked.append(url) or coco.state_dict()
    )
    for start in ({}, {"pretrained": tmp_path / "d0.pth"}):
        model = bz.EfficientDetClassifier(image_size=128, **start).eval()
        for part in ("backbone", "fpn", "box_net"):
            ours, theirs = (getattr(each, part).state_dict() for each in (model.network.detector, coco))
            torch.testing.assert_close(ours, theirs)
        assert model(torch.rand(1, 3, 128, 128)).shape == (1, 3)
    assert asked == [coco.config.url]


def test_starts_from_a_backbones_file_but_not_from_any_file(tmp_path):
    import timm

    source = timm.create_model("test_resnet")
    torch.save(source.state_dict(), tmp_path / "backbone.pth")
    started = detector(pretrained=tmp_path / "backbone.pth").network.detector.backbone
    assert torch.equal(started.conv1[0].weight, source.conv1[0].weight)
    torch.save({"state_dict": source.state_dict()}, tmp_path / "other.pth")
    with pytest.raises(bz.InputError, match="neither this detector's nor its backbone's"):
        detector(pretrained=tmp_path / "other.pth")


def test_a_failed_download_is_not_replaced_by_other_weights(monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("no route")

    monkeypatch.setattr("torch.hub.load_state_dict_from_url", offline)
    with pytest.raises(bz.InputError, match="could not be downloaded: no route"):
        bz.EfficientDetClassifier()


def test_weights_fit_any_image_size():
    large = detector(image_size=(128, 160))
    large.load_state_dict(detector(image_size=96).state_dict())
    assert large.eval()(torch.rand(1, 3, 128, 160)).shape == (1, 2)
