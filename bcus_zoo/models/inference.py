"""Running a network over a cohort, with no Trainer and in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import prod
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
from bcus_zoo.models.raw_output import LesionMap, RawOutput
from bcus_zoo.models.streamlining.lanes import in_lanes
from bcus_zoo.models.streamlining.twin import KNOWN_CODE, is_customised, kept_twin, new_twin, with_children

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule

CPU_BATCH = 8
"""More images at a time than this, or than threads, only push the feature maps out of the cache."""
LANE_PIXELS = 2**21
"""The most in a batch, where several are under way at once."""
REPLAYS = "_replays"
"""Marks a twin that holds no code of a user's, so that several threads may run it at once."""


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
    prepare = partial(_prepared, model.prediction_spec, model.classes)
    if vars(model).get(REPLAYS):
        fitting = max(1, LANE_PIXELS // prod(model.prediction_spec.size))
        batches = _batches(cohort.cases, min(batch_size, CPU_BATCH, fitting))
        return RawOutput.joined(in_lanes(lambda cases: _scored(model, list(map(prepare, cases))), batches))
    if model.device.type == "cpu":
        batch_size = min(batch_size, max(CPU_BATCH, torch.get_num_threads()))
    stream = map_cases(prepare, cohort)
    with evaluating(model):
        chunks = iter(lambda: list(islice(stream, batch_size)), [])
        return RawOutput.joined(_scored(model, chunk) for chunk in chunks)


def streamlined(model: Any, precision: str, many: bool) -> Any:
    """See `ZooModel.streamlined`."""
    if precision == "bf16":
        twin = with_children(model, {})
        twin.raw_output = torch.autocast(model.device.type, torch.bfloat16)(model.raw_output)
        return twin
    if model.device.type != "cpu" or model.dtype != torch.float32 or torch.is_autocast_enabled("cpu"):
        return model
    if is_customised(model, inside=False):
        return model
    is_ours = type(model).__module__.startswith(KNOWN_CODE)
    if is_ours and (network := kept_twin(model.network, precision == "auto" and cpu_has_bf16())) is not None:
        twin = with_children(model, {"network": network})
        vars(twin).update({REPLAYS: True, "training": False})
        return twin
    if many and not is_customised(model.network):
        return with_children(model, {"network": new_twin(model.network)})
    return model


def cpu_has_bf16() -> bool:
    """Real instructions only: emulated bf16 is far slower than fp32."""
    if not torch.backends.mkldnn.is_available() or not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return False
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def _batches(cases: tuple[Case, ...], size: int) -> list[tuple[Case, ...]]:
    """Every size of batch needs a tape of its own, so the cases that are left over go one by one."""
    end = len(cases) - len(cases) % size
    return [cases[start : start + size] for start in range(0, end, size)] + [(case,) for case in cases[end:]]


@torch.no_grad()
def _scored(model: "UltrasoundModule", chunk: list[_Prepared]) -> RawOutput:
    scores = model.score(model.placed(collate([prepared.item for prepared in chunk])))
    output = RawOutput(scores.logits.cpu().double().softmax(1).numpy())
    if scores.boxes is not None:
        pairs = zip(chunk, scores.boxes, strict=True)
        output.details["boxes"] = [
            _in_original(found.float().cpu().numpy(), own.placement) for own, found in pairs
        ]
        output.details["true_boxes"] = [prepared.true_boxes for prepared in chunk]
    if scores.masks is not None:
        masks = zip(chunk, scores.masks[:, 0].float().cpu().numpy(), strict=True)
        output.maps = [LesionMap(mask, prepared.placement) for prepared, mask in masks]
    return output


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
