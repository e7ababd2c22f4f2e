"""BUSI (Al-Dhabyani et al., doi:10.1016/j.dib.2019.104863): class folders with the masks among the images."""

import re
from dataclasses import replace
from pathlib import Path

from bcus_zoo.cohorts.case import Case

NAME = "BUSI"
_COUNTS = {"benign": 437, "malignant": 210, "normal": 133}
_FOLDER = re.compile(r"(?<![a-z])busi(?![a-z])", re.IGNORECASE)
_FILE = re.compile(r"(benign|malignant|normal) \((\d+)\)\.png")


def credited(case: Case) -> Case:
    """Marked as public if it is one of BUSI's.

    Windows names any batch of files `benign (1).png`, so the folder above must say BUSI too.
    """
    if not isinstance(case.image, Path) or not case.masks:
        return case
    file = _FILE.fullmatch(case.image.name)
    if file and int(file[2]) <= _COUNTS[file[1]] and _FOLDER.search(case.image.parent.parent.name):
        return replace(case, dataset=NAME)
    return case
