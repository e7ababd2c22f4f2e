import numpy as np
import pytest

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import load_case
from bcus_zoo.cohorts.panels import cut_panels
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Rect
from bcus_zoo.io.images import as_grey

US, BESIDE, BELOW = Rect(10, 20, 110, 100), Rect(120, 20, 220, 100), Rect(10, 110, 110, 190)
SCAN = np.random.default_rng(0).integers(30, 200, (80, 100), np.uint8)
BOX = Rect(20, 10, 70, 60)


def screenshot(swe=BESIDE, box=BOX, size=(200, 230), name="good"):
    pixels = np.zeros((*size, 3), np.uint8)
    pixels[US.slices] = pixels[swe.slices] = SCAN[..., None]
    if box:
        pixels[swe.slices][box.slices] = (0, 60, 250)
    return Case(pixels, "benign", name=name)


@pytest.mark.parametrize("swe", [BESIDE, BELOW])
def test_the_four_crops(swe):
    boxes = [BOX, Rect(40, 30, 95, 70)]
    cohort = Cohort(screenshot(swe, box, name=str(box)) for box in boxes)
    for box, whole, region in zip(
        boxes, cut_panels(cohort, US, swe), cut_panels(cohort, US, swe, True), strict=True
    ):
        whole, region = load_case(whole, elastogram=True), load_case(region, elastogram=True)
        assert np.array_equal(as_grey(whole.pixels), SCAN)
        assert whole.elastogram.shape == (80, 100, 3)
        assert (whole.elastogram[box.slices] == (0, 60, 250)).all()
        assert np.array_equal(as_grey(region.pixels), SCAN[box.slices])
        assert np.array_equal(region.elastogram, whole.elastogram[box.slices])


def test_screenshots_that_cannot_be_cut_are_named(tmp_path):
    (tmp_path / "broken.png").write_bytes(b"no picture")
    odd = [
        screenshot(box=None, name="grey"),
        screenshot(size=(220, 230), name="tall"),
        Case(tmp_path / "broken.png"),
    ]
    cut = cut_panels(Cohort([screenshot(), *odd]), US, BESIDE)
    assert [case.name for case in cut] == ["good"]
    assert [problem.reason for problem in cut.problems] == [
        "no colour box",
        "screenshot of another size",
        "unreadable image",
    ]
    for problem, name in zip(cut.problems, ["grey", "tall", "broken.png"], strict=True):
        assert problem.excluded
        assert name in problem.message


@pytest.mark.parametrize(
    ("us", "swe", "cause"),
    [
        (BESIDE, US, "swapped"),
        (US, Rect(200, 20, 300, 100), "reach outside"),
        (US, Rect(60, 20, 160, 100), "overlap"),
        (US, Rect(120, 20, 100, 80), "no rectangle"),
        (US, Rect(120, 20, 210, 100), "one size"),
    ],
)
def test_wrong_rectangles(us, swe, cause):
    with pytest.raises(InputError, match=cause):
        cut_panels(Cohort([screenshot()]), us, swe, region=True)


def test_two_sizes_that_are_as_common_are_not_chosen_between():
    with pytest.raises(InputError, match="230×200 px as 230×220 px"):
        cut_panels(Cohort([screenshot(), screenshot(size=(220, 230), name="tall")]), US, BESIDE)
