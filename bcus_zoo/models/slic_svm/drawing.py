"""A picture of each stage."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.segmentation import find_boundaries

from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Mask, Pixels
from bcus_zoo.io.images import as_rgb
from bcus_zoo.models.slic_svm.choices import require_choice
from bcus_zoo.models.slic_svm.finding import Finding

STAGES = ("seed", "enhanced", "superpixels", "region")
# Told apart with any kind of colour blindness.
FOUND = (230, 159, 0)
DRAWN = (86, 180, 233)


def draw_stage(finding: Finding, stage: str) -> Pixels:
    """One stage as an RGB picture of the scan area. The method's marks are orange, a drawn mask is blue."""
    require_choice("stage", stage, STAGES)
    picture = as_rgb(finding.grey).copy()
    if stage == "region":
        if finding.truth is not None:
            _trace(picture, finding.truth, DRAWN)
        _trace(picture, finding.region, DRAWN if finding.stages is None else FOUND)
        return picture
    if finding.stages is None:
        raise InputError(f'A drawn region has no stage {stage!r}. Draw "region", or use region="grown".')
    if stage == "seed":
        x, y = finding.stages.point
        cv2.drawMarker(picture, (int(x), int(y)), FOUND, cv2.MARKER_CROSS, 15, 2)
        return picture
    size = finding.grey.shape[::-1]
    picture = as_rgb(np.round(cv2.resize(finding.stages.enhanced, size) * 255).astype(np.uint8)).copy()
    if stage == "superpixels":
        labels = finding.stages.superpixels.labels.astype(np.int32)
        enlarged = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        picture[find_boundaries(enlarged + 1, mode="outer")] = FOUND
    return picture


def draw_stages(finding: Finding, stages: Sequence[str] | None = None) -> Pixels:
    """The stages side by side: all that the finding has, unless some are named."""
    if stages is None:
        stages = ("region",) if finding.stages is None else STAGES
    return np.hstack([draw_stage(finding, stage) for stage in stages])


def _trace(picture: Pixels, region: Mask, colour: tuple[int, int, int]) -> None:
    pieces, _ = cv2.findContours(region.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, pieces, -1, colour, 2)
