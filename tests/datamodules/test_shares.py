import sys
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import RandomSampler

import bcus_zoo as bz
from bcus_zoo.datamodules.sampler import BalancedSampler
from bcus_zoo.datamodules.shares import ScoringShare, TrainingShare


def epoch_of(order, processes, epoch=0):
    shares = []
    for rank in range(processes):
        torch.manual_seed(rank)  # as it is in training, where each has its own dropout
        shares.append(list(TrainingShare(order, processes, rank, seed=5, epoch=epoch)))
    return shares


@given(st.integers(16, 90), st.integers(1, 8))
def test_training_shares_are_equal_and_repeat_nothing(images, processes):
    shares = epoch_of(RandomSampler(range(images)), processes)
    assert {len(share) for share in shares} == {images // processes}
    assert len({index for share in shares for index in share}) == images - images % processes


def test_the_processes_together_draw_one_balanced_epoch():
    order = BalancedSampler([0] * 80 + [1] * 20)
    drawn = Counter(index for share in epoch_of(order, 4) for index in share)
    assert Counter(drawn[index] for index in range(80)) == {1: 50, 0: 30}
    assert Counter(drawn[index] for index in range(80, 100)) == {2: 10, 3: 10}


def test_a_plain_loop_gets_the_next_epoch():
    order = RandomSampler(range(30))
    share = TrainingShare(order, 1, 0, seed=5)
    first, second = list(share), list(share)
    assert first != second == epoch_of(order, 1, epoch=1)[0]


@given(st.integers(8, 90), st.integers(2, 8), st.integers(1, 32))
def test_every_image_is_scored_once_and_every_process_has_some(images, processes, batch_size):
    shares = [list(ScoringShare(range(images), processes, rank, batch_size)) for rank in range(processes)]
    assert all(shares)
    assert sorted(index for share in shares for index in share) == list(range(images))


def test_too_few_images_are_refused():
    with pytest.raises(bz.InputError, match="too few for 4 processes"):
        ScoringShare(range(3), 4, 0, 16)


@pytest.mark.skipif(sys.platform != "linux", reason="spawned workers would each import torch")
def test_the_number_of_workers_changes_no_batch(phantom_split):
    def epoch(workers):
        torch.manual_seed(0)
        data = bz.UltrasoundDataModule(phantom_split, spec=bz.InputSpec(32), num_workers=workers)
        return list(data.train_dataloader())

    torch.testing.assert_close(epoch(1), epoch(2), rtol=0, atol=0)
