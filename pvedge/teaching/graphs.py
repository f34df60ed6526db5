"""The ONNX graphs that compare a tablet with a memory bank, and the model file around them."""

import math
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
from pvedge.teaching.features import LEAST_COVER, STRIDES, Features, Floats, embedded_graph
from pvedge.teaching.memory_bank import MemoryBank

_HALF_SCORE = 1.5  # The distance that scores 0.5. The median good tablet lies at 1.
_STEEPNESS = 4
_WORST_SHARE = 0.01  # Of the cells.
_FINE_WEIGHT = 0.4  # In the geometric mean of the two levels.

# The nearest entry b to a vector z is the one with the largest z.b - b.b / 2. `@` stands for a prefix.
_NEAREST = """
    @squares = Mul(@vectors, @vectors)
    @norm = ReduceSum(@squares, last)
    @extended = Pad(@vectors, one_more, one)
    @likeness = MatMul(@extended, @entries)
    @best = ReduceMax <axes = [2]> (@likeness)
    @twice = Add(@best, @best)
    @difference = Sub(@norm, @twice)
    @squared = Max(@difference, tiny)
"""
_LEVEL = f"""
    @centred = Sub(@, @centre)
    @vectors = MatMul(@centred, @whitening)
    {_NEAREST}
    @raised = Pow(@squared, @exponent)
    @map = Reshape(@raised, @shape)
"""
# Patches beside the tablet mean nothing. So the coarse map is enlarged with their cover as weights, and the
# cells fade out with theirs.
_COMPARE = f"""
    {"".join(_LEVEL.replace("(@,", f"({level},").replace("@", f"{level}_") for level in STRIDES)}
    pooled_cover = AveragePool <kernel_shape = [2, 2], strides = [2, 2]> (cover)
    coarse_cover = Max(pooled_cover, tiny)
    coarse_weighted = Mul(coarse_map, coarse_cover)
    enlarged_weighted = Resize <mode = "linear"> (coarse_weighted, , twofold)
    enlarged_cover = Resize <mode = "linear"> (coarse_cover, , twofold)
    enlarged = Div(enlarged_weighted, enlarged_cover)
    both = Mul(fine_map, enlarged)
    fade = HardSigmoid <alpha = 3.0, beta = {-3 * LEAST_COVER:.2f}> (cover)
    faded = Mul(both, fade)
    cells = Flatten(faded)
    top, top_places = TopK(cells, worst_count)
    patch_distance = ReduceMean <axes = [1]> (top)

    face_weights = Reshape(coarse_cover, one_row)
    face_sum = MatMul(face_weights, coarse_vectors)
    face_area = ReduceSum(face_weights, last)
    face_vectors = Div(face_sum, face_area)
    {_NEAREST.replace("@", "face_")}
    face_flat = Flatten(face_squared)
    face_distance = Sqrt(face_flat)

    trait_row = Reshape(traits, one_row)
    trait_offsets = Sub(trait_row, good_traits)
    trait_gaps = Abs(trait_offsets)
    trait_distances = ReduceMin <axes = [1], keepdims = 0> (trait_gaps)
    components = Concat <axis = 1> (patch_distance, face_distance, trait_distances)
"""
# Through attention, one defect raises every cell a little. The heat map keeps its peak and damps the rest.
_SCORE = """
    weighted = Mul(components, weights)
    worst = ReduceMax <axes = [1], keepdims = 0> (weighted)
    worst_raised = Pow(worst, steepness)
    worst_span = Add(worst_raised, half_score)
    score = Div(worst_raised, worst_span)
    hottest = ReduceMax <axes = [1]> (cells)
    peak = Max(hottest, tiny)
    share_of_peak = Div(cells, peak)
    sharpened = Mul(cells, share_of_peak)
    scaled_cells = Mul(sharpened, patch_weight)
    grid = Reshape(scaled_cells, heat_shape)
    grid_raised = Pow(grid, steepness)
    grid_span = Add(grid_raised, half_score)
    heat = Div(grid_raised, grid_span)
"""
_CONSTANTS = {
    "last": np.array([2], np.int64),
    "one_more": np.array([0, 0, 0, 0, 0, 1], np.int64),
    "one_row": np.array([0, 1, -1], np.int64),
    "one": np.float32(1),
    "tiny": np.float32(1e-4),
    "twofold": np.array([1, 1, 2, 2], np.float32),
    "fine_exponent": np.float32(_FINE_WEIGHT / 2),
    "coarse_exponent": np.float32((1 - _FINE_WEIGHT) / 2),
}


def as_score(distance: Any) -> Any:
    """Distances on the 0 to 1 scale of the graph's `score` and `heat`."""
    return distance**_STEEPNESS / (distance**_STEEPNESS + _HALF_SCORE**_STEEPNESS)


def comparison_graph(features: Features) -> bytes:
    """From a crop's features and a `MemoryBank`'s arrays to each cell's distance, and the `components`.

    Those are the distances of the tablet's worst cells, of its mean patch (`face`), and of each of its
    `traits`. Teaching and the taught model run these same nodes.
    """
    signature = """(
        float[n, p, c] fine, float[n, q, d] coarse, float[n, 1, rows, columns] cover, float[n, 3] traits,
        float[c] fine_centre, float[c, c] fine_whitening, float[e, k] fine_entries,
        float[d] coarse_centre, float[d, d] coarse_whitening, float[f, l] coarse_entries,
        float[f, m] face_entries, float[t, 3] good_traits
    ) => (float[n, p] cells, float[n, 5] components)"""
    graph = _parsed(signature, _COMPARE, features, {})
    opsets = [onnx.helper.make_opsetid("", 17)]
    return bytes(onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString())


def taught_graph(features: Features, bank: MemoryBank, weights: Floats) -> bytes:
    """The feature network and the bank as one graph with every model's signature."""
    (rows, columns), stride = features.grid, STRIDES["fine"]
    constants = {
        "weights": weights,
        "patch_weight": weights[0],
        "half_score": np.float32(_HALF_SCORE**_STEEPNESS),
        "steepness": np.float32(_STEEPNESS),
        "heat_shape": np.array([-1, rows, columns], np.int64),
        **bank,
    }
    signature = (
        f"(uint8[batch, {rows * stride}, {columns * stride}, 3] crops)"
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
    rows, columns = features.grid
    sizes = {
        "fine_shape": np.array([-1, 1, rows, columns], np.int64),
        "coarse_shape": np.array([-1, 1, rows // 2, columns // 2], np.int64),
        "worst_count": np.array([math.ceil(_WORST_SHARE * rows * columns)], np.int64),
    }
    for name, value in (_CONSTANTS | sizes | dict(constants)).items():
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
        square = marked[y - 5 : y + 5, x - 5 : x + 5]
        square[:] = square + strength * (np.where(square < 128, 255, 1) - square)
        yield marked
