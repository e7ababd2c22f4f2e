"""A model as one ONNX graph: pixels in; probabilities, diagnosis, and boxes or mask out."""

import json
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto

from bcus_zoo import __version__
from bcus_zoo.datamodules.spec import InputSpec
from bcus_zoo.evaluation.diagnosis import positive_class
from bcus_zoo.models.ensemble import Ensemble
from bcus_zoo.models.exporting import resizing
from bcus_zoo.models.exporting.assembly import Assembly
from bcus_zoo.models.exporting.entrance import Entrance
from bcus_zoo.models.exporting.tracing import traced_calibration, traced_network
from bcus_zoo.models.zoo_model import ZooModel

DESCRIPTION = (
    "A breast-ultrasound model from bcus-zoo. For research, not a medical device. It takes one upright 8-bit "
    "scan (height x width x channels, RGB order), cut to its scan area. It does not check that it is a scan."
)


class _Answers(NamedTuple):
    """The names of 1×classes probabilities, of boxes over the original, and of a map over `spec`'s input."""

    probabilities: str
    boxes: str | None
    map: str | None
    spec: InputSpec


def as_onnx(model: ZooModel) -> ModelProto:
    """The graph of a network, or of an ensemble of networks, that is in fp32 on the CPU."""
    assembly = Assembly()
    entrance = Entrance(assembly, model)
    found = _answers(model, assembly, entrance, with_boxes=True)
    probabilities = assembly.apply("Squeeze", found.probabilities, assembly.constant([0]))
    assembly.output("probabilities", probabilities, TensorProto.FLOAT, [len(model.classes)])
    chosen, names = _diagnosis(model, assembly, probabilities), np.array(model.classes, object)
    assembly.output("predicted", assembly.pick(names, chosen), TensorProto.STRING, [])
    if found.boxes:
        assembly.output("boxes", found.boxes, TensorProto.FLOAT, ["found", 6])
    if found.map:
        shown = assembly.apply("Mul", found.map, assembly.pick(np.float32(names != "normal"), chosen))
        mask = assembly.call(resizing.mask_to_original, shown, *entrance.placement("image", found.spec))
        assembly.output("lesion_mask", mask, TensorProto.BOOL, ["height", "width"])
    assembly.output("has_border", entrance.has_border(), TensorProto.BOOL, [])
    metadata = {
        "model": model.name,
        "library_version": __version__,
        "classes": json.dumps(model.classes),
        "positive_class": positive_class(model.classes),
        "threshold": json.dumps(model.threshold),
        "optional_inputs": json.dumps(sorted(entrance.optional & entrance.pictures.keys())),
    }
    return assembly.finished(DESCRIPTION, metadata)


def _answers(model: ZooModel, assembly: Assembly, entrance: Entrance, with_boxes: bool) -> _Answers:
    if isinstance(model, Ensemble):
        each = [
            _answers(member, assembly, entrance, with_boxes and not position)
            for position, member in enumerate(model.members)
        ]
        found = _mean(each, assembly)
    else:
        found = _network_answers(model, assembly, entrance, with_boxes)
    if model.calibration is None:
        return found
    calibrated = assembly.splice(traced_calibration(model.calibration), {"raw": found.probabilities})
    return found._replace(probabilities=calibrated["probabilities"])


def _network_answers(model: Any, assembly: Assembly, entrance: Entrance, with_boxes: bool) -> _Answers:
    traced, spec = traced_network(model, with_boxes), model.prediction_spec
    layout = InputSpec(spec.size, spec.keep_aspect)
    found = assembly.splice(traced, {one.name: entrance.entry(one.name, layout) for one in traced.input})
    if boxes := found.get("boxes"):
        boxes = assembly.call(resizing.boxes_to_original, boxes, *entrance.placement("image", layout))
    return _Answers(found["probabilities"], boxes, found.get("map"), layout)


def _mean(each: list[_Answers], assembly: Assembly) -> _Answers:
    """As `Ensemble` has it: the first member's boxes, and the mean of the maps that lie as the first does."""
    spec = next((one.spec for one in each if one.map), each[0].spec)
    maps = [one.map for one in each if one.map and one.spec == spec]
    probabilities = assembly.apply("Mean", *(one.probabilities for one in each))
    return _Answers(probabilities, each[0].boxes, assembly.apply("Mean", *maps) if maps else None, spec)


def _diagnosis(model: ZooModel, assembly: Assembly, probabilities: str) -> str:
    """The position of the class that `decide` chooses."""
    apply, constant = assembly.apply, assembly.constant
    if model.threshold is not None:
        # The positive class is lifted above all the others from the threshold up, and sunk below it.
        reached = apply(
            "GreaterOrEqual", apply("Cast", probabilities, to=TensorProto.DOUBLE), constant(model.threshold)
        )
        moved = apply("Where", reached, constant(np.float32(2)), constant(np.float32(-1)))
        is_positive = constant(np.array(model.classes) == positive_class(model.classes))
        probabilities = apply("Where", is_positive, moved, probabilities)
    return apply("ArgMax", probabilities, keepdims=0)
