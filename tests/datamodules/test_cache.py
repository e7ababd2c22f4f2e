import copy
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import bcus_zoo as bz
from bcus_zoo.datamodules import samples
from bcus_zoo.datamodules.cache import SampleCache
from bcus_zoo.datamodules.eight_bit import EightBitDataModule

SPEC = bz.InputSpec(32, mask=True, boxes=True, elastogram=True)
BYTES = 32 * 32 * (1 + 1 + 3)  # a grey scan, its mask and a colour elastogram


@pytest.fixture
def cases(phantom):
    return phantom.select(range(8))


@pytest.fixture
def loads(monkeypatch):
    counted, load = Counter(), samples.load_case
    monkeypatch.setattr(samples, "load_case", lambda case, **how: counted.update([case]) or load(case, **how))
    return counted


def items(dataset):
    torch.manual_seed(0)
    return [dataset[index] for index in range(len(dataset))]


@pytest.mark.parametrize("room", [0, 3.5, 100])
def test_the_budget_holds_and_changes_no_item(room, cases, loads):
    whole = items(bz.UltrasoundDataset(cases, SPEC, augment=True))
    cache = SampleCache(room * BYTES / 1e9)
    dataset = bz.UltrasoundDataset(cases, SPEC, augment=True, cache=cache)
    kept = min(int(room), len(cases))
    assert cache.used == kept * BYTES
    loads.clear()
    torch.testing.assert_close(items(dataset), whole, rtol=0, atol=0)
    assert list(loads) == list(cases)[kept:]


def test_datasets_share_one_budget_and_processes_divide_it(cases):
    cache = SampleCache(11 * BYTES / 1e9)
    cache.processes = 2
    for part in (range(3), range(2, 8), range(8)):
        bz.UltrasoundDataset(cases.select(part), SPEC, cache=cache)
    assert cache.used == 5 * BYTES


def test_a_transform_that_works_in_place_leaves_the_cache_alone(cases):
    kept = SampleCache().fetch(cases, SPEC)
    kept[0].image[:] = 0
    assert kept[0].image.any()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_decodes_again(copied, cases):
    cache = SampleCache()
    dataset = bz.UltrasoundDataset(cases, SPEC, cache=cache)
    torch.testing.assert_close(items(copied(dataset)), items(dataset))
    assert copied(cache).used == 0


def test_a_spawned_worker_reads_its_parents_memory_and_decodes_the_rest(cases):
    dataset = bz.UltrasoundDataset(
        cases.select([0, 1]), SPEC, augment="none", cache=SampleCache(2 * BYTES / 1e9)
    )
    loader = DataLoader(
        dataset, None, num_workers=1, multiprocessing_context="spawn", persistent_workers=True
    )
    torch.testing.assert_close(list(loader), items(dataset))
    dataset.samples.kept[0].block.buffer[: 32 * 32] = b"\xff" * 32 * 32  # which a copy would not show
    kept, decoded = loader
    assert kept["image"].min() == 1
    assert torch.equal(decoded["image"], dataset[1]["image"])


def test_a_foreign_box_is_refused_though_its_image_is_not_cached(cases):
    odd = bz.Cohort([replace(cases[0], label="benign", boxes=[(5, 5, 40, 40, "malignant")])])
    with pytest.raises(bz.InputError, match="labelled malignant"):
        bz.UltrasoundDataset(odd, SPEC, ("benign", "normal"), cache=SampleCache(0))


@pytest.mark.parametrize("gb", [-1, float("nan"), float("inf")])
def test_a_budget_that_is_no_size_is_refused(gb, phantom_split):
    with pytest.raises(bz.InputError, match="gigabytes"):
        bz.UltrasoundDataModule(phantom_split, cache_gb=gb)


def test_eight_bit_batches_become_the_documented_ones(phantom_split):
    grey = np.arange(32 * 32).reshape(32, 32).astype(np.uint8)
    colour = np.stack([grey, grey.T, 255 - grey], 2)
    cohort = bz.Cohort(bz.Case(image, "benign", crop=(0, 0, 32, 32)) for image in (grey, colour))
    data = EightBitDataModule(phantom_split, spec=SPEC)
    dataset = data.dataset(cohort)
    assert (dataset[0]["image"].dtype, len(dataset[0]["image"])) == (torch.uint8, 1)
    batch = data.on_after_batch_transfer(dataset.collate([dataset[0], dataset[1]]), 0)
    expected = np.stack([[grey] * 3, colour.transpose(2, 0, 1)]).astype(np.float32) / 255
    np.testing.assert_array_equal(batch["image"], expected, strict=True)
    assert (batch["mask"].shape, batch["mask"].dtype) == ((2, 1, 32, 32), torch.float32)
    assert batch["elastogram"].shape == (2, 3, 32, 32)
