from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.phantom import make_phantom
from bcus_zoo.errors import InputError
from bcus_zoo.models.dual_modal.module import FUSIONS, DualModalDCNN
from bcus_zoo.models.zoo_model import load
from benchmarks.screens import draw_screen

SMALL = {"image_size": (32, 48), "widths": (4, 8), "dense": 16, "dropout": 0.0}
AVERAGED = ("generalized", "ensembled")
LABELS = torch.tensor([0, 1, 1, 0])


def small(**options):
    torch.manual_seed(0)
    return DualModalDCNN(**{**SMALL, **options})


@pytest.fixture
def batch():
    image, elastogram = torch.rand(2, 4, 3, 32, 48, generator=torch.Generator().manual_seed(1))
    return {"image": image, "elastogram": elastogram, "label": LABELS}


@pytest.fixture(scope="module")
def phantom():
    return make_phantom(6, views=1, size=64)


def without_elastogram(case):
    return replace(case, elastogram=None)


def without_image(case):
    return replace(case, image=case.elastogram, has_image=False)


def sigmoid_of(model, name, pictures):
    """What the one sigmoid unit of that modality's network says."""
    dcnn = model.network.shared if model.fusion == "generalized" else model.network.branches[name]
    return dcnn.classifier.dense(dcnn.encoder(pictures))[:, 0].sigmoid()


def test_the_defaults_are_the_papers():
    with torch.device("meta"):
        model = DualModalDCNN()
    layers = list(model.network.branches["image"].modules())
    for kind in (nn.Conv2d, nn.MaxPool2d, nn.BatchNorm2d):
        assert sum(isinstance(layer, kind) for layer in layers) == 4
    assert [layer.out_features for layer in layers if isinstance(layer, nn.Linear)] == [1024, 1]
    spec, optimizer = model.input_spec, model.configure_optimizers()
    assert (spec.size, spec.keep_aspect, spec.augmentation) == ((224, 224), False, "none")
    assert (type(optimizer), optimizer.defaults["lr"]) == (torch.optim.Adam, 1e-4)


@pytest.mark.parametrize("fusion", AVERAGED)
def test_probabilities_are_averaged_over_what_is_present(fusion, batch):
    model = small(fusion=fusion).eval()
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.data *= 8  # far from even odds, where a mean of logits would differ
    us, swe = (sigmoid_of(model, name, batch[name]) for name in ("image", "elastogram"))
    flags = torch.tensor([1, 1, 0, 0]).bool(), torch.tensor([1, 0, 1, 0]).bool()
    found = model(batch["image"], batch["elastogram"], *flags).softmax(1)[:, 1]
    expected = torch.stack([(us[0] + swe[0]) / 2, us[1], swe[2], torch.tensor(0.5)])
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(model(batch["image"]).softmax(1)[:, 1], us)


@pytest.mark.parametrize("fusion", AVERAGED)
def test_each_picture_has_its_own_binary_cross_entropy(fusion, batch):
    model = small(fusion=fusion).eval()
    us, swe = (
        F.binary_cross_entropy(sigmoid_of(model, name, batch[name]), LABELS.float(), reduction="none")
        for name in ("image", "elastogram")
    )
    expected = us.mean() + swe[:3].mean() if fusion == "ensembled" else (us.sum() + swe[:3].sum()) / 7
    torch.testing.assert_close(model.loss({**batch, "has_elastogram": torch.arange(4) < 3}), expected)


def test_parallel_joins_features_under_one_unit(batch):
    model = small(fusion="parallel").eval()
    features = torch.cat([model.network.encoders[name](batch[name]) for name in ("image", "elastogram")], 1)
    expected = F.binary_cross_entropy_with_logits(
        model.network.classifier.dense(features)[:, 0], LABELS.float()
    )
    torch.testing.assert_close(model.loss(batch), expected)


@pytest.mark.parametrize("fusion", AVERAGED)
@pytest.mark.parametrize("has", [[1, 0, 0, 1], [0, 0, 0, 0]])
def test_absent_pictures_touch_neither_gradients_nor_batch_norm(fusion, has, batch):
    has = torch.tensor(has).bool()
    first = small(fusion=fusion)
    second = deepcopy(first)
    first.loss({**batch, "has_elastogram": has}).backward()
    blanked = batch["elastogram"] * has[:, None, None, None]
    second.loss({**batch, "elastogram": blanked, "has_elastogram": has}).backward()
    torch.testing.assert_close(first.state_dict(), second.state_dict())
    for one, other in zip(first.parameters(), second.parameters(), strict=True):
        assert one.grad is not None  # DDP would wait for it
        torch.testing.assert_close(one.grad, other.grad)


