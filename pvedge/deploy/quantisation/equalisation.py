"""Evening out a tensor's channels without changing what the graph computes.

An activation has one INT8 scale, so one loud channel leaves the quiet ones a few levels each. Across ReLU,
pooling and residual sums, a channel can be divided by any factor where it is made, and multiplied back in the
weights that read it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, NodeProto

from pvedge.data.splitting import linked_groups
from pvedge.deploy.quantisation.trunk import Constants, Floats, Trunk, attributes

_PASSES_SCALE = frozenset({"Relu", "LeakyRelu", "MaxPool", "AveragePool", "Add"})
_MOST_GAIN = 16.0  # A channel that calibration found quiet may be the one that a defect excites.


@dataclass(frozen=True)
class _Stream:
    """Tensors that share their channels' scales, and the convolutions at both ends."""

    tensors: list[str]
    makers: list[NodeProto]
    readers: list[NodeProto]


def equalised(trunk: Trunk, peaks: Mapping[str, Floats]) -> Trunk | None:
    """The same function with more even activations, if it has any to even. `peaks` are by channel."""
    model = trunk.copy()
    constants = Constants(model)
    streams = list(_streams(trunk, constants))
    for stream in streams:
        # What a ReLU cuts off is never quantised.
        cut = {node.input[0] for node in trunk.nodes if node.op_type == "Relu"}
        loudness = np.max([peaks[name] for name in stream.tensors if name not in cut], axis=0)
        gain = _gain(loudness, stream, constants)
        for node in stream.makers:
            for name in node.input[1:]:
                constants[name] = _along(constants[name], gain, 0)
        for node in stream.readers:
            constants[node.input[1]] = _along(
                constants[node.input[1]], np.reciprocal(gain), _input_axis(node)
            )
    return Trunk.of(model.SerializeToString()) if streams else None


def _gain(loudness: Floats, stream: _Stream, constants: Constants) -> Floats:
    """Halfway to even activations and even weights, since a dense reader's weights get the unevenness.

    A depthwise reader has a scale for each channel, and takes all of it.
    """
    tiny = np.finfo(np.float32).tiny
    gain = (loudness.max() + tiny) / (np.maximum(loudness, loudness.max() / _MOST_GAIN**2) + tiny)
    dense = [np.abs(constants[node.input[1]]) for node in stream.readers if _input_axis(node) == 1]
    if dense:
        rows = [each.max(axis=tuple(range(2, each.ndim))) for each in dense]
        reach = np.max(
            [(each / (each.max(axis=1, keepdims=True) + tiny)).max(axis=0) for each in rows], axis=0
        )
        gain = np.sqrt(gain * np.maximum(reach, 1 / _MOST_GAIN))
    return np.asarray(gain.clip(max=_MOST_GAIN), np.float32)


def _along(values: Floats, factors: Floats, axis: int) -> Floats:
    return values * factors.reshape([-1 if each == axis else 1 for each in range(values.ndim)])


def _input_axis(convolution: NodeProto) -> int:
    return 1 if attributes(convolution).get("group", 1) == 1 else 0


def _streams(trunk: Trunk, constants: Constants) -> Iterator[_Stream]:
    graph = trunk.model.graph
    makers = {name: node for node in graph.node for name in node.output}
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    passing = {node.name for node in trunk.nodes if _passes_scale(node, trunk)}
    scalable = {node.name for node in trunk.nodes if _is_scalable(node, constants, readers)}
    tensors = trunk.tensors()
    links = [
        [node.name for node in (makers[name], *readers[name]) if node.name in passing] for name in tensors
    ]
    for group in linked_groups(links):
        names = [tensors[index] for index in group]
        first = [makers[name] for name in names if makers[name].name not in passing]
        last = [node for name in names for node in readers[name] if node.name not in passing]
        closed = all(node.name in scalable for node in (*first, *last)) and not _is_output(trunk.model, names)
        if closed and len({len(constants[node.input[1]]) for node in first}) == 1:  # A sum may broadcast.
            yield _Stream(names, first, last)


def _passes_scale(node: NodeProto, trunk: Trunk) -> bool:
    return node.op_type in _PASSES_SCALE and trunk.activations.issuperset(node.input)


def _is_scalable(node: NodeProto, constants: Constants, readers: Mapping[str, list[NodeProto]]) -> bool:
    """A dense or depthwise convolution whose weights are its own."""
    if node.op_type != "Conv" or not all(
        name in constants and len(readers[name]) == 1 for name in node.input[1:]
    ):
        return False
    groups, shape = attributes(node).get("group", 1), constants[node.input[1]].shape
    return groups == 1 or shape[:2] == (groups, 1)


def _is_output(model: ModelProto, names: list[str]) -> bool:
    return any(output.name in names for output in model.graph.output)
