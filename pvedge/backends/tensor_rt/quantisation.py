"""The INT8 graphs that TensorRT takes: symmetric int8 Q/DQ pairs around float operators."""

from typing import Any

_CPU_OPERATORS = ("QLinear", "QGemm", "DynamicQuantize", "ConvInteger", "MatMulInteger")


def graph_obstacle(graph: bytes) -> str | None:
    """Why TensorRT would refuse this graph's quantisation; None if it would not."""
    import onnx

    parsed = onnx.load_from_string(graph).graph
    constants = {tensor.name: tensor for tensor in parsed.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in parsed.node if node.op_type == "Constant"}
    faults = {fault for node in parsed.node if (fault := _fault(node, constants))}
    if not faults:
        return None
    return (
        f"this INT8 graph was quantised for a CPU ({', '.join(sorted(faults))}), and TensorRT needs "
        "symmetric int8: run `pvedge export --to tensorrt --precision int8` or `pvedge optimize` "
        "on the FP32 model"
    )


def _fault(node: Any, constants: dict[str, Any]) -> str | None:
    from onnx.numpy_helper import to_array

    if node.op_type.startswith(_CPU_OPERATORS):
        return "integer operators"
    if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
        return None
    values, _, zero_point = [*node.input, ""][:3]
    if zero_point in constants:
        zeros = to_array(constants[zero_point])
        if zeros.dtype != "int8":
            return f"{zeros.dtype} tensors"
        return "zero points other than 0" if zeros.any() else None
    if node.op_type == "DequantizeLinear" and values in constants:
        dtype = to_array(constants[values]).dtype
        return None if dtype == "int8" else f"{dtype} tensors"
    return None
