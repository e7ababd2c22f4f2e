from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import bcus_zoo as bz
from bcus_zoo.datamodules.other_scanners import sample
from bcus_zoo.datamodules.other_scanners.field import wider, without_lesion
from bcus_zoo.datamodules.other_scanners.marks import draw_marks, erase_marks
from bcus_zoo.io.geometry import Rect

SCAN = Rect(16, 0, 80, 96)
SPEC = bz.InputSpec(96, mask=True, augmentation="other-scanners")


@st.composite
def masks(draw):
    left, top = draw(st.integers(16, 70)), draw(st.integers(0, 86))
    mask = np.zeros((96, 96), np.uint8)
    mask[top : draw(st.integers(top + 8, 96)), left : draw(st.integers(left + 8, 80))] = 1
    return mask


@given(masks(), st.integers(0, 999))
def test_a_wider_field_holds_the_lesion_once_whole_and_in_its_shape(mask, seed):
    field = wider(np.random.default_rng(seed), SCAN, mask)
    assert mask[: field.bottom, field.columns].sum() == mask.sum()
    before, after = cv2.boundingRect(mask), cv2.boundingRect(field.of(mask))
    scale = field.fitted(mask.shape).height / field.bottom
    assert after[2:] == pytest.approx([scale * side for side in before[2:]], abs=2)


@given(masks(), st.integers(0, 999))
def test_a_field_without_the_lesion_has_none_of_its_columns(mask, seed):
    field = without_lesion(np.random.default_rng(seed), SCAN, mask)
    assert field is None or not mask[:, field.columns].any()


def test_drawn_marks_are_erased_and_tissue_is_kept():
    rng = np.random.default_rng(0)
    tissue = cv2.GaussianBlur(rng.integers(40, 120, (384, 384), np.uint8), (5, 3), 0)
    marked = draw_marks(rng, tissue, Rect(0, 0, 384, 384), None)
    assert marked.max() > 170
    assert erase_marks(marked).max() < 130
    np.testing.assert_array_equal(erase_marks(tissue), tissue)


@pytest.mark.parametrize(("classes", "label"), [(("benign", "malignant", "normal"), 2), (None, -1)])
def test_an_image_that_lost_its_lesion_loses_its_label(phantom, classes, label):
    torch.manual_seed(0)
    dataset = bz.UltrasoundDataset(phantom, SPEC, classes, augment=True)
    items = [dataset[row % len(dataset)] for row in range(200)]
    emptied = [not item["mask"].any() for item in items]
    assert 3 < sum(emptied) < 30
    assert [item["label"] == label for item in items] == emptied


@pytest.mark.parametrize("masked", [True, False])
def test_normal_images_are_widened_only_if_lesions_are(masked, monkeypatch):
    widened = []
    monkeypatch.setattr(sample, "wider", lambda *arguments: widened.append(1) or wider(*arguments))
    cases = bz.make_phantom(12, size=64, normal=True)
    cases = bz.Cohort(
        case if masked or case.label == "normal" else replace(case, masks=None) for case in cases
    )
    dataset = bz.UltrasoundDataset(cases, SPEC, augment=True)
    torch.manual_seed(0)
    for _ in range(20):
        dataset[dataset.labels.index(2)]
    assert bool(widened) == masked
