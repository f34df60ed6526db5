"""Estimating motion blur, which the outliner network underrates."""

import numpy as np
from onnxscript import opset18 as op
from onnxscript import script

from export.locator.sizes import PATCH_PX, RAYS

_AHEAD, _BEHIND = np.roll(np.arange(RAYS), -2), np.roll(np.arange(RAYS), 2)
_QUARTER_TURN = np.array([[0, -1], [1, 0]], np.float32)
_TURNS = np.arange(16) * np.pi / 8
_DIRECTIONS = np.array([np.cos(_TURNS), np.sin(_TURNS)], np.float32)
# From a point and its normal to the places of nine pixels across the edge, as GridSample counts them.
_ACROSS = np.array(2 * np.kron([np.ones(9), np.arange(-4, 5) / PATCH_PX], np.eye(2)), np.float32)
_FOCUS = 12.0  # An edge turned 20 degrees from a direction counts half for it.
_GRID_SHAPE = [0, 0, -1, 2]

# A streak is 3.5 deviations long. At this value no sharp training or validation photo seems streaked.
_EDGE_DEVIATIONS = 3.15


@script(default_opset=op)
def normals_of(outline):
    """The outward unit normals of N x RAYS x 2 clockwise points."""
    along = op.Gather(outline, _AHEAD, axis=1) - op.Gather(outline, _BEHIND, axis=1)
    return op.LpNormalization(along @ _QUARTER_TURN, axis=2)


@script(default_opset=op)
def _edges(rgb, points, normals):
    """At each point, the contrast across the edge, and the most of it that one pixel's step takes."""
    grid = op.Reshape(op.Concat(points, normals, axis=2) @ _ACROSS, _GRID_SHAPE)
    across = op.GridSample(rgb, grid, align_corners=0, padding_mode="border")
    contrast = op.ReduceL2(op.ReduceMax(across, [3], keepdims=0) - op.ReduceMin(across, [3], keepdims=0), [1])
    steps = across[:, :, :, 1:] - across[:, :, :, :-1]
    return contrast, op.Sqrt(op.ReduceMax(op.ReduceSum(steps * steps, [1]), [3], keepdims=0))


@script(default_opset=op)
def motion_blur_px(rgb, outline):
    """The deviation of the blur that one direction has over the sharpest. `outline` is N x RAYS x 2.

    A streak widens the edge on two opposite sides of a tablet, a shadow on one, and a rounded rim on all.
    """
    normals = normals_of(outline)[:, ::2]
    contrast, step = _edges(rgb, outline[:, ::2], normals)
    facing = op.Exp(_FOCUS * (normals @ _DIRECTIONS - 1))
    one_side, other_side = op.Split(
        op.Flatten(contrast @ facing / (step @ facing + 1e-3)), axis=1, num_outputs=2
    )
    widths = op.Min(one_side, other_side)
    squares = widths * widths
    return op.Sqrt(op.ReduceMax(squares, [1]) - op.ReduceMin(squares, [1])) / _EDGE_DEVIATIONS
