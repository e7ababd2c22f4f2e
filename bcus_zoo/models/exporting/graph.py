"""A model as one ONNX graph: pixels in; probabilities, diagnosis, and boxes or mask out."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto

from bcus_zoo import __version__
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


def as_onnx(model: ZooModel) -> ModelProto:
    """The graph of a network, or of an ensemble of networks, that is in fp32 on the CPU."""
    assembly = Assembly()
    entrance = Entrance(assembly, model)
    found = _answers(model, assembly, entrance, locates=True)
    probabilities = assembly.apply("Squeeze", found["probabilities"], assembly.constant([0]))
    assembly.output("probabilities", probabilities, TensorProto.FLOAT, [len(model.classes)])
    assembly.output("predicted", _diagnosis(model, assembly, probabilities), TensorProto.STRING, [])
    if "boxes" in found:
        assembly.output("boxes", found["boxes"], TensorProto.FLOAT, ["found", 6])
    if "masks" in found:
        assembly.output("lesion_mask", found["masks"], TensorProto.BOOL, ["height", "width"])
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


def _answers(model: ZooModel, assembly: Assembly, entrance: Entrance, locates: bool) -> dict[str, str]:
    """1×classes calibrated `probabilities`; if it `locates`, also `boxes` or `masks` over the original."""
    if isinstance(model, Ensemble):
        each = [
            _answers(member, assembly, entrance, locates and not position)
            for position, member in enumerate(model.members)
        ]
        found = each[0] | {"probabilities": assembly.apply("Mean", *(one["probabilities"] for one in each))}
    else:
        found = _network_answers(model, assembly, entrance, locates)
    if model.calibration is not None:
        found |= assembly.splice(traced_calibration(model.calibration), {"raw": found["probabilities"]})
    return found


def _network_answers(model: Any, assembly: Assembly, entrance: Entrance, locates: bool) -> dict[str, str]:
    traced, spec = traced_network(model, locates), model.prediction_spec
    found = assembly.splice(traced, {value.name: entrance.entry(value.name, spec) for value in traced.input})
    for name, to_original in (("boxes", resizing.boxes_to_original), ("masks", resizing.mask_to_original)):
        if name in found:
            found[name] = assembly.call(to_original, found[name], *entrance.placement("image", spec))
    return found


def _diagnosis(model: ZooModel, assembly: Assembly, probabilities: str) -> str:
    """The name of the class that `decide` chooses."""
    apply, constant = assembly.apply, assembly.constant
    if model.threshold is not None:
        # The positive class is lifted above all the others from the threshold up, and sunk below it.
        reached = apply(
            "GreaterOrEqual", apply("Cast", probabilities, to=TensorProto.DOUBLE), constant(model.threshold)
        )
        moved = apply("Where", reached, constant(np.float32(2)), constant(np.float32(-1)))
        is_positive = constant(np.array(model.classes) == positive_class(model.classes))
        probabilities = apply("Where", is_positive, moved, probabilities)
    names = constant(np.array(model.classes, object))
    return apply("Gather", names, apply("ArgMax", probabilities, keepdims=0))
