"""The trunk, which is the part of a graph that may be quantised, and helpers to edit an ONNX graph."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, numpy_helper

LAYERS = frozenset({"Conv", "Gemm", "MatMul"})
# A taught model's preprocessing is at full resolution, and its distances are small differences of large sums.
_FP32_PREFIXES = ("prepare/", "bank/")

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Trunk:
    """A graph, and its nodes from the first layer up to, but excluding, the last.

    The normalisation before them, and the last layer, score and heat map after them, cost almost nothing and
    are the most sensitive, so they always stay in FP32.
    """

    model: onnx.ModelProto
    """With the type of every tensor, every constant as an initializer, and a name for every node."""
    nodes: tuple[NodeProto, ...]
    floats: frozenset[str]
    """The names of all FP32 tensors."""
    activations: frozenset[str]
    """Those of them that depend on the pixels."""

    @classmethod
    def of(cls, graph: bytes) -> "Trunk":
        model = onnx.shape_inference.infer_shapes(graph)
        _normalise(model.graph)
        values = (*model.graph.value_info, *model.graph.output)
        floats = {each.name for each in values if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
        floats |= {each.name for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT}
        live = downstream(model.graph.node, {model.graph.input[0].name})
        layers = [node for node in live if node.op_type in LAYERS]
        after = downstream(live, {node.output[0] for node in layers if not _stays_fp32(node)})
        started = {node.name for node in (*layers, *after)}
        feeding = {name for node in layers for name in node.input}
        nodes = (node for node in upstream(live, feeding) if node.name in started and not _stays_fp32(node))
        activations = floats & {name for node in live for name in node.output}
        return cls(model, tuple(nodes), frozenset(floats), frozenset(activations))

    def copy(self) -> onnx.ModelProto:
        """A model that may be changed."""
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return model

    def tensors(self) -> list[str]:
        """The activations that the trunk reads or writes, in order."""
        names = (name for node in self.nodes for name in (*node.input, *node.output))
        return [name for name in dict.fromkeys(names) if name in self.activations]


class Initializers:
    """A graph's initializers as arrays. Assigning to one changes the graph."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = model.graph
        self._tensors = {each.name: each for each in model.graph.initializer}

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._tensors[name])

    def __setitem__(self, name: str, values: NDArray[Any]) -> None:
        if name not in self._tensors:
            self._tensors[name] = self._graph.initializer.add()
        self._tensors[name].CopyFrom(numpy_helper.from_array(np.asarray(values), name))


def replace_nodes(graph: onnx.GraphProto, nodes: Sequence[NodeProto]) -> None:
    """Make `nodes` the graph's, and drop the initializers that none of them reads."""
    graph.ClearField("node")
    graph.node.extend(nodes)
    read = {name for node in nodes for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]


def attributes(node: NodeProto) -> dict[str, Any]:
    """A node's attributes as plain values."""
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _stays_fp32(node: NodeProto) -> bool:
    return node.name.startswith(_FP32_PREFIXES)


def _normalise(graph: onnx.GraphProto) -> None:
    nodes, taken = list[NodeProto](), set[str]()
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
            continue
        if not node.name or node.name in taken:
            node.name += f"#{len(nodes)}"
        taken.add(node.name)
        nodes.append(node)
    replace_nodes(graph, nodes)


def downstream(nodes: Iterable[NodeProto], sources: set[str]) -> list[NodeProto]:
    """The nodes that depend on the values of `sources`. Those that only use their shapes are left out."""
    reached, found = set(sources), []
    for node in nodes:
        if node.op_type != "Shape" and reached.intersection(node.input):
            reached.update(node.output)
            found.append(node)
    return found


def upstream(nodes: Sequence[NodeProto], ends: set[str]) -> list[NodeProto]:
    """The nodes that the tensors `ends` depend on."""
    needed, found = set(ends), []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            found.append(node)
    return found[::-1]
