"""The changes of this folder, drawn at random for one sample."""

from dataclasses import replace

import cv2
import numpy as np

from bcus_zoo.datamodules.other_scanners.field import wider, without_lesion
from bcus_zoo.datamodules.other_scanners.marks import draw_marks, erase_marks
from bcus_zoo.datamodules.other_scanners.signal import other_signal
from bcus_zoo.datamodules.samples import Sample

ERASED, MARKED, WIDENED, EMPTIED = 0.5, 0.3, 0.4, 0.08


def as_from_another_scanner(rng: np.random.Generator, sample: Sample, outlined: float) -> Sample:
    """The sample in grey, with other marks and another signal; with a mask, another field of view too.

    Some samples lose their lesion. A set without normal images then still shows what its scanner's normal
    tissue looks like, and a model cannot take the look of another set for "normal".

    `outlined` is the share of the lesions that have a mask. Only they can be widened, so normal images are
    widened as seldom, or a wide image would mean "normal".
    """
    image, mask, scan = sample.image, sample.mask, sample.placement.target
    if image.ndim == 3:
        image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    field, emptied = None, False
    # Boxes and an elastogram would stay behind where the field of view moved.
    if mask is not None and sample.boxes is None and sample.elastogram is None:
        draw = rng.random()
        if draw < EMPTIED and mask.any():
            field = without_lesion(rng, scan, mask)
            emptied = field is not None
        elif draw > 1 - WIDENED * (1 if mask.any() else outlined):
            field = wider(rng, scan, mask)
    if field is not None or rng.random() < ERASED:
        image = erase_marks(image)
    if field is not None and mask is not None:
        image, mask, scan = field.of(image), field.of(mask), field.fitted(image.shape)
    image = other_signal(rng, image)
    if rng.random() < MARKED:
        image = draw_marks(rng, image, scan, mask)
    return replace(sample, image=image, mask=mask, lost_its_lesion=emptied)
