"""The tables of proposals and detections, and the few operations on them that ONNX lacks.

Any table may be empty. ONNX Runtime 1.20 then needs axes counted from the front, and fails at ReduceMax.
"""

from onnxscript import FLOAT, INT64, script
from onnxscript import opset18 as op

from export.locator.sizes import RAYS

HIGH_CONFIDENCE = 0.97
MIN_CONFIDENCE = 0.25
HIGH_SCORE = 0.45
"""The finder's score from which a proposal is very likely a tablet."""
DUST_RATIO = 0.08
"""Anything shorter than this share of a tablet's length may be dust."""

# The columns of a proposal. The first three are a square.
X, Y, SIZE, SCORE = range(4)
POSITION, SQUARE = [X, Y], [X, Y, SIZE]
PROPOSAL_SHAPE = [-1, 4]

# The columns of a detection: a row of the graph's output `finds`.
X0, Y0, X1, Y1, CX, CY, LENGTH, WIDTH, ANGLE_DEG, CONFIDENCE, FRAGMENT, CUT = range(12)
TOP_LEFT, BOTTOM_RIGHT, CENTRE = [X0, Y0], [X1, Y1], [CX, CY]
OUTLINE = 15
DETECTION_COLUMNS = OUTLINE + 2 * RAYS
DETECTION_SHAPE = [-1, DETECTION_COLUMNS]
OUTLINE_SHAPE = [-1, RAYS, 2]


@script(default_opset=op)
def column(values):
    return op.Unsqueeze(values, [1])


@script(default_opset=op)
def select(rows, wanted):
    return op.Compress(rows, wanted, axis=0)


@script(default_opset=op)
def to_float(mask):
    return op.Cast(mask, to=FLOAT.dtype)


@script(default_opset=op)
def count(mask):
    return op.ReduceSum(to_float(mask), [0], keepdims=0)


@script(default_opset=op)
def none_in_row(mask):
    return op.ReduceSum(to_float(mask), [1], keepdims=0) == 0


@script(default_opset=op)
def minimum(values):
    """Infinite if there are none."""
    return op.ReduceMin(values, [0], keepdims=0)


@script(default_opset=op)
def indices(values):
    return op.Range(0, op.Size(values), 1)


@script(default_opset=op)
def sorted_by(rows, keys):
    """A stable sort in ascending order."""
    _, order = op.TopK(keys, op.Shape(keys), largest=0)
    return op.Gather(rows, order)


@script(default_opset=op)
def to_int(values):
    return op.Cast(values, to=INT64.dtype)


@script(default_opset=op)
def hypot(a, b):
    return op.Sqrt(a * a + b * b)


@script(default_opset=op)
def is_confident(detections):
    return detections[:, CONFIDENCE] >= HIGH_CONFIDENCE


@script(default_opset=op)
def squares_of(detections):
    """The x, y and size of the square around each detection."""
    return op.Concat(
        detections[:, CENTRE], column(op.Max(detections[:, LENGTH], detections[:, WIDTH])), axis=1
    )


@script(default_opset=op)
def outlines_of(detections):
    return op.Reshape(detections[:, OUTLINE:], OUTLINE_SHAPE)


@script(default_opset=op)
def within(points, low, high):
    """[i, j] says whether point i lies in box j."""
    points = column(points)
    return op.ReduceMin(op.Min(points - low, high - points), [2], keepdims=0) >= 0
