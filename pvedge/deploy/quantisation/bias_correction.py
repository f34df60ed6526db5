"""Taking the mean error out of a quantised classifier.

Photos of one product are nearly alike, so much of what INT8 does to their features is the same shift.
"""

import numpy as np
import onnx

from pvedge.deploy.quantisation.activations import observe
from pvedge.deploy.quantisation.trunk import Constants, Floats, Trunk
from pvedge.imaging import Pixels


class Centring:
    """Moves the last layer's bias, so that its mean output on `crops` is that of the FP32 graph."""

    def __init__(self, trunk: Trunk, crops: Pixels, threads: int | None) -> None:
        inner, constants = {node.name for node in trunk.nodes}, Constants(trunk.model)
        self._biases = {
            node.output[0]: node.input[2]
            for node in trunk.model.graph.node
            if node.op_type == "Gemm"
            and node.name not in inner
            and node.input[2:]
            and node.input[2] in constants
        }
        self._crops, self._threads = crops, threads
        self._wanted = self._means(trunk.model)

    def __bool__(self) -> bool:
        """False for a graph without such a layer, as a taught model's."""
        return bool(self._biases)

    def apply(self, model: onnx.ModelProto) -> None:
        constants = Constants(model)
        for name, mean in self._means(model).items():
            bias = self._biases[name]
            constants[bias] = constants[bias] + self._wanted[name] - mean

    def _means(self, model: onnx.ModelProto) -> dict[str, Floats]:
        seen = list(observe(model, list(self._biases), self._crops, self._threads)) if self else []
        return {name: np.mean([values[name][0] for values in seen], axis=0) for name in self._biases}
