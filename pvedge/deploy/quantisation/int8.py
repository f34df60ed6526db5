"""Static, per-channel INT8 as Q/DQ nodes, placed by ONNX Runtime's quantiser."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import TensorsData

from pvedge.backends.registry import Int8Recipe
from pvedge.deploy.quantisation.activations import ChannelRanges, Ranges
from pvedge.deploy.quantisation.trunk import LAYERS, Trunk
from pvedge.errors import ModelError, first_line
from pvedge.imaging import Pixels


@dataclass(frozen=True)
class _Scheme:
    activations: Any
    operators: frozenset[str]
    options: Mapping[str, object]


_SCHEMES: dict[Int8Recipe, _Scheme] = {
    # A CPU runtime has an integer kernel only for a node whose inputs and output are all quantised.
    "cpu": _Scheme(
        QuantType.QUInt8, LAYERS | {"Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"}, {}
    ),
    # TensorRT takes only symmetric int8 and a float bias, and itself fuses what follows a layer into it.
    "tensorrt": _Scheme(
        QuantType.QInt8,
        LAYERS,
        {"ActivationSymmetric": True, "QuantizeBias": False, "OpTypesToExcludeOutputQuantization": LAYERS},
    ),
}


def to_int8(graph: bytes, crops: Pixels, target: Int8Recipe) -> bytes:
    """Plain post-training quantisation: the whole trunk, with min-max ranges from `crops`."""
    trunk = Trunk.of(graph)
    model = quantised(trunk, ChannelRanges.measure(trunk, crops, 1).ranges(), trunk.nodes, target)
    return bytes(model.SerializeToString())


def quantised(
    trunk: Trunk, ranges: Ranges, nodes: Sequence[onnx.NodeProto], target: Int8Recipe
) -> onnx.ModelProto:
    """The graph with those of the trunk's `nodes` in INT8."""
    if not any(node.op_type in LAYERS for node in nodes):
        raise ModelError("this graph has no inner layer to quantise: keep it in fp32")
    scheme = _SCHEMES[target]
    ends = {name: (np.float32(low), np.float32(high)) for name, (low, high) in ranges.items()}
    try:
        quantiser = QDQQuantizer(
            trunk.copy(),
            per_channel=True,
            reduce_range=True,  # To MAX_WEIGHT. TensorRT's graph too, since the CPU backends also run it.
            weight_qType=QuantType.QInt8,
            activation_qType=scheme.activations,
            tensors_range=TensorsData(CalibrationMethod.MinMax, ends),
            nodes_to_quantize=[node.name for node in _nodes_to_quantise(nodes, trunk)],
            nodes_to_exclude=[],
            op_types_to_quantize=scheme.operators,
            extra_options=dict(scheme.options),
        )
        model: onnx.ModelProto = quantiser.quantize_model()
        quantiser.model.topological_sort()
    except (ValueError, AssertionError, RuntimeError) as error:
        raise ModelError(
            f"this graph cannot be quantised ({first_line(error)}): choose fp16 or fp32"
        ) from error
    model.graph.ClearField("value_info")
    return model


def _nodes_to_quantise(nodes: Sequence[onnx.NodeProto], trunk: Trunk) -> Iterator[onnx.NodeProto]:
    # A Concat gains from INT8 only before a Conv. Others (DenseNet, Swin) crash OpenVINO 2026.5 in INT8.
    convolved = {node.input[0] for node in trunk.nodes if node.op_type == "Conv"}
    for node in nodes:
        if not _takes_a_constant(node, trunk) and (node.op_type != "Concat" or node.output[0] in convolved):
            yield node


def _takes_a_constant(node: onnx.NodeProto, trunk: Trunk) -> bool:
    """Whether the node adds or concatenates a constant (a class token, an epsilon) that INT8 would lose."""
    return node.op_type in ("Add", "Concat") and not trunk.activations.issuperset(node.input)
