"""Grad-CAM (Selvaraju et al., 2017) for any network of the zoo."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from bcus_zoo.cohorts.case import Case
from bcus_zoo.datamodules.batch import as_item, collate
from bcus_zoo.datamodules.samples import prepare
from bcus_zoo.errors import InputError
from bcus_zoo.evaluation.predictions import Predictions
from bcus_zoo.models.inference import evaluating
from bcus_zoo.models.layers import Encoder, NoFeatureMap

if TYPE_CHECKING:
    from bcus_zoo.models.base import UltrasoundModule

AsMap = Callable[[Tensor], Tensor]


def unchanged(values: Tensor) -> Tensor:
    return values


def layers_to_explain(network: nn.Module) -> list[tuple[nn.Module, AsMap]]:
    """The last feature map of each timm encoder; in a network without one, the last convolution."""
    if encoders := [layer for layer in network.modules() if isinstance(layer, Encoder)]:
        return [(encoder.cam_layer, encoder.as_map) for encoder in encoders]
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    return [(layer, unchanged) for layer in convolutions[-1:]]


def grad_cam(model: "UltrasoundModule", case: Case, target: str | None, branch: str) -> NDArray[np.float32]:
    if target is not None and target not in model.classes:
        raise InputError(f'The model has no class "{target}". Choose one of {", ".join(model.classes)}.')
    spec = model.prediction_spec
    sample = prepare(case, spec)
    placement = {"image": sample.placement, "elastogram": sample.elastogram_placement}.get(branch)
    if placement is None:
        raise InputError(f'{case.name}: {model.name} takes no "{branch}" from it. Use branch="image".')
    # Lightning's test and predict loops run in inference mode, where nothing has a gradient.
    with torch.inference_mode(False), torch.enable_grad(), evaluating(model), _frozen(model):
        batch = model.placed(collate([as_item(sample, spec, model.classes)]))
        # Only what depends on this input gets a gradient. That picks the branch, and passes frozen layers.
        batch[branch].requires_grad_()
        with _recording(model.cam_layers()) as recorded:
            logits = model.logits(batch)[0].float()
        if not recorded:
            raise NoFeatureMap(f'{model.name} has no feature map on "{branch}". Override its cam_layers().')
        chosen = model.classes.index(target or _predicted(model, logits))
        log_odds = logits[chosen] - torch.cat([logits[:chosen], logits[chosen + 1 :]]).logsumexp(0)
        gradients = torch.autograd.grad(log_odds, [values for values, _ in recorded], materialize_grads=True)
    heat = torch.zeros(spec.size)
    for (values, as_map), gradient in zip(recorded, gradients, strict=True):
        weighted = as_map(values.detach()).float() * as_map(gradient).float().mean((2, 3), keepdim=True)
        heat += F.interpolate(weighted.sum(1, keepdim=True).relu().cpu(), spec.size, mode="bilinear")[0, 0]
    original = placement.map_to_original(heat.numpy())
    return original / original.max() if original.max() > 0 else original


def _predicted(model: "UltrasoundModule", logits: Tensor) -> str:
    probabilities = model.calibrated(logits.detach().cpu().double().softmax(0)[None].numpy())
    return str(Predictions(probabilities, model.classes, threshold=model.threshold).predicted[0])


@contextmanager
def _frozen(model: nn.Module) -> Iterator[None]:
    with ExitStack() as undo:
        for parameter in model.parameters():
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
            parameter.requires_grad_(False)
        yield


@contextmanager
def _recording(layers: list[tuple[nn.Module, AsMap]]) -> Iterator[list[tuple[Tensor, AsMap]]]:
    recorded: list[tuple[Tensor, AsMap]] = []

    def record(as_map: AsMap, layer: nn.Module, inputs: Any, output: Tensor | list[Tensor]) -> None:
        outputs = [output] if isinstance(output, Tensor) else output
        recorded.extend((values, as_map) for values in outputs if values.requires_grad)

    with ExitStack() as hooks:
        for layer, as_map in layers:
            hooks.enter_context(layer.register_forward_hook(partial(record, as_map)))
        yield recorded