def test_generalized_trains_batch_norm_on_both_modalities_at_once(batch):
    model = small(fusion="generalized")
    model.loss(batch)
    assert {
        int(layer.num_batches_tracked) for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)
    } == {1}


@pytest.mark.parametrize(("modality", "other"), [("image", "elastogram"), ("elastogram", "image")])
def test_a_baseline_sees_one_modality(modality, other, batch):
    model = small(modality=modality).eval()
    assert torch.equal(model.logits(batch), model.logits({**batch, other: 1 - batch[other]}))
    assert not torch.equal(model.logits(batch), model.logits({**batch, modality: 1 - batch[modality]}))


@pytest.mark.parametrize("fusion", AVERAGED)
def test_predict_does_without_either_modality(fusion, phantom):
    model, case = small(fusion=fusion), phantom[0]
    both = model.predict(case.image, elastograms=case.elastogram).probabilities
    us, swe = (
        model.predict(case.image).probabilities,
        model.predict(elastograms=case.elastogram).probabilities,
    )
    assert np.abs(us - swe).max() > 1e-3
    np.testing.assert_allclose(both, (us + swe) / 2, atol=1e-6)
    mixed = model.predict(Cohort([case, without_elastogram(case), without_image(case)]))
    np.testing.assert_allclose(mixed.probabilities, np.vstack([both, us, swe]), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "strip", "why"),
    [
        ({"fusion": "parallel"}, without_elastogram, "joins the features"),
        ({"fusion": "parallel"}, without_image, "joins the features"),
        ({"modality": "elastogram"}, without_elastogram, "nothing but an elastogram"),
        ({"modality": "image"}, without_image, "nothing but a B-mode image"),
    ],
)
def test_the_others_name_the_case_and_say_why(options, strip, why, phantom):
    model, cohort = small(**options), Cohort([strip(phantom[0]), *phantom.cases[1:]])
    for call in (model.predict, model.check_training_data, model.usable_part):
        with pytest.raises(InputError, match=f"(?s){phantom[0].name}.*{why}"):
            call(cohort)


def test_an_uncut_screenshot_does_not_pass_for_b_mode():
    case = make_phantom(1)[0]
    screen, _ = draw_screen(np.random.default_rng(0), [case.image, case.elastogram], stacked=True)
    for picture in (screen, case.elastogram):
        with pytest.raises(InputError, match="--us-panel"):
            small().predict(picture)


def test_parallel_refuses_a_batch_without_elastograms(batch):
    with pytest.raises(InputError, match="needs both"):
        small(fusion="parallel")(batch["image"])


def test_a_branch_that_would_never_meet_a_class_is_refused(phantom):
    cohort = Cohort(without_elastogram(case) if case.label == "benign" else case for case in phantom)
    with pytest.raises(InputError, match="No benign training case has an elastogram"):
        small().check_training_data(cohort)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_grad_cam_finds_the_evidence_in_each_branch(fusion):
    model = small(fusion=fusion)
    # With positive weights alone, and black adding nothing, brightness is the only evidence.
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.constant_(layer.weight, 1 / layer.weight[0].numel())
            nn.init.zeros_(layer.bias)
    image, elastogram = np.zeros((80, 100), np.uint8), np.zeros((60, 90, 3), np.uint8)
    image[:25, :30], elastogram[40:, 60:] = 255, 255
    for branch, picture in (("image", image), ("elastogram", elastogram[..., 0])):
        heat = model.grad_cam(image, elastograms=elastogram, target="malignant", branch=branch)
        assert heat.shape == picture.shape
        assert heat[picture > 0].mean() > 0.4
        assert heat[picture == 0].mean() < 0.05


def test_the_elastogram_baseline_finds_nothing_in_b_mode(phantom):
    heat = small(modality="elastogram").grad_cam(phantom[0])
    assert heat.shape == phantom[0].image.shape
    assert not heat.any()


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_timm_backbone_with_three_classes_trains_saves_and_loads(fusion, batch, phantom, tmp_path):
    classes = ("benign", "malignant", "normal")
    model = small(classes=classes, fusion=fusion, backbone="test_resnet", pretrained=False)
    model.loss({**batch, "label": torch.tensor([0, 1, 2, 0])}).backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    model.save(tmp_path / "model")
    found = load(tmp_path / "model").predict(phantom)
    assert found.probabilities.shape == (len(phantom), 3)
    assert "elastogram" in found.given
    np.testing.assert_array_equal(found.probabilities, model.predict(phantom).probabilities)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fusion": "late"}, "generalized, ensembled, parallel"),
        ({"modality": "swe"}, "both, image, elastogram"),
        ({"widths": (4,) * 6}, "64 px"),
        ({"widths": ()}, "positive"),
        ({"pretrained": "weights.safetensors"}, "backbone"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(InputError, match=cause):
        small(**options)
