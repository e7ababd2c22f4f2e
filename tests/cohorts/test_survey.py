import numpy as np
import pytest
from PIL import Image

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.survey import check_cohort, survey
from bcus_zoo.errors import InputError

SCAN = np.random.default_rng(0).integers(30, 200, (80, 100), np.uint8)


def test_one_error_lists_every_fault(tmp_path):
    (tmp_path / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\nand no more")
    misfit = Case(SCAN, "benign", masks=np.ones((8, 10), bool), name="misfit")
    cases = [Case(SCAN), Case(tmp_path / "broken.png"), Case(tmp_path / "gone.png"), misfit]
    with pytest.raises(InputError, match=r"(?s)3 of 4.*broken.png.*gone.png.*misfit.*10×8"):
        check_cohort(Cohort(cases))
    check_cohort(Cohort([misfit]), annotations=False)


def test_a_case_is_read_once(tmp_path):
    Image.fromarray(SCAN).save(tmp_path / "scan.png", "JPEG")
    mask = np.zeros(SCAN.shape, bool)
    mask[:20, :50] = True
    cohort = Cohort([Case(tmp_path / "scan.png", "benign", masks=mask, crop=(0, 0, 50, 80))])
    check_cohort(cohort)
    (tmp_path / "scan.png").unlink()
    check_cohort(cohort.select([0]))
    facts = survey(cohort[0])
    assert (facts.size, facts.area, facts.format, facts.lesion_share) == (
        (80, 100),
        (0, 0, 50, 80),
        "JPEG",
        0.25,
    )
