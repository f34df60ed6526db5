"""Static, per-channel INT8 as Q/DQ nodes, placed by ONNX Runtime's quantiser."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import TensorsData

from pvedge.calibration.activations import extremes
from pvedge.calibration.trunk import LAYERS, Trunk
from pvedge.imaging import Pixels

Dialect = Literal["cpu", "tensorrt"]


@dataclass(frozen=True)
class _Scheme:
    activations: Any
    operators: frozenset[str]
    options: Mapping[str, object]


_SCHEMES: dict[Dialect, _Scheme] = {
    "cpu": _Scheme(
        QuantType.QUInt8,
        LAYERS | {"Add", "Relu", "Clip", "MaxPool", "AveragePool", "Concat"},
        {},
    ),
    "tensorrt": _Scheme(
        QuantType.QInt8,
        LAYERS,
        {"ActivationSymmetric": True, "QuantizeBias": False, "OpTypesToExcludeOutputQuantization": LAYERS},
    ),
}


def to_int8(graph: bytes, crops: Pixels, dialect: Dialect) -> bytes:
    """`graph` with its whole trunk in INT8, on the ranges that `crops` reach."""
    trunk, scheme = Trunk.of(graph), _SCHEMES[dialect]
    ranges = {name: tuple(map(np.float32, each)) for name, each in extremes(trunk, crops, 1).items()}
    quantiser = QDQQuantizer(
        trunk.copy(),
        per_channel=True,
        reduce_range=False,
        weight_qType=QuantType.QInt8,
        activation_qType=scheme.activations,
        tensors_range=TensorsData(CalibrationMethod.MinMax, ranges),
        nodes_to_quantize=[node.name for node in trunk.nodes],
        nodes_to_exclude=[],
        op_types_to_quantize=scheme.operators,
        extra_options=dict(scheme.options),
    )
    model = quantiser.quantize_model()
    quantiser.model.topological_sort()
    return bytes(model.SerializeToString())
