import numpy as np
import pytest
from PIL import Image, ImageColor

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.errors import InputError
from bcus_zoo.visuals.contact_sheet import CELL, ELASTOGRAM, GAP, SCAN_AREA, write_contact_sheets
from bcus_zoo.visuals.drawing import OUTLINE

SCAN = np.random.default_rng(0).integers(30, 200, (396, 396), np.uint8)  # shown at half size


def extent(page, colour):
    """Left, top, right and bottom of that colour, from the corner of the first cell."""
    rows, columns = np.nonzero((np.asarray(Image.open(page)) == ImageColor.getrgb(colour)).all(axis=2))
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) - GAP


def test_the_outline_lies_on_the_lesion(tmp_path):
    mask = np.zeros(SCAN.shape, bool)
    mask[40:120, 200:360] = True
    (page,) = write_contact_sheets(tmp_path / "s.png", Cohort([Case(SCAN, "benign", masks=mask)]))
    assert extent(page, OUTLINE) == pytest.approx([100, 20, 180, 60], abs=2)


def test_both_cuts_are_marked_on_the_screenshot_and_shown_beside_it(tmp_path):
    screen = np.dstack([SCAN] * 3)
    screen[100:300, :200], screen[100:300, 200:] = (9, 99, 9), (0, 0, 250)
    case = Case(screen, crop=(20, 100, 180, 260), elastogram=screen, elastogram_crop=(220, 100, 380, 260))
    (page,) = write_contact_sheets(tmp_path / "s.png", Cohort([case]))
    assert extent(page, SCAN_AREA) == pytest.approx([10, 50, 90, 130], abs=2)
    assert extent(page, ELASTOGRAM) == pytest.approx([110, 50, 190, 130], abs=2)
    centres = [Image.open(page).getpixel((GAP + CELL * cell + CELL // 2, CELL // 2)) for cell in (1, 2)]
    assert centres == [(9, 99, 9), (0, 0, 250)]


def test_a_large_cohort_takes_several_pages(tmp_path):
    cohort = Cohort([Case(SCAN[:9, :9], name=f"{'é' * 300}\n{i}") for i in range(110)])
    assert [page.name for page in write_contact_sheets(tmp_path / "s.jpg", cohort)] == ["s.jpg", "s-2.jpg"]
    with pytest.raises(InputError, match=r"\.png or \.jpg"):
        write_contact_sheets(tmp_path / "s.pdf", cohort)
