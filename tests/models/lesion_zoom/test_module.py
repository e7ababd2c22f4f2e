import math
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import bcus_zoo as bz
from bcus_zoo.models.lesion_zoom.guide import TRUSTED_AFTER
from bcus_zoo.models.lesion_zoom.loss import binary_loss, mask_loss
from bcus_zoo.models.lesion_zoom.view import View
from tests.networks import own_batch, trainer, zoom

THREE = ("benign", "malignant", "normal")


def terms(model, batch):
    torch.manual_seed(0)
    return {name: value.item() for name, value in model.loss_terms(batch).items()}


def test_losses_by_hand():
    assert binary_loss(torch.tensor([0.0, 9.0]), torch.tensor([1.0, -1.0])) == pytest.approx(math.log(2))
    mask = torch.tensor([[1.0, 1], [0, 0]]).expand(2, 1, 2, 2)
    logits = torch.stack([torch.zeros(1, 2, 2), torch.full((1, 2, 2), 9.0)])
    # Every probability is a half: Dice is (2 × 1 + 1) / (1 + 2 + 1). The second image has no mask.
    assert mask_loss(logits, mask, torch.tensor([True, False])) == pytest.approx(math.log(2) + 0.25)


def test_a_mask_that_nobody_drew_teaches_nothing():
    model = zoom()
    batch = own_batch(model)
    assert terms(model, {"image": batch["image"], "label": batch["label"]})["mask"] == 0
    assert terms(model, batch | {"has_mask": torch.zeros(4, dtype=bool)})["mask"] == 0
    assert terms(model, batch | {"mask": torch.zeros_like(batch["mask"])})["mask"] == 0
    assert terms(model, batch | {"has_mask": torch.tensor([True, False, False, False])})["mask"] > 0


def test_birads_is_a_target_where_given_and_never_an_input():
    model = zoom().eval()
    batch = own_batch(model)
    rated = batch | {"birads": torch.tensor([2, 5, 0, 4])}
    assert terms(model, batch)["birads"] == 0 < terms(model, rated)["birads"]
    assert torch.equal(model.score(batch).logits, model.score(rated).logits)


def test_the_dataset_reads_birads_as_hospitals_write_it(phantom):
    written = ["4a", "BI-RADS 3", "0", "6", "", "5.0"]
    cases = bz.Cohort(
        replace(case, columns={"Bi-Rads": text}) for case, text in zip(phantom, written, strict=False)
    )
    assert [item["birads"] for item in bz.UltrasoundDataset(cases, zoom().input_spec)] == [4, 3, 0, 0, 0, 5]


def test_without_any_mask_it_trains_and_claims_no_outline(phantom, tmp_path):
    unmarked = bz.Cohort(replace(case, masks=None) for case in phantom)
    tiny = {"backbone": "test_resnet", "pretrained": False, "image_size": 64, "epochs": 1}
    run = bz.train("lesion-zoom", unmarked, tmp_path, **tiny)
    assert run.predictions.outlines is None
    assert np.ptp(run.predictions.scores) > 0


def test_it_cannot_learn_normal_from_neither_normal_images_nor_masks(phantom):
    zoom(THREE).check_training_data(phantom)
    with pytest.raises(bz.InputError, match="classes"):
        zoom(THREE).check_training_data(bz.Cohort(replace(case, masks=None) for case in phantom))


def test_with_half_the_masks_it_outlines_lesions_and_tells_normal():
    torch.manual_seed(0)
    split = bz.split_cohort(bz.make_phantom(130, seed=2, views=2, size=96, normal=True), validation=0.1)
    some = bz.Cohort(
        replace(case, masks=None) if row % 2 and case.label != "normal" else case
        for row, case in enumerate(split.train)
    )
    model = zoom(THREE)
    dataset = bz.UltrasoundDataset(some, model.input_spec, THREE, augment="ultrasound")
    trainer(max_epochs=8, limit_val_batches=0).fit(
        model, torch.utils.data.DataLoader(dataset, 8, shuffle=True)
    )
    found = model.predict(split.test)
    normal = found.labels == "normal"
    assert np.isnan(found.dice[normal]).all()
    assert found.dice[~normal].mean() > 0.6
    assert bz.evaluate(found)["image"]["auc_normal"]["value"] > 0.9
    unmarked = model.predict(bz.Cohort(replace(case, masks=None) for case in split.test))
    np.testing.assert_array_equal(unmarked.probabilities, found.probabilities)


@pytest.mark.parametrize("seen", [100, TRUSTED_AFTER])
def test_a_network_that_outlined_well_at_the_start_fills_in_missing_masks(seen):
    model = zoom()
    model.network.outlines_seen += seen
    batch = {name: own_batch(model)[name] for name in ("image", "label")}
    losses = []
    for bias in (1, -1):  # it outlines everything at first, and then loses the lesion
        with torch.no_grad():
            model.network.close.outline.bias.fill_(bias)
        losses.append(terms(model, batch)["mask"])
    assert losses == [0, 0] if seen < TRUSTED_AFTER else 0 < losses[0] < losses[1]


def test_a_file_of_starting_weights_must_fit(tmp_path):
    zoom().save(tmp_path)
    with pytest.raises(bz.InputError, match="could not be taken"):
        zoom(pretrained=tmp_path / "model.safetensors")
    with pytest.raises(bz.InputError, match="two backbones"):
        bz.LesionZoom(pretrained=tmp_path / "model.safetensors")
    weights = timm.create_model("test_resnet").state_dict()
    save_file(weights, tmp_path / "backbone.safetensors")
    model = zoom(pretrained=tmp_path / "backbone.safetensors")
    assert torch.equal(next(model.network.close.parameters()), next(iter(weights.values())))


@pytest.mark.parametrize("backbone", ["test_resnet", "test_efficientnet", "test_convnext"])
def test_frozen_layers_keep_their_weights_and_statistics(backbone):
    view = View(backbone, False, (64, 64), 8, frozen_stride=4)
    before = [[values.clone() for values in layer.state_dict().values()] for layer in view.frozen]
    view(torch.rand(2, 1, 64, 64)).mask.sum().backward()
    learning = [values.grad is not None for values in view.backbone.parameters()]
    assert not learning[0]
    assert any(learning)
    for layer, saved in zip(view.frozen, before, strict=True):
        assert all(map(torch.equal, layer.state_dict().values(), saved))


def test_a_network_from_nothing_freezes_nothing_even_after_loading(tmp_path):
    zoom().save(tmp_path)
    assert all(values.requires_grad for values in bz.load(tmp_path).parameters())


def test_a_transformer_can_be_the_backbone():
    model = zoom(backbone="test_vit", image_size=128)
    assert model.loss(own_batch(model)).isfinite()
