"""The selector: from a photo's outlined proposals to its detections, by NMS, in reading order."""

from typing import no_type_check

from onnxscript import FLOAT, script
from onnxscript import opset18 as op

from export.locator.tensors import (
    CONFIDENCE,
    CX,
    CY,
    DETECTION_COLUMNS,
    FRAGMENT,
    LENGTH,
    OUTLINE,
    OUTLINE_SHAPE,
    OUTLINED_COLUMNS,
    OVERLAP,
    SHARPNESS,
    WIDTH,
    column,
    indices,
    select,
    to_float,
    typical_length,
)
from pvedge.teaching.rig.hulls import DIRECTIONS

_LEAST_CONFIDENCE, _SURE = 0.25, 0.9
_FLAWLESS = 0.3
_CRUMB = 1 / 3
_MEMBER_AREA = 0.6
_RIVAL_LENGTH = 0.8
_LEAST_LENGTH_PX = 5.0
_DUST, _UNCERTAIN_DUST = 0.08, 0.125
_CUT_TOLERANCE = 0.025  # Of an object's length: how far its outline may pass the edge of the area.
# The shares of an object that lie in a larger one. From the second, it is a part of that one or a mark on it.
_OVERLAPPING, _CONTAINED = 0.15, 0.75

_Y1 = 3


@script(default_opset=op)
def _outlines(rows):
    return op.Reshape(rows[:, OUTLINE:], OUTLINE_SHAPE)


@script(default_opset=op)
def _sorted_by(rows, keys):
    """Ascending, and stable."""
    _, order = op.TopK(keys, op.Shape(keys), largest=0)
    return op.Gather(rows, order)


@script(default_opset=op)
def _shares_inside(outlines):
    """[i, j] is the share of shape i that lies in the convex hull of shape j; 0 where i is j."""
    low, high = op.ReduceMin(outlines, [1], keepdims=0), op.ReduceMax(outlines, [1], keepdims=0)
    before = (column(low[:, 0]) < high[:, 0]) & (column(low[:, 1]) < high[:, 1])
    near = before & op.Transpose(before) & op.Not(column(indices(low)) == indices(low))
    pairs = op.NonZero(near)
    centres = op.ReduceMean(outlines, [1])
    spokes = outlines[:, ::4] - centres
    # Four rings of probes, each standing for a quarter of the area.
    probes = centres + op.Concat(0.35 * spokes, 0.61 * spokes, 0.79 * spokes, 0.935 * spokes, axis=1)
    support = op.ReduceMax(outlines @ DIRECTIONS, [1])
    beyond = op.ReduceMax(op.Gather(probes @ DIRECTIONS, pairs[0]) - op.Gather(support, pairs[1]), [2])
    shares = op.ReduceSum(to_float(beyond <= 0), [1, 2], keepdims=0) / 64
    return op.ScatterND(to_float(near), op.Transpose(pairs), shares)


@script(default_opset=op)
def _without_duplicates(rows):
    """NMS by containment, so that touching tablets are all kept. The larger, surer object stays."""
    rows = _sorted_by(rows, -rows[:, LENGTH] * rows[:, CONFIDENCE])
    confidence, lengths, overlap = rows[:, CONFIDENCE], rows[:, LENGTH], rows[:, OVERLAP]
    # Only a confident detection explains another, and only a sure one explains a clear fragment.
    clear = column(op.Min(confidence, rows[:, FRAGMENT]) >= _SURE)
    explains = (confidence >= _SURE) | ((confidence >= 0.5) & op.Not(clear))
    shares = _shares_inside(_outlines(rows))
    # An outline around several whole objects is their heap, or the surface that they lie on.
    whole = to_float((confidence >= _SURE) & (op.Max(overlap, rows[:, FRAGMENT]) < _FLAWLESS))
    areas = lengths * rows[:, WIDTH]
    members = to_float((shares >= _CONTAINED) & (column(areas) < _MEMBER_AREA * areas))
    single = whole @ members < 2
    shares = shares * to_float(explains & single)
    inside = to_float(op.Trilu(shares, upper=0) >= _CONTAINED)
    # What lies only in a dropped detection stays.
    kept = single & (inside @ to_float(op.ReduceMax(inside, [1], keepdims=0) == 0) == 0)
    overlapped = op.ReduceMax(shares * to_float(kept), [1], keepdims=0) > _OVERLAPPING
    # A dropped detection of nearly its size may be a second tablet, lying under or on this one.
    rivals = inside * to_float(column(lengths * to_float(confidence >= _SURE)) > _RIVAL_LENGTH * lengths)
    overlap = op.Max(overlap, to_float(overlapped), op.ReduceMax(rivals * column(overlap), [0], keepdims=0))
    return select(op.Concat(rows[:, :OVERLAP], column(overlap), rows[:, SHARPNESS:], axis=1), kept)


@script(default_opset=op)
def _without_dust(rows):
    """Dust and crumbs are told by their size beside the objects' typical length."""
    lengths = rows[:, LENGTH]
    least = op.Where(rows[:, CONFIDENCE] >= 0.5, _DUST, _UNCERTAIN_DUST)
    typical = typical_length(rows)
    fragment = op.Max(rows[:, FRAGMENT], to_float(lengths < _CRUMB * typical))
    rows = op.Concat(rows[:, :FRAGMENT], column(fragment), rows[:, OVERLAP:], axis=1)
    return select(rows, lengths >= least * typical)


@script(default_opset=op)
def _reading_order(rows, bottoms):
    """For each of the `rows`, the number of its line: whatever is level with the highest that is left."""
    levels = rows[:, CY]
    positions = indices(levels)
    lines, waiting = levels * 0, positions >= 0
    unfinished = op.Size(levels) > 0
    while unfinished:
        highest = op.ArgMin(op.Where(waiting, levels, 1e30), keepdims=0)
        waiting = waiting & (levels >= bottoms[highest]) & (positions != highest)
        lines = lines + to_float(waiting)
        unfinished = op.ReduceMax(to_float(waiting), keepdims=0) > 0
    return lines


@script(default_opset=op)
@no_type_check
def selector(
    outlined: FLOAT["count", OUTLINED_COLUMNS],  # noqa: F821
    area: FLOAT[4],
    photo_size: FLOAT[2],
) -> FLOAT["kept", DETECTION_COLUMNS]:  # noqa: F821
    """Each detection is its box, whether the edge of `area` cuts it, and its row of `outlined`."""
    rows = select(
        outlined, (outlined[:, CONFIDENCE] >= _LEAST_CONFIDENCE) & (outlined[:, LENGTH] >= _LEAST_LENGTH_PX)
    )
    several = op.Size(rows) > OUTLINED_COLUMNS
    if several:
        rows = _without_dust(_without_duplicates(rows))
        rows = _sorted_by(rows, rows[:, CX])
    outlines = _outlines(rows)
    low, high = op.ReduceMin(outlines, [1], keepdims=0), op.ReduceMax(outlines, [1], keepdims=0)
    past_edge = op.ReduceMax(op.Max(area[0:2] - low, high - area[2:4]), [1])
    cut = to_float(past_edge > _CUT_TOLERANCE * column(rows[:, LENGTH]))
    low = op.Min(op.Relu(op.Round(low)), photo_size - 1)
    detections = op.Concat(low, op.Min(op.Max(op.Round(high), low + 1), photo_size), cut, rows, axis=1)
    if several:
        detections = _sorted_by(detections, _reading_order(rows, detections[:, _Y1]))
    return detections
