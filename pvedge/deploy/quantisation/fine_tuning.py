"""Quantisation-aware fine-tuning: the FP32 graph is distilled into its INT8 graph, without labels.

torch runs the Q/DQ graph's own nodes with fake quantisation. Unlike training a separate torch network, that
rounds exactly where the runtime does, and needs no weights but the graph's.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from pvedge._internal.progress import track
from pvedge.backends.precision import MAX_WEIGHT
from pvedge.deploy.quantisation.activations import open_probe
from pvedge.deploy.quantisation.bias_correction import BiasCorrection
from pvedge.deploy.quantisation.proxy_validation import ProxyValidator
from pvedge.deploy.quantisation.trunk import Floats, Initializers, Trunk, attributes, downstream, upstream
from pvedge.deploy.reference import DeployOptions
from pvedge.deploy.tablets import TabletSet
from pvedge.errors import ModelError
from pvedge.imaging import Pixels
from pvedge.networks.hardware import choose_device, torch_threads
from pvedge.training.augmentation import Augmentation

Attributes = Mapping[str, Any]

STEPS = 200

_CHECKPOINTS = 4
_BATCH = 8
_LEARNING_RATE = 0.03  # In quantisation steps. A weight has 129 levels.


def _padded(maps: Tensor, pads: Sequence[int], value: float = 0) -> Tensor:
    """ONNX lists all the starts and then all the ends; torch lists pairs, from the last axis."""
    pairs = list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    return (
        functional.pad(maps, [pad for pair in pairs[::-1] for pad in pair], value=value)
        if any(pads)
        else maps
    )


def _conv(attrs: Attributes, maps: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    maps = _padded(maps, attrs.get("pads", ()))
    return functional.conv2d(
        maps, weights, bias, attrs.get("strides", 1), 0, attrs.get("dilations", 1), attrs.get("group", 1)
    )


def _max_pool(attrs: Attributes, maps: Tensor) -> Tensor:
    maps = _padded(maps, attrs.get("pads", ()), -torch.inf)
    return functional.max_pool2d(
        maps, attrs["kernel_shape"], attrs.get("strides", 1), ceil_mode=bool(attrs.get("ceil_mode"))
    )


def _average_pool(attrs: Attributes, maps: Tensor) -> Tensor:
    options = (
        attrs.get("pads", (0, 0))[:2],
        bool(attrs.get("ceil_mode")),
        bool(attrs.get("count_include_pad")),
    )
    return functional.avg_pool2d(maps, attrs["kernel_shape"], attrs.get("strides", 1), *options)


def _along(values: Tensor, like: Tensor, attrs: Attributes) -> Tensor:
    return values.reshape([-1 if axis == attrs.get("axis", 1) else 1 for axis in range(like.ndim)])


def _quantise(attrs: Attributes, values: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    limits = torch.iinfo(zero.dtype)
    return _round_ste(
        (values / _along(scale, values, attrs) + _along(zero, values, attrs)).clamp(limits.min, limits.max)
    )


def _round_ste(values: Tensor) -> Tensor:
    """Round with a straight-through estimator: the gradient passes unchanged."""
    return values + (values.round() - values).detach()


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda attrs, x, y: x + y,
    "AveragePool": _average_pool,
    "BatchNormalization": lambda attrs, x, gain, bias, mean, variance: functional.batch_norm(
        x, mean, variance, gain, bias, eps=attrs.get("epsilon", 1e-5)
    ),
    "Cast": lambda attrs, x: x.float(),
    "Clip": lambda attrs, x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda attrs, *parts: torch.cat(parts, attrs["axis"]),
    "Conv": _conv,
    "DequantizeLinear": lambda attrs, x, scale, zero: (x - _along(zero, x, attrs)) * _along(scale, x, attrs),
    "Flatten": lambda attrs, x: x.flatten(1),
    "Gemm": lambda attrs, x, weights, bias=None: functional.linear(
        x, weights if attrs.get("transB") else weights.T, bias
    ),
    "GlobalAveragePool": lambda attrs, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda attrs, x: (attrs.get("alpha", 0.2) * x + attrs.get("beta", 0.5)).clamp(0, 1),
    "HardSwish": lambda attrs, x: functional.hardswish(x),
    "MaxPool": _max_pool,
    "Mul": lambda attrs, x, y: x * y,
    "Pad": lambda attrs, x, pads, value=None: _padded(x, pads.tolist(), float(value or 0)),
    "Pow": lambda attrs, x, power: x**power,
    "QuantizeLinear": _quantise,
    "ReduceMean": lambda attrs, x: x.mean(attrs["axes"], keepdim=bool(attrs.get("keepdims", 1))),
    "Relu": lambda attrs, x: x.relu(),
    "Reshape": lambda attrs, x, shape: x.reshape(
        [size or x.shape[axis] for axis, size in enumerate(shape.tolist())]
    ),
    "Sigmoid": lambda attrs, x: x.sigmoid(),
    "Transpose": lambda attrs, x: x.permute(attrs["perm"]),
}


class FakeQuantGraph:
    """Runs `nodes` of a Q/DQ graph in torch. `int8_weights` are held as floats, for an optimiser."""

    def __init__(self, model: onnx.ModelProto, nodes: Sequence[onnx.NodeProto], device: torch.device) -> None:
        if unknown := sorted({node.op_type for node in nodes} - _OPERATORS.keys()):
            raise ModelError(
                f"only convolutional networks can be fine-tuned, and this has {', '.join(unknown)}"
            )
        self._steps = [(node, attributes(node)) for node in nodes]
        stored, produced = Initializers(model), {name for node in nodes for name in node.output}
        read = [name for name in dict.fromkeys(name for node in nodes for name in node.input) if name]
        self.inputs = [name for name in read if name not in stored and name not in produced]
        self._constants = {name: torch.tensor(stored[name], device=device) for name in read if name in stored}
        weights = (node.input[0] for node in nodes if node.op_type == "DequantizeLinear")
        self.int8_weights = {
            name: self._constants[name].float().requires_grad_()
            for name in weights
            if name in stored and self._constants[name].dtype == torch.int8
        }

    def __call__(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Every tensor, by name."""
        values = {
            **self._constants,
            **inputs,
            **{name: self._rounded_weight(name) for name in self.int8_weights},
        }
        for node, settings in self._steps:
            values[node.output[0]] = _OPERATORS[node.op_type](settings, *map(values.get, node.input))
        return values

    def store(self, model: onnx.ModelProto) -> None:
        """Write the weights, as they are now, into `model`."""
        stored = Initializers(model)
        for name in self.int8_weights:
            stored[name] = self._rounded_weight(name).detach().round().to(torch.int8).cpu().numpy()

    def _rounded_weight(self, name: str) -> Tensor:
        return _round_ste(self.int8_weights[name].clamp(-MAX_WEIGHT, MAX_WEIGHT))


