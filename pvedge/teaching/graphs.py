"""The ONNX graphs that compare a tablet with a memory bank, and the model file around them."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from pvedge.backends.onnx_runtime import OnnxRuntimeBackend
from pvedge.imaging import Pixels
from pvedge.locating import embedded_graphs
from pvedge.model import Geometry, Limits, Manifest, Model, SelfTest, Thresholds, library_versions
from pvedge.teaching.features import STRIDE, Features, Floats, embedded_graph, zones
from pvedge.teaching.memory_bank import MemoryBank

_HALF_SCORE = 2.0  # The distance that scores 0.5.
_STEEPNESS = 3
_WORST_PATCHES = 4

# The nearest entry b to a vector z is the one with the largest z.b - b.b / 2. `@` stands for a prefix.
_NEAREST = """
    @squares = Mul(@vectors, @vectors)
    @norm = ReduceSum(@squares, last)
    @extended = Pad(@vectors, one_more, one)
    @likeness = MatMul(@extended, @entries)
    @best = ReduceMax <axes = [3]> (@likeness)
    @twice = Add(@best, @best)
    @difference = Sub(@norm, @twice)
    @squared = Relu(@difference)
"""
# A patch far from its zone's mean, such as part of an imprint, varies more between good tablets, and is
# allowed more. A cell beside the tablet shows only the outline's error, and `cover` takes it out.
_COMPARE = f"""
    zoned = Gather <axis = 1> (patches, zones)
    centred = Sub(zoned, centre)
    patch_vectors = MatMul(centred, whitening)
    {_NEAREST.replace("@", "patch_")}
    patch_length = Sqrt(patch_norm)
    allowance = Add(patch_length, base_allowance)
    relative = Div(patch_squared, allowance)
    rooted = Sqrt(relative)
    by_zone = Flatten(rooted)
    by_cell = Gather <axis = 1> (by_zone, places)
    cells = Mul(by_cell, cover)
    top, top_places = TopK(cells, worst_count)
    patch_distance = ReduceMean <axes = [1]> (top)
    global_vectors = Unsqueeze(face, middle)
    {_NEAREST.replace("@", "global_")}
    global_flat = Flatten(global_squared)
    global_distance = Sqrt(global_flat)
    trait_offsets = Sub(traits, median_traits)
    trait_gaps = Abs(trait_offsets)
    components = Concat <axis = 1> (patch_distance, global_distance, trait_gaps)
"""
_SCORE = """
    weighted = Mul(components, weights)
    worst = ReduceMax <axes = [1], keepdims = 0> (weighted)
    worst_raised = Pow(worst, steepness)
    worst_span = Add(worst_raised, half_score)
    score = Div(worst_raised, worst_span)
    grid = Reshape(cells, heat_shape)
    grid_raised = Pow(grid, steepness)
    grid_span = Add(grid_raised, half_score)
    heat = Div(grid_raised, grid_span)
"""
_CONSTANTS = {
    "last": np.array([3], np.int64),
    "middle": np.array([1, 2], np.int64),
    "one_more": np.array([0, 0, 0, 0, 0, 0, 0, 1], np.int64),
    "one": np.float32(1),
    "base_allowance": np.float32(2),
    "worst_count": np.array([_WORST_PATCHES], np.int64),
}


def as_score(distance: Any) -> Any:
    """Distances on the 0 to 1 scale of the graph's `score` and `heat`."""
    return distance**_STEEPNESS / (distance**_STEEPNESS + _HALF_SCORE**_STEEPNESS)


def comparison_graph(features: Features) -> bytes:
    """From a crop's features and a `MemoryBank`'s arrays to each cell's distance, and the `components`.

    Those are the distances of the tablet's worst patches, of its global descriptor (`face`), and of each
    shape and colour statistic (`traits`). Teaching and the taught model run these same nodes.
    """
    signature = """(
        float[n, q, c] patches, float[n, q] cover, float[n, f] face, float[n, t] traits,
        float[z, 1, c] centre, float[z, c, c] whitening, float[z, d, k] patch_entries,
        float[g, l] global_entries, float[t] median_traits
    ) => (float[n, q] cells, float[n, u] components)"""
    graph = _parsed(signature, _COMPARE, features, {})
    opsets = [onnx.helper.make_opsetid("", 17)]
    return bytes(onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString())


def taught_graph(features: Features, bank: MemoryBank, weights: Floats) -> bytes:
    """The feature network and the bank as one graph with every model's signature."""
    rows, columns = features.grid
    constants = {
        "colour": features.colour,
        "weights": weights,
        "half_score": np.float32(_HALF_SCORE**_STEEPNESS),
        "steepness": np.float32(_STEEPNESS),
        "heat_shape": np.array([-1, rows, columns], np.int64),
        **vars(bank),
    }
    signature = (
        f"(uint8[batch, {rows * STRIDE}, {columns * STRIDE}, 3] crops)"
        f" => (float[batch] score, float[batch, {rows}, {columns}] heat)"
    )
    model = onnx.load_from_string(embedded_graph())
    del model.graph.input[:], model.graph.output[:]
    model.graph.MergeFrom(_parsed(signature, _COMPARE + _SCORE, features, constants))
    return bytes(model.SerializeToString())


def _parsed(signature: str, nodes: str, features: Features, constants: Mapping[str, Any]) -> onnx.GraphProto:
    graph = onnx.parser.parse_graph(f"taught {signature} {{ {nodes} }}")
    for node in graph.node:
        node.name = f"bank/{node.output[0]}"
    cells = zones(*features.grid)
    places = np.unique(cells, return_index=True)[1].astype(np.int64)
    for name, value in {**_CONSTANTS, "zones": cells, "places": places, **constants}.items():
        graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return graph


def taught_model(
    graph: bytes, geometry: Geometry, thresholds: Thresholds, crop: Pixels, limits: Limits
) -> Model:
    """`crop` is that of a typical good tablet."""
    manifest = Manifest(
        kind="taught",
        labels=(),
        geometry=geometry,
        thresholds=thresholds,
        limits=limits,
        precision="fp32",
        versions=library_versions("onnx"),
    )
    crops = np.stack(list(_test_crops(crop)))
    model = Model(manifest, graph, embedded_graphs(), SelfTest(crops, ()))
    with closing(OnnxRuntimeBackend(model, threads=1)) as backend:
        scores = backend.run(crops).score
    return replace(model, self_test=SelfTest.choose(crops, scores, manifest.thresholds.defective))


def _test_crops(crop: Pixels) -> Iterator[Pixels]:
    """A good crop with ever stronger marks, for self-test scores on both sides of the threshold."""
    y, x = crop.shape[0] // 2, crop.shape[1] // 3
    for strength in (0, 0.1, 0.2, 0.4, 1):
        marked = crop.copy()
        patch_distance = marked[y - 5 : y + 5, x - 5 : x + 5]
        patch_distance[:] = patch_distance + strength * (
            np.where(patch_distance < 128, 255, 1) - patch_distance
        )
        yield marked
