"""The segmenter with its decoding: from an overview to a proposal for each object."""

from typing import no_type_check

import numpy as np
import onnx
import torch
from onnxscript import FLOAT, INT32, UINT8, script, values
from onnxscript import opset18 as op
from torch import Tensor

from export.locator import int8
from export.locator.components import components, ellipses
from export.locator.int8 import TO_NCHW, GraphBuilder, QuantisedTensor
from export.locator.networks import CONTRAST, CORE_BIAS, MASK_GAIN, STEM_PX, Segmenter
from export.locator.sizes import CELL_PX, INSET, LEAST_INSET_PX, PATCH_SPAN
from export.locator.tensors import PROPOSAL_COLUMNS, column, select, to_float, to_int
from pvedge.locating.locator import MAX_OBJECTS
from pvedge.locating.proposals import GROUP_LOGIT, SURE_LOGIT

_custom = values.Opset(int8.DOMAIN, 1)
_MULTIPLE = 32  # Of the network's sides.
_LEAST_SIDE_PX = 96
_PER_MEAN, _MIN_CONTRAST = CONTRAST
_GROUPS_SHAPE = [1, 0, -1, 3 * STEM_PX]
_INSET_OF_CORE = INSET / (1 - INSET)
_LEAST_INSET_CELLS = LEAST_INSET_PX / CELL_PX

_CORE_LOGIT, _BRIDGE_LOGIT = 0.3, -2.0
_PART_LOGIT = 2.0
_PAIR_REACH, _PAIR_LOGIT = 1.25, -5.0
_HALF_ASPECT, _HALF_SHARE = 2.0, 0.7  # The halves of a capsule are stubby, and alike in length.
_OFF_CENTRE = 0.1  # Of an object's length.
_FAINT_LOGIT, _CLEAR_LOGIT = -1.0, 1.5
# Beside shorter objects a crumb vanishes; against narrower ones it merges with them, as their neighbours do.
_LEAST_LENGTH_CELLS, _WANTED_LENGTH_CELLS = 16 / CELL_PX, 20 / CELL_PX
_LEAST_WIDTH_CELLS, _WANTED_WIDTH_CELLS = 32 / CELL_PX, 48 / CELL_PX
_MOST_CELLS = 1280 * 960 / CELL_PX**2  # For the whole area, which may be empty.
_LEAST_ZOOM = 1.2
_LARGE_CELLS = 256 / CELL_PX
_SURROUNDINGS = 1.25  # From an object's middle, in its lengths.
_CLEAR_LEVELS, _CLEAR_DEVIATIONS = 20.0, 5.0
_CONTRAST_LOGIT = 3.0
_DECLARED_DETAIL = 3.0  # A declared box's overview is small, so its one object can afford more cells.
_BLIND_ZOOM = 3.0  # At least, when nothing is clear.


@script(default_opset=op)
def _resized(overview):
    sides = op.Shape(overview, start=1, end=3)
    sides = op.Max(sides + op.Mod(-sides, _MULTIPLE), _LEAST_SIDE_PX)
    return op.Resize(overview, None, None, op.Concat([1], sides, [3], axis=0), mode="linear")


@script(default_opset=op)
def _core_logits(picture):
    mean = op.ReduceMean(to_float(picture[:, ::8]), keepdims=0)
    # The first layer reads the bytes themselves, as integers whose zero is the mean. It is faster with the
    # pixels that it takes from a row as the channels of one.
    scale, zero = 1 / (_PER_MEAN * mean + _MIN_CONTRAST), op.Cast(op.Round(mean), to=UINT8.dtype)
    return _custom.cores(op.Transpose(op.Reshape(picture, _GROUPS_SHAPE), perm=TO_NCHW), scale, zero)


@script(default_opset=op)
def _contrast_cores(picture):
    """For when the network sees nothing: the core of whatever differs clearly from the picture's border."""
    rgb = op.Transpose(to_float(picture), perm=TO_NCHW)
    cells = op.AveragePool(rgb, kernel_shape=[CELL_PX, CELL_PX], strides=[CELL_PX, CELL_PX])[0]
    border = op.Concat(cells[:, 0], cells[:, -1], cells[:, :, 0], cells[:, :, -1], axis=1)
    surface = op.ReduceMean(border, [1])
    least = _CLEAR_LEVELS + _CLEAR_DEVIATIONS * op.ReduceMean(op.Abs(border - surface), keepdims=0)
    unlike = to_float(op.ReduceMax(op.Abs(cells - op.Unsqueeze(surface, [2])), [0]) > least)
    solid = op.AveragePool(
        op.Unsqueeze(unlike, [0]), kernel_shape=[5, 5], pads=[2, 2, 2, 2], count_include_pad=1
    )
    return to_float(op.Squeeze(solid, [0, 1]) > 0.9)


