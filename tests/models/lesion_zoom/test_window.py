import pytest
import torch

from bcus_zoo.models.lesion_zoom.window import (
    CONTEXT,
    MARGIN,
    cut_out,
    put_back,
    strongest_region,
    window_round,
)

SIZE = (96, 128)


def ellipse(x, y, across, down):
    rows, columns = torch.meshgrid(*(torch.arange(side) + 0.5 for side in SIZE), indexing="ij")
    return (((columns - x) / across) ** 2 + ((rows - y) / down) ** 2 <= 1).float()[None, None]


@pytest.mark.parametrize("shape", [(40, 30, 20, 8), (90, 60, 6, 18)])
def test_the_window_is_centred_on_the_lesion_and_holds_its_longer_side(shape):
    x, y, half = window_round(ellipse(*shape), SIZE)[0].tolist()
    assert (x, y) == pytest.approx(shape[:2], abs=0.1)
    assert 2 * half == pytest.approx(CONTEXT * 2 * max(shape[2:]) + MARGIN * 128, rel=0.02)


def test_a_faint_lesion_gets_the_same_window_as_a_sure_one():
    lesion = ellipse(40, 30, 20, 8)
    torch.testing.assert_close(window_round(0.01 * lesion, SIZE), window_round(lesion, SIZE))


def test_of_two_regions_only_the_stronger_is_kept():
    strong, weak = 0.9 * ellipse(30, 30, 14, 10), 0.7 * ellipse(95, 70, 20, 14)
    torch.testing.assert_close(strongest_region(strong + weak), strong)


def test_an_empty_map_gives_the_whole_picture():
    x, y, half = window_round(torch.zeros(1, 1, *SIZE), SIZE)[0].tolist()
    assert (x, y) == pytest.approx((64, 48))
    assert half >= 64


def test_cutting_out_equals_slicing_and_putting_back_undoes_it():
    picture = torch.arange(96.0)[:, None] + 2 * torch.arange(128.0)[None, None, None]
    window = torch.tensor([[50.0, 40, 16]])
    close = cut_out(picture, window, 32)
    torch.testing.assert_close(close, picture[..., 24:56, 34:66], atol=1e-3, rtol=0)
    expected = torch.zeros_like(picture)
    expected[..., 24:56, 34:66] = close
    torch.testing.assert_close(put_back(close, window, SIZE), expected, atol=1e-2, rtol=0)
