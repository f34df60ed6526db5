"""A quantised ONNX graph's inner nodes, run by torch so that gradients pass through its rounding.

Training the graph itself, and not a torch twin, rounds exactly where the runtime will, and needs no weights
but the graph's own.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

from pvedge.backends.saturation import MAX_WEIGHT
from pvedge.deploy.quantisation.trunk import Constants, attributes
from pvedge.errors import ModelError

Attributes = Mapping[str, Any]


def _padded(maps: Tensor, pads: Sequence[int], value: float = 0) -> Tensor:
    """ONNX lists all the starts and then all the ends; torch lists pairs, from the last axis."""
    pairs = list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    return (
        functional.pad(maps, [pad for pair in pairs[::-1] for pad in pair], value=value)
        if any(pads)
        else maps
    )


def _conv(a: Attributes, maps: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    maps = _padded(maps, a.get("pads", ()))
    return functional.conv2d(
        maps, weights, bias, a.get("strides", 1), 0, a.get("dilations", 1), a.get("group", 1)
    )


def _max_pool(a: Attributes, maps: Tensor) -> Tensor:
    maps = _padded(maps, a.get("pads", ()), -torch.inf)
    return functional.max_pool2d(
        maps, a["kernel_shape"], a.get("strides", 1), ceil_mode=bool(a.get("ceil_mode"))
    )


def _average_pool(a: Attributes, maps: Tensor) -> Tensor:
    options = (a.get("pads", (0, 0))[:2], bool(a.get("ceil_mode")), bool(a.get("count_include_pad")))
    return functional.avg_pool2d(maps, a["kernel_shape"], a.get("strides", 1), *options)


def _along(values: Tensor, like: Tensor, a: Attributes) -> Tensor:
    return values.reshape([-1 if axis == a.get("axis", 1) else 1 for axis in range(like.ndim)])


def _quantise(a: Attributes, values: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    limits = torch.iinfo(zero.dtype)
    return rounded(
        (values / _along(scale, values, a) + _along(zero, values, a)).clamp(limits.min, limits.max)
    )


def rounded(values: Tensor) -> Tensor:
    """Whole numbers, with the gradient of `values`."""
    return values + (values.round() - values).detach()


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda a, x, y: x + y,
    "AveragePool": _average_pool,
    "BatchNormalization": lambda a, x, gain, bias, mean, variance: functional.batch_norm(
        x, mean, variance, gain, bias, eps=a.get("epsilon", 1e-5)
    ),
    "Cast": lambda a, x: x.float(),
    "Clip": lambda a, x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Conv": _conv,
    "DequantizeLinear": lambda a, x, scale, zero: (x - _along(zero, x, a)) * _along(scale, x, a),
    "Flatten": lambda a, x: x.flatten(1),
    "Gemm": lambda a, x, weights, bias=None: functional.linear(
        x, weights if a.get("transB") else weights.T, bias
    ),
    "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda a, x: (a.get("alpha", 0.2) * x + a.get("beta", 0.5)).clamp(0, 1),
    "HardSwish": lambda a, x: functional.hardswish(x),
    "MaxPool": _max_pool,
    "Mul": lambda a, x, y: x * y,
    "Pad": lambda a, x, pads, value=None: _padded(x, pads.tolist(), float(value or 0)),
    "Pow": lambda a, x, power: x**power,
    "QuantizeLinear": _quantise,
    "ReduceMean": lambda a, x: x.mean(a["axes"], keepdim=bool(a.get("keepdims", 1))),
    "Relu": lambda a, x: x.relu(),
    "Reshape": lambda a, x, shape: x.reshape(
        [size or x.shape[axis] for axis, size in enumerate(shape.tolist())]
    ),
    "Sigmoid": lambda a, x: x.sigmoid(),
    "Transpose": lambda a, x: x.permute(a["perm"]),
}


class Simulation:
    """`nodes` of `model`. `levels` are their INT8 weights, as floats that an optimiser may move."""

    def __init__(self, model: onnx.ModelProto, nodes: Sequence[onnx.NodeProto], device: torch.device) -> None:
        if unknown := sorted({node.op_type for node in nodes} - _OPERATORS.keys()):
            raise ModelError(
                f"only convolutional networks can be fine-tuned, and this has {', '.join(unknown)}"
            )
        self._steps = [(node, attributes(node)) for node in nodes]
        stored, made = Constants(model), {name for node in nodes for name in node.output}
        read = [name for name in dict.fromkeys(name for node in nodes for name in node.input) if name]
        self.inputs = [name for name in read if name not in stored and name not in made]
        self._constants = {name: torch.tensor(stored[name], device=device) for name in read if name in stored}
        weights = (node.input[0] for node in nodes if node.op_type == "DequantizeLinear")
        self.levels = {
            name: self._constants[name].float().requires_grad_()
            for name in weights
            if name in stored and self._constants[name].dtype == torch.int8
        }

    def __call__(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Every tensor, by name."""
        values = {**self._constants, **inputs, **{name: self._whole(name) for name in self.levels}}
        for node, settings in self._steps:
            values[node.output[0]] = _OPERATORS[node.op_type](settings, *map(values.get, node.input))
        return values

    def store(self, model: onnx.ModelProto) -> None:
        """Write the weights, as they are now, into `model`."""
        stored = Constants(model)
        for name in self.levels:
            stored[name] = self._whole(name).detach().round().to(torch.int8).cpu().numpy()

    def _whole(self, name: str) -> Tensor:
        return rounded(self.levels[name].clamp(-MAX_WEIGHT, MAX_WEIGHT))
