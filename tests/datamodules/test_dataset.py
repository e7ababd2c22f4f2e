import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import bcus_zoo as bz
from bcus_zoo.datamodules import samples
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.sampler import BalancedSampler
from bcus_zoo.io.geometry import Rect
from tests.networks import student, trainer

EVERYTHING = bz.InputSpec(96, mask=True, boxes=True, elastogram=True)


@pytest.fixture
def marked():
    """A bright block, off centre, that the mask, the box and a red block of the elastogram all cover."""
    mask = np.zeros((120, 200), bool)
    mask[20:60, 40:90] = True
    elastogram = np.where(mask[..., None], (200, 10, 10), (10, 10, 200)).astype(np.uint8)
    whole = (0, 0, 200, 120)
    image = np.where(mask, 220, 10).astype(np.uint8)
    return bz.Cohort(
        [bz.Case(image, "benign", masks=(mask,), elastogram=elastogram, crop=whole, elastogram_crop=whole)]
    )


@pytest.mark.parametrize("policy", ["ultrasound", "shear-scale-flip"])
def test_mask_boxes_and_elastogram_move_with_the_image(policy, marked):
    dataset = bz.UltrasoundDataset(marked, EVERYTHING, augment=policy)
    torch.manual_seed(0)
    lefts = []
    for item in (dataset[0] for _ in range(30)):
        mask = item["mask"][0] > 0
        for block in (item["image"][0] > item["image"].max() * 0.6, item["elastogram"][0] > 0.45):
            assert (block & mask).sum() / (block | mask).sum() > 0.85
        rows, columns = torch.nonzero(mask, as_tuple=True)
        tight = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        assert (item["boxes"][0] - tight).abs().max() < 2.5
        assert rows.float().mean() < 40, "a vertical flip would put the skin at the bottom"
        colours = (item["elastogram"] * 255).round().flatten(1).T.tolist()
        assert Counter(map(tuple, colours))[200, 10, 10] > mask.sum() * 0.7
        lefts.append(int(tight[0]))
    assert min(lefts) < 25 < 45 < max(lefts)


def test_the_aspect_ratio_is_kept_unless_stretching_is_asked(marked):
    def proportions(**spec):
        left, top, right, bottom = bz.UltrasoundDataset(marked, bz.InputSpec(100, boxes=True, **spec))[0][
            "boxes"
        ][0]
        return float((right - left) / (bottom - top))

    assert proportions() == pytest.approx(50 / 40)
    assert proportions(keep_aspect=False) == pytest.approx((50 / 200) / (40 / 120))


@given(st.integers(1, 900), st.integers(1, 900), st.integers(0, 50), st.booleans())
def test_the_whole_area_maps_to_the_input_and_back(width, height, margin, keep_aspect):
    area = Rect(margin, 7, margin + width, 7 + height)
    placement = Placement.of(area, (1000, 1000), bz.InputSpec((64, 96), keep_aspect))
    inside = placement.boxes_to_input(np.array([[0, 0, width, height]]))
    assert inside.min() >= 0
    assert (inside[0, 2:] <= (96, 64)).all()
    np.testing.assert_allclose(placement.boxes_to_original(inside), [area], atol=1e-3)


def test_resizing_is_antialiased():
    stripes = np.tile(np.array([0, 255], np.uint8), (630, 315))
    item = bz.UltrasoundDataset(bz.Cohort([bz.Case(stripes, crop=(0, 0, 630, 630))]), bz.InputSpec(30))[0]
    assert (item["image"] - 0.5).abs().max() < 0.03


def test_a_lesion_smaller_than_an_input_pixel_stays_in_the_mask():
    mask = np.zeros((600, 600), bool)
    mask[300:306, 300:306] = True
    case = bz.Case(np.full((600, 600), 80, np.uint8), "benign", masks=(mask,))
    assert bz.UltrasoundDataset(bz.Cohort([case]), bz.InputSpec(32, mask=True))[0]["mask"].any()


@pytest.mark.parametrize("workers", [0, 2])
def test_augmentation_differs_between_workers_and_epochs(workers, marked):
    dataset = bz.UltrasoundDataset(marked, bz.InputSpec(32), augment=True)
    torch.manual_seed(0)
    loader = DataLoader(dataset, sampler=[0] * 6, num_workers=workers)
    assert len({batch["image"].numpy().tobytes() for _ in range(2) for batch in loader}) >= 11


def test_transforms_draw_independently(marked):
    from bcus_zoo.datamodules.augmentation import A

    dataset = bz.UltrasoundDataset(marked, bz.InputSpec(32), augment=[A.HorizontalFlip(), A.InvertImg()])
    torch.manual_seed(0)
    assert len({dataset[0]["image"].numpy().tobytes() for _ in range(40)}) == 4


def test_each_image_is_resized_once_for_teacher_and_student(phantom_split, monkeypatch):
    loads, load = Counter(), samples.load_case
    monkeypatch.setattr(samples, "load_case", lambda case, **how: loads.update([case]) or load(case, **how))
    model, data = student(), bz.UltrasoundDataModule(phantom_split)
    for stage in (model.teacher, model):
        trainer(max_epochs=2, limit_train_batches=1).fit(stage, data)
    assert set(loads.values()) == {1}
    assert set(loads) == {*phantom_split.train, *phantom_split.val}


def test_a_scant_last_batch_sits_out(phantom_split):
    count = len(phantom_split.train)
    for batch_size, expected in (
        (count - 2, [count - 2]),
        (count - 12, [count - 12, 12]),
        (count + 5, [count]),
    ):
        loader = bz.UltrasoundDataModule(phantom_split, batch_size, spec=bz.InputSpec(16)).train_dataloader()
        assert [len(batch["image"]) for batch in loader] == expected


def test_balancing_gives_classes_one_share_and_repeats_no_image_early():
    torch.manual_seed(0)
    drawn = Counter(BalancedSampler([0] * 80 + [1] * 20))
    assert sum(drawn[index] for index in range(80)) == 50
    assert {drawn[index] for index in range(80)} == {0, 1}
    assert {drawn[index] for index in range(80, 100)} == {2, 3}


def test_importing_albumentations_does_not_ask_for_updates():
    script = """
import urllib.request
asked = []
urllib.request.OpenerDirector.open = lambda self, url, *args, **kwargs: asked.append(url)
import bcus_zoo.datamodules.augmentation
assert not asked, asked
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
