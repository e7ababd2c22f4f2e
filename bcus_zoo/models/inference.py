"""Running a network over a cohort, with no Trainer and in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bcus_zoo.cohorts.case import Case
from bcus_zoo.cohorts.cohort import Cohort
from bcus_zoo.cohorts.loading import map_cases
from bcus_zoo.datamodules.batch import as_item, collate
from bcus_zoo.datamodules.placement import Placement
from bcus_zoo.datamodules.samples import load_for, make_sample
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.io.geometry import Box
from bcus_zoo.models.folding import folded
from bcus_zoo.models.raw_output import LesionMap, RawOutput

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule

CPU_BATCH = 8
"""More images at a time than this, or than threads, only push the feature maps out of the cache."""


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
    true_boxes: tuple[Box, ...] | None


@contextmanager
def evaluating(*modules: nn.Module) -> Iterator[None]:
    """Eval mode for a while. Each layer gets its own mode back, so a frozen one stays frozen."""
    modes = [(layer, layer.training) for module in modules for layer in module.modules()]
    if any(training for _, training in modes):
        for module in modules:
            module.eval()
    try:
        yield
    finally:
        for layer, training in modes:
            if layer.training != training:  # setting it is slow enough to show on one image
                layer.training = training


def score_cohort(model: "UltrasoundModule", cohort: Cohort, batch_size: int) -> RawOutput:
    spec = model.prediction_spec
    if model.device.type == "cpu":
        batch_size = min(batch_size, max(CPU_BATCH, torch.get_num_threads()))
    probabilities, boxes, true_boxes, maps = [], [], [], []
    stream = map_cases(partial(_prepared, spec, model.classes), cohort)
    with evaluating(model), torch.no_grad():
        while chunk := list(islice(stream, batch_size)):
            scores = model.score(model.placed(collate([prepared.item for prepared in chunk])))
            probabilities.append(scores.logits.cpu().double().softmax(1).numpy())
            for prepared, found in zip(chunk, scores.boxes or (), strict=scores.boxes is not None):
                boxes.append(_in_original(found.float().cpu().numpy(), prepared.placement))
                true_boxes.append(prepared.true_boxes)
            for prepared, mask in zip(chunk, () if scores.masks is None else scores.masks, strict=False):
                maps.append(LesionMap(mask[0].float().cpu().numpy(), prepared.placement))
    details = {"boxes": boxes, "true_boxes": true_boxes} if boxes else {}
    return RawOutput(np.concatenate(probabilities), details, maps)


def streamlined(model: Any, example: Cohort) -> Any:
    """On a CPU, a copy of the network with its batch norms folded away."""
    if model.device.type != "cpu" or model.dtype != torch.float32:
        return model
    batch = model.placed(collate([_prepared(model.prediction_spec, model.classes, example[0]).item]))
    with evaluating(model):
        return folded(model, lambda network: network.score(batch).logits)


def _prepared(spec: InputSpec, classes: Sequence[str], case: Case) -> _Prepared:
    loaded = load_for(case, spec)
    sample, (left, top) = make_sample(loaded, spec), loaded.area[:2]
    truth = loaded.boxes and tuple(
        Box(box.left + left, box.top + top, box.right + left, box.bottom + top, box.label)
        for box in loaded.boxes
    )
    return _Prepared(as_item(sample, spec, classes), sample.placement, truth)


def _in_original(found: NDArray[np.float32], placement: Placement) -> NDArray[np.float32]:
    corners = placement.boxes_to_original(found[:, :4])
    # A box that lay wholly in the padding has no area left.
    return np.hstack([corners, found[:, 4:]])[(corners[:, 2:] > corners[:, :2]).all(1)]
