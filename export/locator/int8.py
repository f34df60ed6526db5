"""Post-training INT8 quantisation of the segmenter and the outliner, which makes them three times as fast.

Weights have 7 bits, so that no processor's sums saturate: x86 without VNNI adds pairs of products in 16 bits.
Every convolution is then the same integer arithmetic on x86 and on ARM.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from export.locator.networks import Residual, upsample

DOMAIN = "pvedge"
TO_NCHW, TO_NHWC = [0, 3, 1, 2], [0, 2, 3, 1]

_WEIGHT_LEVELS = 63


@dataclass(frozen=True, eq=False)
class QuantisedTensor:
    """A uint8 tensor of the graph, NCHW, and the values that it stands for on the calibration pictures."""

    name: str
    scale: float
    zero: int
    values: Tensor

    @property
    def parameters(self) -> tuple[np.float32, np.uint8]:
        return np.float32(self.scale), np.uint8(self.zero)


class GraphBuilder:
    """Collects the nodes of one ONNX function. Inputs that are not names become constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []

    def node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        names = [
            each if isinstance(each, str) else self.node("Constant", value=_tensor(each)) for each in inputs
        ]
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def function(self, name: str, inputs: list[str], outputs: list[str]) -> onnx.FunctionProto:
        return helper.make_function(DOMAIN, name, inputs, outputs, self._nodes, [helper.make_opsetid("", 18)])

    def quantise(self, floats: str, values: Tensor) -> QuantisedTensor:
        """Quantise to the range of `values`. If that starts at zero, this also acts as a ReLU."""
        scale, zero = quantisation_parameters(values)
        return QuantisedTensor(
            self.node("QuantizeLinear", floats, np.float32(scale), np.uint8(zero)), scale, zero, values
        )

    def dequantise(self, tensor: QuantisedTensor) -> str:
        return self.node("DequantizeLinear", tensor.name, *tensor.parameters)

    def convert(self, layers: nn.Module, tensor: QuantisedTensor) -> QuantisedTensor:
        """A part of a network that is made of convolutions and residual blocks."""
        if isinstance(layers, Residual):
            return self.add(tensor, self.convert(layers.body, tensor), relu=True)
        assert isinstance(layers, nn.Sequential)
        if isinstance(layers[0], nn.Conv2d):
            return self.convolve(tensor, fold_batch_norm(layers), relu=isinstance(layers[-1], nn.ReLU))
        for layer in layers:
            tensor = self.convert(layer, tensor)
        return tensor

    def convolve(self, tensor: QuantisedTensor, conv: nn.Conv2d, *, relu: bool) -> QuantisedTensor:
        assert conv.bias is not None
        values = conv(tensor.values).relu() if relu else conv(tensor.values)
        scale, zero = quantisation_parameters(values)
        weights, scales = quantise_weights(conv, tensor.values)
        name = self.node(
            "QLinearConv",
            *(tensor.name, *tensor.parameters),
            *(weights, scales, np.int8(0)),
            *(np.float32(scale), np.uint8(zero)),
            (conv.bias / (scales * tensor.scale)).round().int(),
            **_geometry(conv),
        )
        return QuantisedTensor(name, scale, zero, values)

    def float_convolve(self, floats: str, conv: nn.Conv2d) -> str:
        return self.node("Conv", floats, conv.weight, conv.bias, **_geometry(conv))

    def add(self, one: QuantisedTensor, other: QuantisedTensor, *, relu: bool = False) -> QuantisedTensor:
        """ONNX Runtime fuses these four nodes into one integer operation."""
        values = one.values + other.values
        return self.quantise(
            self.node("Add", self.dequantise(one), self.dequantise(other)), values.relu() if relu else values
        )

    def add_upsampled(self, fine: QuantisedTensor, coarse: QuantisedTensor) -> QuantisedTensor:
        """Repeating rows and columns by hand is several times as fast as Resize."""
        pixels = self.node("Transpose", coarse.name, perm=TO_NHWC)
        rows = self.node("Reshape", self.node("Concat", pixels, pixels, axis=3), [0, 0, -1])
        shape = self.node("Shape", self.node("Transpose", fine.name, perm=TO_NHWC))
        pixels = self.node("Reshape", self.node("Concat", rows, rows, axis=2), shape)
        name = self.node("Transpose", pixels, perm=TO_NCHW)
        return self.add(fine, QuantisedTensor(name, coarse.scale, coarse.zero, upsample(coarse.values)))

    def float_head(self, tensor: QuantisedTensor, weights: Tensor, bias: Tensor) -> str:
        """A last layer, NHWC. Its results need more than 8 bits."""
        pixels = self.node("Transpose", tensor.name, perm=TO_NHWC)
        pixels = self.node("DequantizeLinear", pixels, *tensor.parameters)
        return self.node("Add", self.node("MatMul", pixels, weights.flatten(1).T), bias)


def fold_batch_norm(layers: nn.Module) -> nn.Conv2d:
    """A convolution with its batch norm."""
    conv, norm, *_ = layers.children()
    assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
    return fuse_conv_bn_eval(conv, norm)


def weight_and_bias(layer: nn.Module) -> tuple[Tensor, Tensor]:
    return layer.get_parameter("weight"), layer.get_parameter("bias")


def quantisation_parameters(values: Tensor, clipped_share: float = 1e-5) -> tuple[float, int]:
    """The scale and zero point that span all but the most extreme `values`."""
    low, high = np.quantile(values.numpy(), [clipped_share, 1 - clipped_share])
    scale = float(max(high, 0) - min(low, 0)) / 255
    return scale, round(-min(low, 0) / scale)


def quantise_weights(conv: nn.Conv2d, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Integer weights and per-channel scales, by GPTQ: later weights offset earlier rounding errors."""
    weights = conv.weight.flatten(1).double()
    scales = weights.abs().amax(dim=1).clamp(min=1e-6) / _WEIGHT_LEVELS
    weights = weights / scales[:, None]
    moments = torch.zeros(weights.shape[1], weights.shape[1], dtype=torch.float64)
    assert not isinstance(conv.padding, str)
    for batch in torch.split(inputs, 64):
        taps = functional.unfold(
            batch, conv.kernel_size, conv.dilation, conv.padding, conv.stride
        ).mT.flatten(0, 1)
        moments += taps.T @ taps
    moments += 0.01 * moments.diag().mean() * torch.eye(len(moments))
    spread = torch.linalg.cholesky(moments.inverse(), upper=True)
    for at, row in enumerate(spread):
        error = weights[:, at] - weights[:, at].round().clamp(-_WEIGHT_LEVELS, _WEIGHT_LEVELS)
        weights -= error[:, None] * (row / row[at])
    return weights.round().to(torch.int8).view(conv.weight.shape), scales.float()


def _geometry(conv: nn.Conv2d) -> dict[str, Any]:
    return {
        "kernel_shape": conv.kernel_size,
        "strides": conv.stride,
        "pads": 2 * conv.padding,
        "dilations": conv.dilation,
    }


def _tensor(value: Any) -> onnx.TensorProto:
    return numpy_helper.from_array(np.asarray(value))
