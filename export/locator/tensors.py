"""The tables that the locator's graphs pass on, and small operations on them."""

from onnxscript import FLOAT, INT64, script
from onnxscript import opset18 as op

from export.locator.sizes import RAYS

# A proposal, in pixels of the photo: the middle and the side of its patch, and the logit of being an object.
X, Y, SIDE, LOGIT = range(4)
PROPOSAL_COLUMNS = 4

# An outlined proposal. The outline's x and y follow in turn. A detection has its box and `cut` in front.
CX, CY, LENGTH, WIDTH, ANGLE_DEG, CONFIDENCE, FRAGMENT, OVERLAP, SHARPNESS, BRIGHTNESS, BLOWN_OUT = range(11)
OUTLINE = 11
OUTLINED_COLUMNS = OUTLINE + 2 * RAYS
OUTLINE_SHAPE = [-1, RAYS, 2]
BOX_AND_CUT = 5
DETECTION_COLUMNS = BOX_AND_CUT + OUTLINED_COLUMNS


@script(default_opset=op)
def to_float(values):
    return op.Cast(values, to=FLOAT.dtype)


@script(default_opset=op)
def to_int(values):
    return op.Cast(values, to=INT64.dtype)


@script(default_opset=op)
def column(values):
    return op.Unsqueeze(values, [1])


@script(default_opset=op)
def select(rows, wanted):
    return op.Compress(rows, wanted, axis=0)


@script(default_opset=op)
def indices(rows):
    return op.Range(0, op.Squeeze(op.Shape(rows, end=1)), 1)


@script(default_opset=op)
def longest(rows, lengths, most):
    _, order = op.TopK(lengths, op.Min(op.Shape(lengths), most))
    return op.Gather(rows, order)


@script(default_opset=op)
def typical_length(outlined):
    """The mean length of the confident objects, weighted by area."""
    lengths = outlined[:, LENGTH]
    weights = lengths * outlined[:, WIDTH] * to_float(outlined[:, CONFIDENCE] >= 0.5)
    return op.ReduceSum(weights * lengths) / (op.ReduceSum(weights) + 1e-3)
