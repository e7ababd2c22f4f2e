import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open

import bcus_zoo as bz
from tests.networks import own_batch, student, teacher, trainer


def hand_worked_pair(**weights):
    """The paper's VGG16 pair, with features and logits set to constants."""
    taught_by = bz.PriorFusedTeacher(pretrained=False, image_size=32)
    learner = bz.DistilledStudent(taught_by, **weights)
    for model, feature in ((taught_by, 2.0), (learner, 0.5)):
        last_convolution = model.network.encoder.backbone.features[-3]
        last_convolution.weight.data.zero_()
        last_convolution.bias.data.fill_(feature)
        model.network.diagnosis.weight.data.zero_()
        model.network.diagnosis.bias.data = torch.tensor([0.0, math.log(3)])
    mask = torch.zeros(2, 1, 32, 32)
    mask[0, :, :16], mask[1, :, :8] = 1, 1
    return (
        taught_by,
        learner,
        {"image": torch.rand(2, 3, 32, 32), "label": torch.tensor([0, 1]), "mask": mask},
    )


# The probabilities are 1/4 and 3/4. The maps differ by 0.2 in two of three channels, on 3/8 of the pixels.
CROSS_ENTROPY, EARLY, LATE = (math.log(4) + math.log(4 / 3)) / 2, 0.2 * 2 / 3 * 3 / 8, 1.5


def test_losses_match_hand_worked_values():
    taught_by, learner, batch = hand_worked_pair()
    assert taught_by.loss(batch).item() == pytest.approx(CROSS_ENTROPY)
    assert learner.loss(batch).item() == pytest.approx(0.1 * EARLY + 0.2 * LATE + 0.7 * CROSS_ENTROPY)
    terms = {name: value.item() for name, value in learner.last_terms.items()}
    assert terms == pytest.approx({"early": EARLY, "late": LATE, "diagnosis": CROSS_ENTROPY}, rel=1e-5)

    # An image without a mask counts for the diagnosis alone, and not at all for the teacher.
    batch["has_mask"] = torch.tensor([True, False])
    assert taught_by.loss(batch).item() == pytest.approx(math.log(4))
    assert learner.loss(batch).item() == pytest.approx(0.1 * 0.2 / 3 + 0.2 * LATE + 0.7 * CROSS_ENTROPY)


@pytest.mark.parametrize("off", ["early", "late", "diagnosis"])
def test_each_term_switches_off(off):
    model = student(**{f"{off}_weight": 0}).eval()
    loss = model.loss(own_batch(model))
    weights = {"early": 0.1, "late": 0.2, "diagnosis": 0.7, off: 0}
    assert loss.item() == pytest.approx(sum(w * model.last_terms[name].item() for name, w in weights.items()))


def test_defaults_are_the_papers():
    taught_by = bz.PriorFusedTeacher(pretrained=False)
    for model, lr in ((taught_by, 1e-3), (bz.DistilledStudent(taught_by), 5e-4)):
        optimizer = model.configure_optimizers()
        assert isinstance(optimizer, torch.optim.SGD)
        assert [optimizer.defaults[name] for name in ("lr", "momentum", "weight_decay")] == [lr, 0.9, 5e-4]
        assert (model.backbone, model.network.diagnosis.in_features) == ("vgg16", 512)


def test_vgg16_pair_learns_from_real_images(public_data):
    cohort = bz.read_cohort(public_data / "BUSBRA").select([0, 1, 2, 3])
    torch.manual_seed(0)
    taught_by = bz.PriorFusedTeacher(pretrained=False, image_size=48)
    for model in (taught_by, bz.DistilledStudent(taught_by)):
        dataset = bz.UltrasoundDataset(cohort, model.input_spec)
        batch, optimizer, losses = dataset.collate(list(dataset)), model.configure_optimizers(), []
        for _ in range(5):
            optimizer.zero_grad()
            losses.append(model.loss(batch))
            losses[-1].backward()
            optimizer.step()
        assert losses[-1] < losses[0]


def test_the_teacher_is_untouched_and_every_term_is_logged(phantom_split):
    model = student()
    before = copy.deepcopy(model.teacher.state_dict())
    fitter = trainer(max_epochs=1, limit_train_batches=2)
    fitter.fit(model.train(), bz.UltrasoundDataModule(phantom_split))
    assert all(torch.equal(value, before[name]) for name, value in model.teacher.state_dict().items())
    assert all(parameter.grad is None for parameter in model.teacher.parameters())
    assert {"train_early", "train_late", "train_diagnosis"} <= set(fitter.callback_metrics)


def test_a_saved_student_holds_no_teacher_and_needs_no_mask(phantom, tmp_path):
    model = student()
    model.teacher.remember(phantom.select([0]))
    model.save(tmp_path)
    with safe_open(tmp_path / "model.safetensors", "numpy") as saved:
        assert set(saved.keys()) == {
            "seen",
            "trained_on",
            *(f"weights.network.{n}" for n in model.network.state_dict()),
        }
    loaded = bz.load(tmp_path)
    assert loaded.teacher is None
    assert loaded.predict([phantom[0].image, phantom[-1].image]).seen.tolist() == [True, False]


def test_a_checkpoint_resumes_with_its_own_teacher(tmp_path):
    torch.manual_seed(0)
    model = student(schedule="constant")
    loader = torch.utils.data.DataLoader([own_batch(model)], batch_size=None)
    straight = copy.deepcopy(model)
    trainer(max_epochs=4, limit_val_batches=0).fit(straight, loader)
    interrupted = trainer(max_epochs=2, limit_val_batches=0)
    interrupted.fit(model, loader)
    interrupted.save_checkpoint(tmp_path / "last.ckpt")

    resumed = bz.DistilledStudent.load_from_checkpoint(tmp_path / "last.ckpt")
    trainer(max_epochs=4, limit_val_batches=0).fit(resumed, loader, ckpt_path=tmp_path / "last.ckpt")
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict())


def test_the_student_of_a_loaded_teacher_starts_pretrained(tmp_path, monkeypatch):
    downloads = []
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *args, **kwargs: downloads.append(1))
    teacher(pretrained=True).save(tmp_path)
    bz.DistilledStudent(bz.load(tmp_path))
    assert len(downloads) == 2


def test_the_teacher_says_that_it_needs_the_mask(phantom):
    model, case = teacher().eval(), phantom[0]
    with pytest.raises(bz.InputError, match="lacks a mask"):
        model.predict(case.image)
    drawn, empty = (model.predict(case.image, masks=mask) for mask in (case.masks[0], case.masks[0] * 0))
    assert "needs the mask" in drawn.given
    assert not np.array_equal(drawn.probabilities, empty.probabilities)


@pytest.mark.parametrize("make", [teacher, student])
def test_a_class_without_masks_stops_before_training(make, phantom):
    cohort = bz.Cohort(replace(case, masks=None) if case.label == "benign" else case for case in phantom)
    with pytest.raises(bz.InputError, match="lacks a mask"):
        trainer(max_steps=1).fit(make(), bz.UltrasoundDataModule(cohort))