@script(default_opset=op)
def _objects(logits, least, area, cell_px):
    """The centre, length, width and peak logit of each object whose core exceeds the logit `least`."""
    regions = components(logits, least)
    centres, long_radii, short_radii = ellipses(regions, area, cell_px)
    insets = op.Max(_LEAST_INSET_CELLS * op.ReduceMean(cell_px), _INSET_OF_CORE * short_radii)
    return centres, 2 * (long_radii + insets), 2 * (short_radii + insets), op.Gather(regions, [6], axis=1)


@script(default_opset=op)
def _off_centre(middles, lengths, centres):
    """Whether each object is another than those at `centres`."""
    distances = op.ReduceL2(column(middles) - op.Pad(centres, [0, 0, 1, 0], -1e9), [2], keepdims=0)
    return op.ReduceMin(distances, [1]) > _OFF_CENTRE * lengths


@script(default_opset=op)
def _parts(logits, centres, area, cell_px):
    """From a higher threshold: long tablets that lie flank to flank, and whose cores have run together."""
    middles, lengths, widths, peaks = _objects(logits, _PART_LOGIT, area, cell_px)
    wanted = _off_centre(middles, lengths, centres) & (lengths > _HALF_ASPECT * widths)
    return select(op.Concat(middles, PATCH_SPAN * lengths, peaks * 0 + GROUP_LOGIT, axis=1), wanted[:, 0])


@script(default_opset=op)
def _faint_proposals(logits, centres, area, cell_px):
    """From a lower threshold: faint objects at their whole size, and groups of cores that a bridge joins.

    The seam of a capsule looks like the edges of two tablets, and can part its core.
    """
    middles, lengths, _, peaks = _objects(logits, _BRIDGE_LOGIT, area, cell_px)
    clear = peaks > _CLEAR_LOGIT
    wanted = (clear & _off_centre(middles, lengths, centres)) | (op.Not(clear) & (peaks > _FAINT_LOGIT))
    return select(
        op.Concat(middles, PATCH_SPAN * lengths, op.Where(clear, peaks * 0 + GROUP_LOGIT, peaks), axis=1),
        wanted[:, 0],
    )


@script(default_opset=op)
def _pairs(logits, centres, lengths, widths, area, cell_px):
    """Groups of two neighbouring cores with a bridge between them. In a heap, bridges join far more."""
    distances = op.ReduceL2(column(centres) - centres, [2], keepdims=0)
    reaches = (lengths + op.Transpose(lengths)) / 2
    halves = (lengths < _HALF_ASPECT * widths) & (lengths > _HALF_SHARE * reaches)
    pairs = op.NonZero(
        op.Trilu(to_float(halves & op.Transpose(halves) & (distances < _PAIR_REACH * reaches)), 1)
    )
    middles = (op.Gather(centres, pairs[0]) + op.Gather(centres, pairs[1])) / 2
    spans = column(op.GatherND(distances + reaches, op.Transpose(pairs)))
    bridges = op.GatherND(logits, op.Gather(to_int((middles - area[0:2]) / cell_px), [1, 0], axis=1))
    proposals = op.Concat(middles, PATCH_SPAN * spans, spans * 0 + GROUP_LOGIT, axis=1)
    return select(proposals, bridges > _PAIR_LOGIT)


@script(default_opset=op)
def _typical(sizes, peaks):
    """A geometric mean, in which the clearest objects weigh most."""
    weights = op.Pad(peaks * peaks, [0, 0, 1, 0], 1e-6)
    return op.Exp(op.ReduceSum(weights * op.Log(op.Pad(sizes, [0, 0, 1, 0], 1.0))) / op.ReduceSum(weights))[0]


@script(default_opset=op)
def _box_around(proposals, area):
    """With room for a crumb beside each core; `area` if there is none. Faint proposals are mostly clutter."""
    own = select(proposals, proposals[:, 3] > _CORE_LOGIT)
    middles, reaches = own[:, 0:2], _SURROUNDINGS / PATCH_SPAN * own[:, 2:3]
    if op.Size(own) > 0:
        low = op.Max(op.Floor(op.ReduceMin(middles - reaches, [0], keepdims=0)), area[0:2])
        high = op.Min(op.Ceil(op.ReduceMax(middles + reaches, [0], keepdims=0)), area[2:4])
        box = op.Concat(low, high, axis=0)
    else:
        box = op.Identity(area)
    return box


@script(default_opset=op)
def _next_look(length, width, cells, proposals, area):
    """The box of the next overview, and how much finer it should be, from the objects' size in cells.

    First the whole area must show every object. Then a box around them must show the gaps between them.
    """
    most = op.Sqrt(_MOST_CELLS / to_float(cells))
    whole = (length < _LEAST_LENGTH_CELLS) & (most > _LEAST_ZOOM)
    closer = op.Where(width < _LEAST_WIDTH_CELLS, _WANTED_WIDTH_CELLS / width, 1.0)
    return (
        op.Where(whole, area, _box_around(proposals, area)),
        op.Where(whole, op.Min(_WANTED_LENGTH_CELLS / length, most), closer),
    )


