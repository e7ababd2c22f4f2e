"""A case decoded and resized for a model: everything before the first random transform."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.loading import LoadedCase, load_case
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.io.geometry import Pixels


@dataclass(frozen=True)
class Sample:
    """Arrays at the model's size. What the case lacks, or the model does not ask for, is `None`."""

    image: Pixels
    placement: Placement
    mask: Pixels | None = None
    boxes: NDArray[np.float32] | None = None
    box_labels: tuple[str | None, ...] = ()
    elastogram: Pixels | None = None
    elastogram_placement: Placement | None = None
    has_image: bool = True
    lost_its_lesion: bool = False  # to an augmentation, so that the label no longer holds


def load_for(case: Case, spec: InputSpec) -> LoadedCase:
    """Decode as much of a case as the model uses."""
    return load_case(case, annotations=spec.mask or spec.boxes, elastogram=spec.elastogram)


def make_sample(loaded: LoadedCase, spec: InputSpec) -> Sample:
    placement = Placement.of(loaded.area, loaded.size, spec)
    mask = boxes = elastogram = elastogram_placement = None
    if spec.mask and loaded.mask is not None:
        mask = _mask_to_input(loaded.mask.astype(np.uint8), placement)
    if spec.boxes and loaded.boxes is not None:
        boxes = placement.boxes_to_input(np.array([box[:4] for box in loaded.boxes]))
    if spec.elastogram and loaded.elastogram is not None and loaded.elastogram_place is not None:
        elastogram_placement = Placement.of(*loaded.elastogram_place, spec)
        elastogram = elastogram_placement.picture_to_input(loaded.elastogram)
    return Sample(
        image=placement.picture_to_input(loaded.pixels),
        placement=placement,
        mask=mask,
        boxes=boxes,
        box_labels=tuple(box.label for box in loaded.boxes or ()) if spec.boxes else (),
        elastogram=elastogram,
        elastogram_placement=elastogram_placement,
        has_image=loaded.has_image,
    )


def prepare(case: Case, spec: InputSpec) -> Sample:
    return make_sample(load_for(case, spec), spec)


def _mask_to_input(mask: Pixels, placement: Placement) -> Pixels:
    cover = placement.picture_to_input(mask * np.uint8(255))
    # Half of the peak rather than of 255, or a lesion smaller than an input pixel would vanish.
    return (cover > cover.max() // 2).astype(np.uint8)