def fine_tune(fp32_graph: bytes, quantised: bytes, tablets: TabletSet, options: DeployOptions) -> bytes:
    """Train `quantised` to match `fp32_graph` on `tablets`. Raises `ModelError` if it gets no closer."""
    trunk, model, device = Trunk.of(fp32_graph), onnx.load_from_string(quantised), choose_device()
    outputs = _distilled_tensors(trunk, model)
    fake_quant = FakeQuantGraph(model, _trainable_nodes(model, set(outputs)), device)
    teacher = open_probe(trunk.model, list(outputs.values()), options.threads)
    inputs = open_probe(model, fake_quant.inputs, options.threads)
    validator = ProxyValidator(tablets, options.threads)
    bias_correction = BiasCorrection(trunk, validator.near_threshold.crops(), options.threads)
    errors = {quantised: validator.error(quantised)}
    optimiser = torch.optim.Adam(fake_quant.int8_weights.values(), _LEARNING_RATE, eps=1e-12)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    rng = np.random.default_rng(0)
    with torch_threads(options.threads), torch.enable_grad():
        for step in track(range(1, STEPS + 1), "Fine-tuning", STEPS, show=options.progress):
            crops = _batch(tablets, rng)
            student, targets = fake_quant(_tensors(inputs(crops), device)), _tensors(teacher(crops), device)
            optimiser.zero_grad()
            torch.stack(
                [_loss(student[own], targets[name]) for own, name in outputs.items()]
            ).sum().backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            if step * _CHECKPOINTS % STEPS < _CHECKPOINTS:
                fake_quant.store(model)
                bias_correction.apply(model)
                graph = model.SerializeToString()
                errors[graph] = validator.error(graph)
                options.note(f"After {step} steps, scores drift by about {errors[graph]:.3f}.")
    best = min(errors, key=errors.__getitem__)
    if best == quantised:
        raise ModelError("training brought it no closer to the FP32 model")
    return best


def _distilled_tensors(trunk: Trunk, model: onnx.ModelProto) -> dict[str, str]:
    """The trunk's outputs and a classifier's logits, as a map from names in `model` to FP32 names."""
    inner = {node.name for node in trunk.nodes}
    produced = {name for node in trunk.nodes for name in node.output}
    quantised_nodes = {node.name: node for node in model.graph.node}
    outputs: dict[str, str] = {}
    for node in trunk.model.graph.node:
        if node.name not in inner and node.op_type != "Shape":
            outputs |= {
                quantised_nodes[node.name].input[place]: name
                for place, name in enumerate(node.input)
                if name in produced
            }
            if node.op_type == "Gemm" and node.input[0] in produced:
                outputs[node.output[0]] = node.output[0]
    return outputs


def _trainable_nodes(model: onnx.ModelProto, outputs: set[str]) -> list[onnx.NodeProto]:
    """The nodes between a dequantised weight or input and one of `outputs`."""
    nodes = list(model.graph.node)
    seeds = {name for node in nodes if node.op_type == "DequantizeLinear" for name in node.input[:1]}
    return upstream(downstream(nodes, seeds), outputs)


def _batch(tablets: TabletSet, rng: np.random.Generator) -> Pixels:
    """Random crops, half of them augmented, so that the graph does not overfit the few tablets."""
    chosen = tablets.with_items(tablets.items[index] for index in rng.integers(len(tablets), size=_BATCH))
    return np.stack(
        [Augmentation.draw(rng).apply(crop) if rng.random() < 0.5 else crop for crop in chosen.crops()]
    )


def _tensors(arrays: Mapping[str, Floats], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in arrays.items()}


def _loss(student: Tensor, teacher: Tensor) -> Tensor:
    return (student - teacher).square().mean() / teacher.square().mean().clamp(min=1e-12)
