"""Conversion to FP16 with explicit types in the graph, as a strongly typed TensorRT build needs.

ONNX Runtime's converter cannot be used: it casts to FP16 between two nodes that it was told to keep in FP32.
"""

from collections.abc import Collection

import numpy as np
from onnx import NodeProto, TensorProto, helper

from pvedge.deploy.quantisation.trunk import LAYERS, Initializers, Trunk, replace_nodes

FP16_MAX = float(np.finfo(np.float16).max)

# Sums of squares, exponentials and divisions are left out: they overflow or cancel.
_SAFE_IN_FP16 = LAYERS | {
    *("Add", "Mul", "Sub", "BatchNormalization", "AveragePool", "GlobalAveragePool", "MaxPool", "ReduceMean"),
    *("Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"),
    *("Concat", "Flatten", "Gather", "Pad", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"),
}


def to_fp16(graph: bytes, large: Collection[str] = ()) -> bytes:
    """`graph` with its trunk in FP16. A node that touches one of the `large` activations stays in FP32."""
    trunk = Trunk.of(graph)
    model = trunk.copy()
    constants = Initializers(model)
    in_fp16 = {node.name for node in trunk.nodes if _fits(node, trunk, constants, large)}
    outputs = {each.name for each in model.graph.output}
    needed_in_fp32 = {
        name for node in model.graph.node if node.name not in in_fp16 for name in node.input
    } | outputs
    nodes, converted = [], set[str]()
    for node in model.graph.node:
        if node.name not in in_fp16:
            nodes.append(node)
            continue
        for name in dict.fromkeys(node.input):
            if name in constants and name in trunk.floats:
                constants[_half(name)] = constants[name].astype(np.float16)
            elif name in trunk.floats and name not in converted:
                nodes.append(_cast(name, _half(name), TensorProto.FLOAT16))
        converted.update(node.input, node.output)
        widened = [name for name in node.output if name in needed_in_fp32 and name in trunk.floats]
        for names in (node.input, node.output):
            names[:] = [_half(name) if name in trunk.floats else name for name in names]
        nodes += [node, *(_cast(_half(name), name, TensorProto.FLOAT) for name in widened)]
    replace_nodes(model.graph, nodes)
    model.graph.ClearField("value_info")
    return bytes(model.SerializeToString())


def _fits(node: NodeProto, trunk: Trunk, constants: Initializers, large: Collection[str]) -> bool:
    if node.op_type not in _SAFE_IN_FP16 or any(name in large for name in (*node.input, *node.output)):
        return False
    weights = (constants[name] for name in node.input if name in constants and name in trunk.floats)
    return all(np.abs(each).max(initial=0) <= FP16_MAX for each in weights)


def _half(name: str) -> str:
    return f"{name}/fp16"


def _cast(source: str, target: str, to: int) -> NodeProto:
    return helper.make_node("Cast", [source], [target], name=f"{target}/Cast", to=to)
