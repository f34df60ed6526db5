"""Cross-layer equalisation (arXiv:1906.04721), driven by activation ranges as in SmoothQuant.

An activation tensor has one INT8 scale, so one channel with a wide range leaves the others a few levels
each. Across ReLU, pooling and residual sums, a channel can be scaled in the convolution that produces it
and scaled back in those that consume it, without changing what the graph computes.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, NodeProto

from pvedge.data.splitting import linked_groups
from pvedge.deploy.quantisation.trunk import Floats, Initializers, Trunk, attributes

_PASSES_SCALE = frozenset({"Relu", "LeakyRelu", "MaxPool", "AveragePool", "Add"})
_MAX_GAIN = 16.0  # A channel that is small in calibration may be the one that a defect activates.


@dataclass(frozen=True)
class _ScaleGroup:
    """Tensors that must be scaled together, with the convolutions that produce and consume them."""

    tensors: list[str]
    producers: list[NodeProto]
    consumers: list[NodeProto]


def equalise_across_layers(trunk: Trunk, peaks: Mapping[str, Floats]) -> Trunk | None:
    """An equivalent graph with more even channel ranges; None if no tensor can be scaled.

    `peaks` holds each tensor's largest magnitude by channel.
    """
    model = trunk.copy()
    constants = Initializers(model)
    groups = list(_scale_groups(trunk, constants))
    for group in groups:
        # A ReLU's input is never quantised, so its negative values do not count.
        relu_inputs = {node.input[0] for node in trunk.nodes if node.op_type == "Relu"}
        channel_peaks = np.max([peaks[name] for name in group.tensors if name not in relu_inputs], axis=0)
        gain = _gain(channel_peaks, group, constants)
        for node in group.producers:
            for name in node.input[1:]:
                constants[name] = _along(constants[name], gain, 0)
        for node in group.consumers:
            constants[node.input[1]] = _along(
                constants[node.input[1]], np.reciprocal(gain), _input_axis(node)
            )
    return Trunk.of(model.SerializeToString()) if groups else None


def _gain(channel_peaks: Floats, group: _ScaleGroup, constants: Initializers) -> Floats:
    """The factor for each channel.

    A depthwise consumer has a weight scale for each channel, so the activations are equalised fully. A dense
    one's weights would inherit the imbalance, so it is shared between them and the activations.
    """
    tiny = np.finfo(np.float32).tiny
    gain = (channel_peaks.max() + tiny) / (
        np.maximum(channel_peaks, channel_peaks.max() / _MAX_GAIN**2) + tiny
    )
    dense = [np.abs(constants[node.input[1]]) for node in group.consumers if _input_axis(node) == 1]
    if dense:
        rows = [each.max(axis=tuple(range(2, each.ndim))) for each in dense]
        weight_peaks = np.max(
            [(each / (each.max(axis=1, keepdims=True) + tiny)).max(axis=0) for each in rows], axis=0
        )
        gain = np.sqrt(gain * np.maximum(weight_peaks, 1 / _MAX_GAIN))
    return np.asarray(gain.clip(max=_MAX_GAIN), np.float32)


def _along(values: Floats, factors: Floats, axis: int) -> Floats:
    return values * factors.reshape([-1 if each == axis else 1 for each in range(values.ndim)])


def _input_axis(convolution: NodeProto) -> int:
    return 1 if attributes(convolution).get("group", 1) == 1 else 0


def _scale_groups(trunk: Trunk, constants: Initializers) -> Iterator[_ScaleGroup]:
    graph = trunk.model.graph
    producers = {name: node for node in graph.node for name in node.output}
    consumers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            consumers[name].append(node)
    passing = {node.name for node in trunk.nodes if _passes_scale(node, trunk)}
    scalable = {node.name for node in trunk.nodes if _is_scalable(node, constants, consumers)}
    tensors = trunk.tensors()
    links = [
        [node.name for node in (producers[name], *consumers[name]) if node.name in passing]
        for name in tensors
    ]
    for group in linked_groups(links):
        names = [tensors[index] for index in group]
        first = [producers[name] for name in names if producers[name].name not in passing]
        last = [node for name in names for node in consumers[name] if node.name not in passing]
        closed = all(node.name in scalable for node in (*first, *last)) and not _is_output(trunk.model, names)
        if closed and len({len(constants[node.input[1]]) for node in first}) == 1:  # A sum may broadcast.
            yield _ScaleGroup(names, first, last)


def _passes_scale(node: NodeProto, trunk: Trunk) -> bool:
    return node.op_type in _PASSES_SCALE and trunk.activations.issuperset(node.input)


def _is_scalable(node: NodeProto, constants: Initializers, consumers: Mapping[str, list[NodeProto]]) -> bool:
    """Whether the node is a dense or depthwise convolution that shares its weights with no other."""
    if node.op_type != "Conv" or not all(
        name in constants and len(consumers[name]) == 1 for name in node.input[1:]
    ):
        return False
    groups, shape = attributes(node).get("group", 1), constants[node.input[1]].shape
    return groups == 1 or shape[:2] == (groups, 1)


def _is_output(model: ModelProto, names: list[str]) -> bool:
    return any(output.name in names for output in model.graph.output)
