import json

import numpy as np
import pytest
import torch

import bcus_zoo as bz
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.workflows.fitting import Fitter
from bcus_zoo.workflows.plan import Training, make_plan
from tests.networks import NETWORKS, backbone, own_batch, zoom

THREE = ("benign", "malignant", "normal")


def shaken(model):
    """Layers that start at zero would agree whatever was copied."""
    with torch.no_grad():
        for values in model.parameters():
            values += 0.05 * torch.randn_like(values)
    return model.eval()


@pytest.mark.parametrize("kind", ["lesion-zoom", "backbone", "student", "efficientdet"])
def test_classes_that_stay_keep_their_odds_in_any_order(kind, tmp_path, no_network):
    torch.manual_seed(0)
    source = shaken(NETWORKS[kind]())
    source.save(tmp_path)
    model = bz.load(tmp_path, classes=("normal", "malignant", "benign"), lr=1e-5).eval()
    image = own_batch(source)["image"]
    before, after = source(image), model(image)
    torch.testing.assert_close(after[:, 1] - after[:, 2], before[:, 1] - before[:, 0], atol=1e-4, rtol=0)
    assert model.configure_optimizers().param_groups[0]["lr"] == 1e-5


@pytest.mark.parametrize("kind", ["dual-ensembled", "dual-parallel", "teacher"])
def test_other_networks_take_a_third_class(kind):
    model = NETWORKS[kind]().adapted(THREE)
    assert model.logits(own_batch(model)).shape == (4, 3)


def test_an_adapted_model_remembers_its_images_and_is_not_calibrated(phantom_split):
    source = backbone()
    source.remember(phantom_split.train)
    model = source.calibrate(phantom_split).adapted(THREE)
    assert (model.seen, model.trained_on) == (source.seen, source.trained_on)
    assert model.calibration is None


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(bz.InputError, match="do not fit"):
        backbone().adapted(backbone="test_efficientnet")


def test_half_precision_halves_the_file_and_keeps_the_probabilities(phantom, tmp_path):
    model = shaken(zoom())
    model.save(tmp_path / "full")
    model.save(tmp_path / "half", half=True)
    full, half = ((tmp_path / name / "model.safetensors").stat().st_size for name in ("full", "half"))
    assert half < 0.55 * full
    again = bz.load(tmp_path / "half").predict(phantom).probabilities
    np.testing.assert_allclose(again, model.predict(phantom).probabilities, atol=0.01)


@pytest.mark.parametrize("kind", ["lesion-zoom", "student"])
def test_init_starts_from_the_weights_with_the_datas_classes(kind, tmp_path, no_network):
    source = shaken(NETWORKS[kind]())
    source.save(tmp_path / "private-name")
    scans = bz.make_phantom(24, seed=5, size=64, normal=True)
    options = {"init": tmp_path / "private-name", "epochs": 1, "arguments": {"lr": 1e-9}}
    run = bz.train(None, scans, tmp_path / "run", **options)
    assert (type(run.model), run.model.classes) == (type(source), THREE)
    torch.testing.assert_close(next(run.model.parameters()), next(source.parameters()))
    assert "private-name" not in (run.folder / "run.json").read_text()
    assert len(json.loads((run.folder / "plan.json").read_text())["init"]) == 64


def test_init_refuses_data_that_the_weights_have_seen(phantom, tmp_path):
    source = backbone()
    source.remember(phantom)
    source.save(tmp_path / "model")
    with pytest.raises(bz.InputError, match="already seen"):
        bz.train(None, phantom, tmp_path / "run", init=tmp_path / "model")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("saved", "model", "options", "message"),
    [
        (backbone, "lesion-zoom", {}, "Leave out --model"),
        (backbone, None, {"backbone": "resnet18"}, "fixes the backbone"),
        (lambda: Ensemble([backbone()]), None, {}, "one fold"),
    ],
)
def test_init_refuses_what_cannot_be_fine_tuned(saved, model, options, message, phantom, tmp_path):
    saved().save(tmp_path / "model")
    with pytest.raises(bz.InputError, match=message):
        bz.train(model, phantom, tmp_path / "run", init=tmp_path / "model", **options)


@pytest.mark.parametrize("changes", [{"classes": THREE}, {"image_size": 96}])
def test_a_changed_model_predicts_only_once_it_is_trained(changes, phantom):
    model, few = backbone().adapted(**changes), phantom.select([0])
    with pytest.raises(bz.InputError, match="Fine-tune it first"):
        model.predict(few)
    model.loss(own_batch(model)).backward()
    assert len(model.predict(few)) == 1


def test_a_subclass_keeps_its_own_settings_and_layers():
    class Mine(bz.BackboneClassifier):
        def __init__(self, classes, weight_decay=0.3):
            super().__init__(classes, "test_resnet", weight_decay=weight_decay)
            self.extra = torch.nn.Linear(2, 2)

    source = shaken(backbone(weight_decay=0.01))
    model = Mine.started_from(source)
    assert model.optimisation.weight_decay == 0.3
    assert all(map(torch.equal, model.network.parameters(), source.network.parameters()))


@pytest.mark.parametrize(("trained_at", "tuned_at"), [(4e-3, 3e-4), (1e-5, 1e-5)])
def test_init_lowers_the_rate_and_takes_another_size(trained_at, tuned_at, tmp_path):
    NETWORKS["student"](lr=trained_at).save(tmp_path)
    plan = make_plan(None, Training(init=tmp_path, image_size=96, device="cpu"))
    model = plan.source.adapted(**plan.recipe.arguments)
    assert (model.lr, model.image_size) == (pytest.approx(tuned_at), (96, 96))


def test_no_epoch_is_chosen_on_images_that_the_weights_trained_on(phantom_split, tmp_path):
    source = backbone()
    source.remember(phantom_split.val.select([0]))
    source.save(tmp_path)
    fair = Fitter(make_plan(None, Training(init=tmp_path)))._fair(phantom_split)
    others = [case for case in phantom_split.val if case.patient != phantom_split.val[0].patient]
    assert list(fair.val) == others
    assert list(fair.train) == list(phantom_split.train)