@script(default_opset=op)
def _unseen(proposals, area, cell_px):
    """Those that a look at `area` cannot replace: outside it, or so large that they seem to be a surface."""
    beyond = op.Max(area[0:2] - proposals[:, 0:2], proposals[:, 0:2] - area[2:4])
    large = proposals[:, 2] > PATCH_SPAN * _LARGE_CELLS * op.ReduceMean(cell_px)
    return select(
        proposals, (op.Max(beyond[:, 0], beyond[:, 1]) > 0) | (large & (proposals[:, 3] > _CLEAR_LOGIT))
    )


@script(default_opset=op)
@no_type_check
def segmenter(
    overview: UINT8[1, "height", "width", 3],  # noqa: F821
    area: FLOAT[4],
    declared: FLOAT[1],
    earlier: FLOAT["earlier", PROPOSAL_COLUMNS],  # noqa: F821
) -> tuple[FLOAT["count", PROPOSAL_COLUMNS], FLOAT[4], FLOAT[1]]:  # noqa: F821
    """`overview` shows the box `area` of the photo. `declared` is 1 if that is said to hold one object.

    Gives the proposals, with those of an `earlier` look that it cannot replace; and `_next_look`.
    """
    picture = _resized(overview)
    logits = _core_logits(picture)
    cell_px = (area[2:4] - area[0:2]) / to_float(op.Gather(op.Shape(logits), [1, 0]))
    centres, lengths, widths, peaks = _objects(logits, _CORE_LOGIT, area, cell_px)
    length = _typical(lengths / op.ReduceMean(cell_px), peaks) / (1 + _DECLARED_DETAIL * declared)
    width = _typical(widths / op.ReduceMean(cell_px), peaks)
    if op.ReduceMax(logits, keepdims=0) < _CLEAR_LOGIT:
        length = op.Min(length, _WANTED_LENGTH_CELLS / _BLIND_ZOOM)
        width = width * 0 + _WANTED_WIDTH_CELLS
        sure = _CONTRAST_LOGIT + declared * (SURE_LOGIT - _CONTRAST_LOGIT)
        plain = logits + _contrast_cores(picture) * (sure - logits)
        centres, lengths, widths, peaks = _objects(plain, _CORE_LOGIT, area, cell_px)
    proposals = op.Concat(centres, PATCH_SPAN * lengths, peaks, axis=1)
    if op.Size(peaks) <= MAX_OBJECTS:
        proposals = op.Concat(proposals, _faint_proposals(logits, centres, area, cell_px), axis=0)
        if op.Size(peaks) > 2:
            proposals = op.Concat(
                proposals,
                _pairs(logits, centres, lengths, widths, area, cell_px),
                _parts(logits, centres, area, cell_px),
                axis=0,
            )
    box, zoom = _next_look(length, width, op.Size(logits), proposals, area)
    return op.Concat(proposals, _unseen(earlier, area, cell_px), axis=0), box, zoom


def function(network: Segmenter, pictures: Tensor) -> onnx.FunctionProto:
    """`Segmenter.forward`, giving H x W. `pictures` are inputs of the network, for calibration."""
    graph = GraphBuilder()
    at4 = _stem(graph, int8.fold_batch_norm(network.stem), pictures)
    at8 = graph.convert(network.down8, at4)
    at16 = graph.convert(network.down16, at8)
    at16 = graph.convert(network.up16, graph.add_upsampled(at16, graph.convert(network.down32, at16)))
    at8 = graph.convert(network.up8, graph.add_upsampled(at8, at16))
    at4 = graph.convert(network.up4[0], graph.add_upsampled(at4, at8))
    weight, bias = int8.weight_and_bias(network.up4[1])
    cells = graph.float_head(at4, MASK_GAIN * weight, MASK_GAIN * bias + CORE_BIAS)
    rows = graph.node("Transpose", graph.node("Reshape", cells, [1, 0, 0, 2, 2]), perm=[0, 1, 3, 2, 4])
    shape = graph.node("Mul", graph.node("Shape", cells, start=1, end=3), 2)
    return graph.function("cores", ["groups", "scale", "zero"], [graph.node("Reshape", rows, shape)])


def _stem(graph: GraphBuilder, conv: torch.nn.Conv2d, pictures: Tensor) -> QuantisedTensor:
    assert conv.bias is not None
    activations = conv(pictures).relu()
    # Bright things in dark photos give a long tail, which would leave few levels for a faint crumb.
    scale, zero = int8.quantisation_parameters(activations, clipped_share=1e-4)
    weights, steps = int8.quantise_weights(conv, pictures)
    bias = graph.node("Round", graph.node("Div", conv.bias / steps, "scale"))
    name = graph.node(
        "QLinearConv",
        *("groups", "scale", "zero"),
        *(weights.permute(0, 3, 1, 2).flatten(1, 2)[..., None], steps, np.int8(0)),
        *(np.float32(scale), np.uint8(zero)),
        graph.node("Cast", bias, to=INT32.dtype),
        kernel_shape=[STEM_PX, 1],
        strides=[STEM_PX, 1],
    )
    return QuantisedTensor(name, scale, zero, activations)
