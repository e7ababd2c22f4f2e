"""Joining traced graphs and ONNX functions into one file."""

import tempfile
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import ArrayLike
from onnx import GraphProto, ModelProto, TensorProto, compose, helper, inliner, numpy_helper

OPSET = 18
IR_VERSION = 8
"""The oldest that has this opset, so that old runtimes open the file."""


class Assembly:
    """A graph that is being built. Its values go by their names."""

    def __init__(self) -> None:
        self.graph = GraphProto(name="bcus-zoo")
        self._functions: dict[str, onnx.FunctionProto] = {}
        self._names = (f"v{number}" for number in count())

    def input(self, name: str, shape: Sequence[str | int]) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, TensorProto.UINT8, shape))
        return name

    def output(self, name: str, value: str, kind: int, shape: Sequence[str | int]) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, kind, shape))

    def constant(self, values: ArrayLike) -> str:
        name = next(self._names)
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """One of ONNX's own operators."""
        result = next(self._names)
        self.graph.node.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def pick(self, table: ArrayLike, index: str) -> str:
        return self.apply("Gather", self.constant(table), index)

    def call(self, function: Any, *inputs: str) -> Any:
        """An ONNX Script function: the name of its result, or a list of them."""
        # Only a whole model lists the functions that this one calls.
        self._functions |= {callee.name: callee for callee in function.to_model_proto().functions}
        own = self._functions[function.name] = function.to_function_proto()
        results = [next(self._names) for _ in own.output]
        self.graph.node.append(helper.make_node(own.name, inputs, results, domain=own.domain))
        return results if len(results) > 1 else results[0]

    def splice(self, traced: GraphProto, inputs: Mapping[str, str]) -> dict[str, str]:
        """Run a whole graph on these values, and give its outputs by name."""
        prefix = f"{next(self._names)}/"
        part = compose.add_prefix_graph(traced, prefix)
        for wanted in traced.input:
            self.graph.node.append(
                helper.make_node("Identity", [inputs[wanted.name]], [prefix + wanted.name])
            )
        self.graph.node.extend(part.node)
        self.graph.initializer.extend(part.initializer)
        return {found.name: prefix + found.name for found in traced.output}

    def provided(self, condition: str, value: str, message: str) -> str:
        """`value`, if the condition holds.

        ONNX cannot raise. But an index out of range stops a run, and the error quotes the node's name.
        """
        index = self.apply("Cast", self.apply("Not", condition), to=TensorProto.INT64)
        checked = self.apply(
            "Gather", self.apply("Unsqueeze", value, self.constant([0])), index, name=message
        )
        return self.apply("Squeeze", checked, self.constant([0]))

    def finished(self, description: str, metadata: Mapping[str, str]) -> ModelProto:
        domains = {function.domain: 1 for function in self._functions.values()} | {"": OPSET}
        model = helper.make_model(
            self.graph,
            functions=list(self._functions.values()),
            opset_imports=[helper.make_opsetid(*domain) for domain in domains.items()],
            ir_version=IR_VERSION,
        )
        # Twice, because the functions' literals become foldable only once they have been given their types.
        graph = simplified(simplified(inliner.inline_local_functions(model))).graph
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="bcus-zoo",
            doc_string=description,
        )
        helper.set_model_props(model, dict(metadata))
        return model


def simplified(model: ModelProto) -> ModelProto:
    """With constants and batch norm folded. At this level onnxruntime keeps to standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4  # an error is raised as well
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "model.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        result = onnx.load(options.optimized_model_filepath)
    _without_notes(result.graph)
    return result


def _without_notes(graph: GraphProto) -> None:
    """Exporters note each node's source file, which would give away the user's paths."""
    graph.ClearField("value_info")
    graph.ClearField("doc_string")
    for node in graph.node:
        node.ClearField("doc_string")
        node.ClearField("metadata_props")
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _without_notes(attribute.g)
