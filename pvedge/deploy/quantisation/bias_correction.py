"""Empirical bias correction (arXiv:1906.04721), applied to a quantised classifier's last layer.

Photos of one product are nearly alike, so much of the quantisation error is one constant shift.
"""

import numpy as np
import onnx

from pvedge.deploy.quantisation.activations import collect_activations
from pvedge.deploy.quantisation.trunk import Floats, Initializers, Trunk
from pvedge.imaging import Pixels


class BiasCorrection:
    """Shifts the last layer's bias, so that its mean output on `crops` equals the FP32 graph's."""

    def __init__(self, trunk: Trunk, crops: Pixels, threads: int | None) -> None:
        inner, constants = {node.name for node in trunk.nodes}, Initializers(trunk.model)
        self._biases = {
            node.output[0]: node.input[2]
            for node in trunk.model.graph.node
            if node.op_type == "Gemm"
            and node.name not in inner
            and node.input[2:]
            and node.input[2] in constants
        }
        self._crops, self._threads = crops, threads
        self._fp32_means = self._means(trunk.model)

    def __bool__(self) -> bool:
        """False for a graph with no such layer, such as a taught model's."""
        return bool(self._biases)

    def apply(self, model: onnx.ModelProto) -> None:
        constants = Initializers(model)
        for name, mean in self._means(model).items():
            bias = self._biases[name]
            constants[bias] = constants[bias] + self._fp32_means[name] - mean

    def _means(self, model: onnx.ModelProto) -> dict[str, Floats]:
        seen = (
            list(collect_activations(model, list(self._biases), self._crops, self._threads)) if self else []
        )
        return {name: np.mean([values[name][0] for values in seen], axis=0) for name in self._biases}
