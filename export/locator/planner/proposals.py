"""The first stage: the views that the finder is shown, and which of its proposals need outlining.

A view is a box of the photo (x0, y0, x1, y1) followed by its downscale factor.
"""

import math

from onnxscript import opset18 as op
from onnxscript import script

from export.locator.planner.tables import (
    ANGLE_DEG,
    CONFIDENCE,
    CX,
    CY,
    FRAGMENT,
    HIGH_CONFIDENCE,
    HIGH_SCORE,
    LENGTH,
    POSITION,
    PROPOSAL_SHAPE,
    SCORE,
    SIZE,
    SQUARE,
    WIDTH,
    X,
    Y,
    column,
    hypot,
    is_confident,
    none_in_row,
    select,
    squares_of,
)

_RADIANS = math.pi / 180

OVERVIEW_PIXELS = 448.0 * 336
THUMBNAIL_PIXELS = 128.0 * 96
CLOSE_UP_PIXELS = 1280.0 * 960
MIN_SIZE_PX = 6.0

_MAX_OVERVIEW_SIDE_PX = 2048.0


@script(default_opset=op)
def _compare(squares, detections):
    """Compare each square i with each confident detection j.

    Returns three matrices: whether i lies on j and is shorter; whether it is also small enough to be an
    imprint or a speck on j; and its distance from j in position and size, relative to its own size.
    """
    confident = select(detections, is_confident(detections))
    length, width, angle = confident[:, LENGTH], confident[:, WIDTH], confident[:, ANGLE_DEG] * _RADIANS
    x = column(squares[:, X]) - confident[:, CX]
    y = column(squares[:, Y]) - confident[:, CY]
    size = column(squares[:, SIZE])
    cos, sin = op.Cos(angle), op.Sin(angle)
    from_axis = hypot(op.Relu(op.Abs(x * cos + y * sin) - (length - width) / 2), y * cos - x * sin)
    part = (from_axis < 0.4 * width) & (size < length)
    return part, part & (size < 0.5 * width), hypot(hypot(x, y), length - size) / size


@script(default_opset=op)
def drop_imprints(squares, detections):
    _, imprint, _ = _compare(squares, detections)
    return select(squares, none_in_row(imprint))


@script(default_opset=op)
def drop_explained(proposals, detections):
    """Drop the proposals that repeat a confident detection, or are a small mark on one."""
    if op.Size(proposals) * op.Size(detections) > 0:
        _, imprint, mismatch = _compare(proposals, detections)
        proposals = select(proposals, none_in_row(imprint | (mismatch < 0.25)))
    return proposals


@script(default_opset=op)
def worth_retrying(proposals, previous, detections):
    """The proposals to outline again. `previous` holds the last attempt's detection for each.

    One that seemed broken is kept even on another detection, as it may be half of a snapped tablet.
    """
    if op.Size(proposals) * op.Size(detections) > 0:
        part, imprint, mismatch = _compare(proposals, detections)
        unbroken = column(previous[:, FRAGMENT] <= 0.5)
        doubtful = column(previous[:, CONFIDENCE] < HIGH_CONFIDENCE)
        proposals = select(
            proposals, none_in_row(imprint | (unbroken & ((mismatch < 0.15) | (part & doubtful))))
        )
    return proposals


@script(default_opset=op)
def defer_nested(proposals):
    """Split into proposals to outline now and to outline later.

    A small proposal inside a large, high-scoring one is deferred: it is probably that tablet's imprint.
    """
    strong = select(proposals, proposals[:, SCORE] >= HIGH_SCORE)
    distance = hypot(column(proposals[:, X]) - strong[:, X], column(proposals[:, Y]) - strong[:, Y])
    free = none_in_row(
        (distance < 0.45 * strong[:, SIZE]) & (column(proposals[:, SIZE]) < 0.25 * strong[:, SIZE])
    )
    return select(proposals, free), select(proposals, op.Not(free))


@script(default_opset=op)
def sides_of(box):
    return box[2:4] - box[0:2]


@script(default_opset=op)
def downscale_factor(box, pixels):
    """The factor by which `box` must be downscaled to fit in so many pixels."""
    sides = sides_of(box)
    return op.Max(op.Sqrt(op.ReduceProd(sides) / pixels), op.ReduceMax(sides) / _MAX_OVERVIEW_SIDE_PX, 1.0)


@script(default_opset=op)
def size_of(view):
    """The width and height of the downscaled view."""
    return op.Max(op.Round(sides_of(view) / view[4]), 1.0)


@script(default_opset=op)
def decode_proposals(answer, view):
    """The finder's output, converted from the view's coordinates to the photo's."""
    scale = op.Concat(sides_of(view) / size_of(view), view[4:], [1.0], axis=0)
    proposals = op.Reshape(answer, PROPOSAL_SHAPE) * scale + op.Pad(view[0:2], [0, 2])
    return select(proposals, proposals[:, SIZE] >= MIN_SIZE_PX)


@script(default_opset=op)
def squares_of_interest(proposals, detections):
    """The squares of all detections and high-scoring proposals, except imprints."""
    strong = select(proposals, proposals[:, SCORE] >= HIGH_SCORE)
    return drop_imprints(op.Concat(squares_of(detections), strong[:, SQUARE], axis=0), detections)


@script(default_opset=op)
def enclosing_box(squares, photo):
    """The box around all `squares`, with a margin for their neighbours."""
    centres, reach = op.Min(op.Relu(squares[:, POSITION]), photo), 1.5 * column(squares[:, SIZE])
    low = op.ReduceMin(op.Floor(centres - reach), [0], keepdims=0)
    high = op.ReduceMax(op.Ceil(centres + reach), [0], keepdims=0)
    return op.Concat(op.Relu(low), op.Min(high, photo), axis=0)
