"""From a function in ONNX Script to a file."""

from pathlib import Path
from typing import Any

import onnx
import onnx_ir
from onnx_ir.passes.common import DeduplicateHashedInitializersPass
from onnxscript import optimizer

from pvedge._internal.files import atomic_write


def build(script: Any, outputs: list[str], *functions: onnx.FunctionProto) -> bytes:
    """One flat graph of standard operators. `functions` are those that the script calls by name."""
    proto = script.to_model_proto(ir_version=10)
    proto.functions.extend(functions)
    model = onnx_ir.from_proto(proto)
    optimizer.inline(model)
    # Knowing every type lets the optimiser cast the constants now, and not in each run.
    model = onnx_ir.from_proto(onnx.shape_inference.infer_shapes(onnx_ir.to_proto(model)))
    optimizer.optimize(model)
    DeduplicateHashedInitializersPass()(model)
    for node in model.graph.all_nodes():
        for value in node.outputs:
            value.name = f"_{value.name}" if value.name in outputs else value.name
    for output, name in zip(model.graph.outputs, outputs, strict=True):
        output.name = name
    model.opset_imports.clear()
    model.opset_imports[""] = 18
    for node in model.graph.all_nodes():
        node.metadata_props.clear()
        for value in node.outputs:  # Some inferred types in branches are wrong, and runtimes infer their own.
            if not value.is_graph_output():
                value.type = value.shape = None
    return bytes(onnx_ir.to_proto(model).SerializeToString())


def save(graph: bytes, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(graph)
