"""Rows that a camera or a decoder lost and filled with one colour. They could hide a whole tablet."""

from onnxscript import opset18 as op
from onnxscript import script

from export.locator.tensors import column, select, to_float

_FLAT_LEVELS = 0.5  # A real surface has more noise, or more unevenness.
_SAME_LEVELS = 2.0
_STEP_LEVELS, _STEP_SHARE = 8.0, 0.8
_RINGING = 9  # The rows beside a step that a JPEG block can disturb.


@script(default_opset=op)
def _differences(ones, others):
    first, second, third = op.Split(op.Abs(ones - others), axis=0, num_outputs=3)
    return op.Squeeze(op.Max(first, second, third), [0])


@script(default_opset=op)
def lost_rows(colours, usual):
    """A column of the rows at which a flat band ends in a step. `colours` are 3 x H x W, with luma first.

    Equal bars at the top and the bottom are a letterbox, or the rails of a backlit belt, around a surface
    whose colour is `usual`.
    """
    luma = colours[0]
    low, high = op.ReduceMin(luma, [1], keepdims=0), op.ReduceMax(luma, [1], keepdims=0)
    spans = op.Max(high[1:], high[:-1]) - op.Min(low[1:], low[:-1])
    flat = op.Reshape(op.NonZero(spans < _FLAT_LEVELS), [-1])
    if op.Size(flat) > 0:
        rows, last = op.Concat(flat, flat, axis=0), op.Shape(low) - 1
        firsts = op.Gather(colours, 0, axis=2)
        fills, top = op.Gather(firsts, rows, axis=1), firsts[:, 0:1]
        beside = op.Concat(op.Max(flat - _RINGING, 0), op.Min(flat + _RINGING, last), axis=0)
        steps = _differences(op.Gather(colours, beside, axis=1), op.Unsqueeze(fills, [2]))
        stepped = op.ReduceMean(to_float(steps > _STEP_LEVELS), [1], keepdims=0) > _STEP_SHARE
        bars = op.Max(spans[0:1], spans[-1:], _differences(top, op.Gather(firsts, last, axis=1)))
        boxed = op.Max(bars, op.Min(_differences(fills, top), _differences(fills, usual))) < _SAME_LEVELS
        lost = select(rows, stepped & op.Not(boxed))
    else:
        lost = op.Identity(flat)
    return column(to_float(lost)) + 1
