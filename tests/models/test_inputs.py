import numpy as np
import pytest

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box
from bcus_zoo.models.inputs import as_cohort

PICTURE = np.zeros((40, 50), np.uint8)


@pytest.mark.parametrize("kind", [list, np.array])
def test_clicks_and_boxes_as_lists_or_arrays(kind):
    assert as_cohort(PICTURE, seeds=kind([3, 4]))[0].click == (3, 4)
    assert as_cohort(PICTURE, seeds=kind([3, 4, 9, 8]))[0].boxes == (Box(3, 4, 9, 8),)
    assert [case.click for case in as_cohort([PICTURE] * 2, seeds=kind([[3, 4], [5, 6]]))] == [(3, 4), (5, 6)]


def test_a_seed_replaces_what_the_case_came_with(phantom):
    boxed = as_cohort(phantom[0], seeds=(3, 4, 9, 8))[0]
    assert (boxed.masks, boxed.boxes) == (None, (Box(3, 4, 9, 8),))


def test_channels_first_is_not_taken_for_three_images():
    with pytest.raises(InputError, match="one colour image or three grey"):
        as_cohort(np.stack([PICTURE] * 3))
