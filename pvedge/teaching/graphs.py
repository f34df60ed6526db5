"""The ONNX graphs that compare a tablet with a bank. Teaching and the taught model run the same nodes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from pvedge.modelfile import Geometry
from pvedge.teaching.bank import Bank, zones
from pvedge.teaching.features import STRIDE, embedded_graph

_HALF_SCORE = 2.0  # The distance that scores 0.5.
_STEEPNESS = 3
_WORST_PATCHES = 4

# `@` stands for a prefix. The nearest entry b to a patch z is the one with the largest z.b - b.b / 2. A patch
# far from its zone's mean, such as part of an imprint, varies more between good tablets, and is allowed more.
_COMPARE = """
    @centred = Sub(@zoned, @centre)
    @white = MatMul(@centred, @whitening)
    @squares = Mul(@white, @white)
    @norm = ReduceSum(@squares, last)
    @extended = Pad(@white, one_more, one)
    @likeness = MatMul(@extended, @entries)
    @best = ReduceMax <axes = [3]> (@likeness)
    @twice = Add(@best, @best)
    @difference = Sub(@norm, @twice)
    @squared = Relu(@difference)
    @length = Sqrt(@norm)
    @allowance = Add(@length, base_allowance)
    @relative = Div(@squared, @allowance)
    @rooted = Sqrt(@relative)
    @distances = Flatten(@rooted)
    @top, @places = TopK(@distances, @count)
    @worst = ReduceMean <axes = [1], keepdims = 0> (@top)
"""
_SCORE = """
    spot_zoned = Gather <axis = 1> (patches, zones)
    face_zoned = Unsqueeze(summary, middle)
    {comparisons}
    face_weighted = Mul(face_worst, face_weight)
    fill_offset = Sub(fill, usual_fill)
    fill_gap = Abs(fill_offset)
    fill_weighted = Mul(fill_gap, fill_weight)
    worst = Max(spot_worst, face_weighted, fill_weighted)
    worst_raised = Pow(worst, steepness)
    worst_span = Add(worst_raised, half_score)
    score = Div(worst_raised, worst_span)
    cells = Gather <axis = 1> (spot_distances, cell_places)
    cells_raised = Pow(cells, steepness)
    cells_span = Add(cells_raised, half_score)
    heat = Div(cells_raised, cells_span)
"""
_CONSTANTS = {
    "last": np.array([3], np.int64),
    "one_more": np.array([0, 0, 0, 0, 0, 0, 0, 1], np.int64),
    "one": np.float32(1),
    "base_allowance": np.float32(2),
}


@dataclass(frozen=True, eq=False)
class Reference:
    """What a taught model knows of its product. The weights bring a difference to the scale of `spots`."""

    level: float
    spots: Bank
    face: Bank
    face_weight: float
    fill: float
    fill_weight: float


def as_score(distance: Any) -> Any:
    """Distances on the 0 to 1 scale of the graph's `score` and `heat`."""
    return distance**_STEEPNESS / (distance**_STEEPNESS + _HALF_SCORE**_STEEPNESS)


def cell_places(geometry: Geometry) -> NDArray[np.int64]:
    """For each cell of the heat map, its place in `distances`."""
    _, first = np.unique(zones(geometry), return_index=True)
    return first.reshape(geometry.height // STRIDE, -1).astype(np.int64)


def comparison_graph(patches_each: int) -> bytes:
    """From `zoned` patches and a Bank's arrays to each patch's `distances` and the mean of the `worst`."""
    signature = (
        "(float[n, z, p, c] zoned, float[z, 1, c] centre, float[z, c, c] whitening, float[z, d, k] entries)"
        " => (float[n, q] distances, float[n] worst)"
    )
    count = np.array([min(patches_each, _WORST_PATCHES)], np.int64)
    graph = _parsed(signature, _COMPARE.replace("@", ""), {"count": count})
    opsets = [onnx.helper.make_opsetid("", 17)]
    return bytes(onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString())


def taught_graph(geometry: Geometry, reference: Reference) -> bytes:
    """The feature network and the reference as one graph with every model's signature."""
    places = cell_places(geometry)
    constants = {
        "level": np.array([reference.level], np.float32),
        "zones": zones(geometry),
        "middle": np.array([1, 2], np.int64),
        "face_weight": np.float32(reference.face_weight),
        "usual_fill": np.float32(reference.fill),
        "fill_weight": np.float32(reference.fill_weight),
        "half_score": np.float32(_HALF_SCORE**_STEEPNESS),
        "steepness": np.float32(_STEEPNESS),
        "cell_places": places,
        "spot_count": np.array([_WORST_PATCHES], np.int64),
        "face_count": np.array([1], np.int64),
        **{f"spot_{name}": array for name, array in asdict(reference.spots).items()},
        **{f"face_{name}": array for name, array in asdict(reference.face).items()},
    }
    signature = (
        f"(uint8[batch, {geometry.height}, {geometry.width}, 3] crops)"
        f" => (float[batch] score, float[batch, {places.shape[0]}, {places.shape[1]}] heat)"
    )
    comparisons = _COMPARE.replace("@", "spot_") + _COMPARE.replace("@", "face_")
    head = _parsed(signature, _SCORE.format(comparisons=comparisons), constants)
    model = onnx.load_from_string(embedded_graph())
    del model.graph.input[:], model.graph.output[:]
    model.graph.MergeFrom(head)
    return bytes(model.SerializeToString())


def _parsed(signature: str, nodes: str, constants: Mapping[str, Any]) -> onnx.GraphProto:
    graph = onnx.parser.parse_graph(f"taught {signature} {{ {nodes} }}")
    for node in graph.node:
        node.name = f"bank/{node.output[0]}"
    for name, value in {**_CONSTANTS, **constants}.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return graph
