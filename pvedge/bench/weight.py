"""How much a graph holds and computes."""

import math

import onnx

from pvedge.backends.onnx_runtime import open_session
from pvedge.model import Model

_PRODUCTS = ("Conv", "Gemm", "MatMul")


def weigh(model: Model) -> dict[str, float]:
    """Millions of numbers in the graph, and GFLOPs for one crop: 2 x its multiply-accumulates.

    The shapes come from a run, because shape inference gives up on some transformers.
    """
    proto = onnx.load_from_string(model.graph)
    graph = proto.graph
    parameters = sum(math.prod(tensor.dims) for tensor in graph.initializer)
    products = [node for node in graph.node if node.op_type in _PRODUCTS]
    names = list({name for node in products for name in (*node.input[:2], node.output[0])})
    for name in names:
        graph.node.append(onnx.helper.make_node("Shape", [name], [f"{name}/shape"]))
        graph.output.append(onnx.helper.make_tensor_value_info(f"{name}/shape", onnx.TensorProto.INT64, None))
    session = open_session(proto.SerializeToString())
    measured = session.run([f"{name}/shape" for name in names], {"crops": model.self_test.crops[:1]})
    shapes = {name: shape.tolist() for name, shape in zip(names, measured, strict=False)}

    def accumulates(node: onnx.NodeProto) -> int:
        left, right, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        return int(math.prod(result) * (math.prod(right[1:]) if node.op_type == "Conv" else left[-1]))

    return {"params_m": parameters / 1e6, "gflops": 2 * sum(map(accumulates, products)) / 1e9}
