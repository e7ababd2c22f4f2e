"""Running a network over a cohort, with no Trainer and in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import map_cases
from bcus_zoo.cohorts.seen import image_hash
from bcus_zoo.datamodules.batch import as_item, collate
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.samples import load_for, make_sample
from bcus_zoo.errors import InputError
from bcus_zoo.io.geometry import Box, Mask
from bcus_zoo.io.regions import dice_of, outlines_of
from bcus_zoo.models.zoo_model import RawOutput

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule


@dataclass
class Scores:
    """What a network says of a batch.

    Attributes:
        logits: B×classes.
        loss: The validation loss, where that is more than the cross-entropy of the logits.
        boxes: For each image K×6: xyxy in the input's pixels, score, and position in the classes.
        masks: B×1×H×W probabilities of the lesion, over the input.
    """

    logits: Tensor
    loss: Tensor | None = None
    boxes: list[Tensor] | None = None
    masks: Tensor | None = None


@dataclass
class _Prepared:
    item: dict[str, Any]
    placement: Placement
    hash: NDArray[np.uint8]
    true_boxes: tuple[Box, ...] | None
    true_mask: Mask | None


@contextmanager
def evaluating(*modules: nn.Module) -> Iterator[None]:
    """Eval mode for a while. Each layer gets its own mode back, so a frozen one stays frozen."""
    modes = [(layer, layer.training) for module in modules for layer in module.modules()]
    for module in modules:
        module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            layer.training = training


def score_cohort(model: "UltrasoundModule", cohort: Cohort, batch_size: int) -> RawOutput:
    if batch_size < 1:
        raise InputError(f"The batch size is {batch_size}. Make it 1 or more.")
    spec = model.prediction_spec

    def prepare(case: Case) -> _Prepared:
        loaded = load_for(case, spec)
        sample, (left, top) = make_sample(loaded, spec), loaded.area[:2]
        truth = None
        if loaded.boxes is not None:
            truth = tuple(
                Box(box.left + left, box.top + top, box.right + left, box.bottom + top, box.label)
                for box in loaded.boxes
            )
        item = as_item(sample, spec, model.classes)
        return _Prepared(item, sample.placement, image_hash(loaded.pixels), truth, loaded.mask)

    probabilities, hashes, boxes, true_boxes, outlines, dice = [], [], [], [], [], []
    stream = map_cases(prepare, cohort, "Predicting")
    with evaluating(model), torch.no_grad():
        while chunk := list(islice(stream, batch_size)):
            scores = model.score(model.placed(collate([prepared.item for prepared in chunk])))
            probabilities.append(scores.logits.cpu().double().softmax(1).numpy())
            hashes += [prepared.hash for prepared in chunk]
            for prepared, found in zip(chunk, scores.boxes or (), strict=scores.boxes is not None):
                boxes.append(_in_original(found.float().cpu().numpy(), prepared.placement))
                true_boxes.append(prepared.true_boxes)
            for prepared, mask in zip(chunk, () if scores.masks is None else scores.masks, strict=False):
                area = prepared.placement.area
                region = prepared.placement.map_to_original(mask[0].float().cpu().numpy())[area.slices] > 0.5
                outlines.append(outlines_of(region, area))
                dice.append(dice_of(region, prepared.true_mask))
    details: dict[str, Any] = {"boxes": boxes, "true_boxes": true_boxes} if boxes else {}
    if outlines:
        details |= {"outlines": outlines, "dice": None if np.isnan(dice).all() else dice}
    return RawOutput(np.concatenate(probabilities), np.stack(hashes), details)


def _in_original(found: NDArray[np.float32], placement: Placement) -> NDArray[np.float32]:
    corners = placement.boxes_to_original(found[:, :4])
    # A box that lay wholly in the padding has no area left.
    return np.hstack([corners, found[:, 4:]])[(corners[:, 2:] > corners[:, :2]).all(1)]
