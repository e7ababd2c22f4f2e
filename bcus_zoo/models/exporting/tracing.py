"""From torch to ONNX graphs of fixed size: a network's `score`, and a calibration."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bcus_zoo.evaluation.calibration import Calibration
from bcus_zoo.models.base import UltrasoundModule
from bcus_zoo.models.exporting.assembly import OPSET, simplified


class _Traceable(TorchFunctionMode):
    """Rewrites the calls that do not survive the way to onnxruntime."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.sigmoid, Tensor.sigmoid) and len(args) == 1:
            # onnxruntime's is off by 1e-7 however small the result, which shows once a faint map is rescaled.
            return (1 + (-args[0]).exp()).reciprocal()
        # The tracer crashes on a fill of True or False, as in `present`.
        if function is torch.full and len(args) == 2 and isinstance(args[1], bool):
            return torch.full(args[0], int(args[1]), **{"dtype": torch.bool, **(kwargs or {})})
        return function(*args, **(kwargs or {}))


class _Scoring(nn.Module):
    def __init__(self, model: UltrasoundModule, keys: Sequence[str], with_boxes: bool) -> None:
        super().__init__()
        self.model, self.keys, self.with_boxes = model, keys, with_boxes

    def forward(self, *entries: Tensor) -> dict[str, Tensor]:
        with _Traceable():
            scores = self.model.score(dict(zip(self.keys, entries, strict=True)))
        found = {"probabilities": scores.logits.float().softmax(1)}
        if self.with_boxes and scores.boxes is not None:
            found["boxes"] = scores.boxes[0]
        if scores.masks is not None:
            found["map"] = scores.masks
        return found


class _Calibrating(nn.Module):
    def __init__(self, calibration: Calibration) -> None:
        super().__init__()
        self.calibration = calibration

    def forward(self, raw: Tensor) -> dict[str, Tensor]:
        return {"probabilities": self.calibration.apply(raw, torch)}


def traced_network(model: UltrasoundModule, with_boxes: bool) -> onnx.GraphProto:
    """From those entries of a batch of one that the network reads, to its raw probabilities.

    It also gives the lesion's `map` and, if they are wanted, the `boxes`, where the network has them.
    """
    spec = model.prediction_spec
    batch = {"image": torch.full((1, 3, *spec.size), 0.5)}
    if spec.mask:
        batch |= {"mask": torch.ones(1, 1, *spec.size), "has_mask": torch.tensor([True])}
    if spec.elastogram:
        batch["elastogram"] = batch["image"].clone()
        batch |= {"has_image": torch.tensor([True]), "has_elastogram": torch.tensor([True])}
    return _traced(_Scoring(model, list(batch), with_boxes), batch)


def traced_calibration(calibration: Calibration) -> onnx.GraphProto:
    classes = len(calibration.classes)
    return _traced(_Calibrating(calibration), {"raw": torch.full((1, classes), 1 / classes)})


def _traced(module: nn.Module, inputs: Mapping[str, Tensor]) -> onnx.GraphProto:
    file, example = io.BytesIO(), tuple(inputs.values())
    module.eval()
    # The tracer warns of every size that it fixes. What it gets wrong, the comparison with `predict` finds.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            example,
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(module(*example)),
            opset_version=OPSET,
            # torch.export takes many times as long, and refuses a branch on the value of a buffer.
            dynamo=False,
        )
    graph = simplified(onnx.load_from_string(file.getvalue())).graph
    # An input of which only the size was read is now used no more.
    read = _values_read(graph)
    for unused in [value for value in graph.input if value.name not in read]:
        graph.input.remove(unused)
    return graph


def _values_read(graph: onnx.GraphProto) -> set[str]:
    branches = (attribute.g for node in graph.node for attribute in node.attribute)
    return {name for node in graph.node for name in node.input}.union(*map(_values_read, branches))
