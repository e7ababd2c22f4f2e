"""Random changes that a scan could really show. The only module that imports albumentations.

There is no vertical flip and no large rotation: the skin is always on top, and shadows fall downward.
"""

import os
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from bcus_zoo.datamodules.other_scanners.sample import as_from_another_scanner
from bcus_zoo.datamodules.samples import Sample
from bcus_zoo.errors import InputError

# Importing albumentations otherwise asks the network for its newest version.
with patch.dict(os.environ, NO_ALBUMENTATIONS_UPDATE="1"):
    import albumentations as A


def _probe_moves() -> list[Any]:
    return [
        A.HorizontalFlip(),
        A.Affine(
            scale=(0.85, 1.25),
            keep_ratio=True,
            translate_percent={"x": (-0.08, 0.08), "y": (-0.06, 0.06)},
            rotate=(-10, 10),
            p=0.8,
        ),
    ]


def _ultrasound() -> list[Any]:
    return [*_probe_moves(), A.RandomGamma((70, 140), p=0.5), A.RandomBrightnessContrast(0.1, 0.25, p=0.7)]


def _shear_scale_flip() -> list[Any]:
    return [A.HorizontalFlip(), A.Affine(scale=(0.8, 1.25), keep_ratio=True, shear=(-8, 8), p=0.8)]


POLICIES: dict[str, Callable[[], list[Any]]] = {
    "ultrasound": _ultrasound,
    "other-scanners": _probe_moves,
    "shear-scale-flip": _shear_scale_flip,
    "none": list,
}

Policy = str | Sequence[Any]
"""A name in `POLICIES`, or albumentations transforms."""


class Augmentation:
    """Applies a policy to a sample, moving its mask, boxes and elastogram with the image."""

    def __init__(self, policy: Policy = "ultrasound", outlined: float = 1.0) -> None:
        if isinstance(policy, str) and policy not in POLICIES:
            raise InputError(f'There is no augmentation "{policy}". Choose one of {", ".join(POLICIES)}.')
        transforms = POLICIES[policy]() if isinstance(policy, str) else list(policy)
        # As a mask, the elastogram takes the geometry but keeps its colours, which are measurements.
        shared = {"additional_targets": {"elastogram": "mask"}, "strict": True}
        self._plain = A.Compose(transforms, **shared)
        self._transforms, self._shared = transforms, shared
        self._with_boxes: A.Compose | None = None
        self._changes_scanner, self._outlined = policy == "other-scanners", outlined

    def __call__(self, sample: Sample) -> Sample:
        if self._changes_scanner:
            sample = as_from_another_scanner(np.random.default_rng(_drawn_seed()), sample, self._outlined)
        pictures = {name: getattr(sample, name) for name in ("image", "mask", "elastogram")}
        inputs = {name: picture for name, picture in pictures.items() if picture is not None}
        if sample.boxes is None or not len(sample.boxes):
            changed = self._run(self._plain, inputs)
        else:
            numbers = np.arange(len(sample.boxes))
            changed = self._run(self._box_pipeline(), {**inputs, "bboxes": sample.boxes, "numbers": numbers})
            if len(changed["bboxes"]) < len(numbers):
                return sample  # a lesion left the frame
            changed["boxes"] = np.asarray(changed.pop("bboxes"), np.float32)
            del changed["numbers"]
        if sample.mask is not None and sample.mask.any() and not changed["mask"].any():
            return sample  # the label would describe a lesion that is no longer there
        return replace(sample, **changed)

    def _box_pipeline(self) -> A.Compose:
        if self._with_boxes is None:
            boxes = A.BboxParams("pascal_voc", label_fields=["numbers"], clip=True, min_visibility=0.3)
            self._with_boxes = A.Compose(self._transforms, bbox_params=boxes, **self._shared)
        return self._with_boxes

    @staticmethod
    def _run(pipeline: A.Compose, inputs: dict[str, Any]) -> dict[str, Any]:
        # Left to itself, albumentations repeats one sequence in every worker and every epoch.
        # Its `set_random_seed` gives each transform the same draws, so that all apply together or none does.
        seed = _drawn_seed()
        pipeline.set_random_state(np.random.default_rng(seed), random.Random(seed))
        return pipeline(**inputs)


def _drawn_seed() -> int:
    return int(torch.randint(2**31, ()))
