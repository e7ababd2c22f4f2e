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
from bcus_zoo.io.geometry import Box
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
    """

    logits: Tensor
    loss: Tensor | None = None
    boxes: list[Tensor] | None = None


@dataclass
class _Prepared:
    item: dict[str, Any]
    placement: Placement
    hash: NDArray[np.uint8]
    true_boxes: tuple[Box, ...] | None


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Eval mode for a while. Each layer gets its own mode back, so a frozen one stays frozen."""
    modes = [(layer, layer.training) for layer in module.modules()]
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
        return _Prepared(
            as_item(sample, spec, model.classes), sample.placement, image_hash(loaded.pixels), truth
        )

    probabilities, hashes, boxes, true_boxes = [], [], [], []
    stream = map_cases(prepare, cohort, "Predicting")
    with evaluating(model), torch.no_grad():
        while chunk := list(islice(stream, batch_size)):
            scores = model.score(model.placed(collate([prepared.item for prepared in chunk])))
            probabilities.append(scores.logits.cpu().double().softmax(1).numpy())
            hashes += [prepared.hash for prepared in chunk]
            for prepared, found in zip(chunk, scores.boxes or (), strict=scores.boxes is not None):
                boxes.append(_in_original(found.float().cpu().numpy(), prepared.placement))
                true_boxes.append(prepared.true_boxes)
    details = {"boxes": boxes, "true_boxes": true_boxes} if boxes else {}
    return RawOutput(np.concatenate(probabilities), np.stack(hashes), details)


def _in_original(found: NDArray[np.float32], placement: Placement) -> NDArray[np.float32]:
    corners = placement.boxes_to_original(found[:, :4])
    # A box that lay wholly in the padding has no area left.
    return np.hstack([corners, found[:, 4:]])[(corners[:, 2:] > corners[:, :2]).all(1)]
