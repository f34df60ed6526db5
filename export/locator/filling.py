"""Filling convex hulls in ONNX Script, at a cost that follows their heights and not their areas."""

import numpy as np
from onnxscript import BOOL, INT32, script
from onnxscript import opset18 as op

from export.locator.tensors import column, select, to_float, to_int

# Half of the directions point to the right and half to the left. None is vertical.
_ANGLES = (np.arange(32) + 0.5) * np.pi / 16 - np.pi / 2
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_COS, _SIN = _DIRECTIONS


@script(default_opset=op)
def filled(outlines, margins, shape):
    """For each cell of a map of that `shape`, row by row: whether it is within its margin of a hull.

    `outlines` are N x points x 2 and `margins` N x 1, in cells. N is at least 1.
    """
    height, width = to_float(shape[0]), to_float(shape[1])
    levels = op.Gather(outlines, 1, axis=2)
    tops = op.Relu(op.Floor(op.ReduceMin(levels, [1]) - margins))
    bottoms = op.Min(op.ReduceMax(levels, [1]) + margins, height)
    rows = tops + op.Range(0.0, op.Max(op.ReduceMax(bottoms - tops, keepdims=0), 1.0), 1.0)
    support = op.ReduceMax(outlines @ _DIRECTIONS, [1]) + column(margins)
    right, left = op.Split((support - op.Unsqueeze(rows + 0.5, [2]) * _SIN) / _COS, axis=2, num_outputs=2)
    starts = op.Clip(op.Round(op.ReduceMax(left, [2], keepdims=0)), 0.0, width)
    stops = op.Clip(op.Round(op.ReduceMin(right, [2], keepdims=0)), 0.0, width)
    runs = op.Reshape(op.Concat(rows * width + starts, rows * width + stops, axis=0), [2, -1])
    ends = op.Transpose(
        select(op.Transpose(to_int(runs)), op.Reshape((starts < stops) & (rows < bottoms), [-1]))
    )
    signs = op.Cast(op.Expand(column([1, -1]), op.Shape(ends)), to=INT32.dtype)
    empty = op.Expand(op.Cast(0, to=INT32.dtype), op.ReduceProd(shape) + 1)
    steps = op.ScatterElements(empty, op.Reshape(ends, [-1]), op.Reshape(signs, [-1]), reduction="add")
    return op.Cast(op.CumSum(steps[:-1], 0), to=BOOL.dtype)
