"""Choosing the next view once every proposal is outlined: in a whole photo, and in a declared box."""

import numpy as np
from onnxscript import opset18 as op
from onnxscript import script

from export.locator.planner.proposals import (
    CLOSE_UP_PIXELS,
    OVERVIEW_PIXELS,
    THUMBNAIL_PIXELS,
    downscale_factor,
    enclosing_box,
    sides_of,
    squares_of_interest,
)
from export.locator.planner.tables import (
    CONFIDENCE,
    CUT,
    DETECTION_COLUMNS,
    DUST_RATIO,
    HIGH_SCORE,
    LENGTH,
    SIZE,
    WIDTH,
    count,
    is_confident,
    minimum,
    select,
    sorted_by,
)

# The stages, in order. Only a declared box has the first two.
BOX, THUMBNAIL, OVERVIEW, LOCAL_CLOSE_UP, FULL_CLOSE_UP, REFINEMENT = map(float, range(1, 7))

_CLOSE_UP_TABLET_PX = 32.0
_MAIN_SHARE = 0.2  # Of a box's length: a smaller detection may be only a mark on the tablet.
_MIN_FILL = 0.6  # Of a box's area, for the rectangle around a tablet.
_PROBABLE = 0.7
_UNCUT = np.array(np.arange(DETECTION_COLUMNS) != CUT, np.float32)
_BOX_SCORE = [HIGH_SCORE]


@script(default_opset=op)
def _view_if(wanted, box, downscale):
    view = op.Concat(box, downscale, axis=0)
    return select(view, op.Expand(wanted, op.Shape(view)))


@script(default_opset=op)
def next_close_up(stage, smallest, proposals, detections, distinct, frame):
    """The next stage, the size of the overview's smallest object, and a close-up view if that needs one.

    Small tablets that touch, and crumbs beside them, run together in the overview. The close-up covers the
    surroundings of one or two tablets, or the whole photo if there are more, as others may have been missed.
    """
    several, box = count(is_confident(distinct)) > 2, frame
    if stage == OVERVIEW:
        squares = squares_of_interest(proposals, detections)
        smallest = op.Unsqueeze(minimum(squares[:, SIZE]), [0])
        if op.Not(several) & (op.Size(squares) > 0):
            box = enclosing_box(squares, frame[2:])
    following = op.Unsqueeze(op.Where(several, FULL_CLOSE_UP, LOCAL_CLOSE_UP), [0])
    downscale = op.Max(downscale_factor(box, CLOSE_UP_PIXELS), smallest / _CLOSE_UP_TABLET_PX)
    wanted = (following > stage) & (downscale <= 0.8 * downscale_factor(frame, OVERVIEW_PIXELS))
    return following, smallest, _view_if(wanted, box, downscale)


@script(default_opset=op)
def box_as_proposal(box):
    """The declared box as a proposal. If one tablet fills it, the finder need not run."""
    return op.Unsqueeze(
        op.Concat((box[0:2] + box[2:4]) / 2, 0.92 * op.ReduceMax(sides_of(box)), _BOX_SCORE, axis=0), [0]
    )


@script(default_opset=op)
def main_detection(detections):
    """The largest and most confident detection, if there is any, with its `cut` flag cleared."""
    confidence = detections[:, CONFIDENCE]
    return sorted_by(detections, -confidence * confidence * detections[:, LENGTH])[0:1] * _UNCUT


@script(default_opset=op)
def has_several(detections):
    """Whether a declared box holds other tablets or crumbs, which would pass unseen."""
    lengths, confidences = detections[:, LENGTH], detections[:, CONFIDENCE]
    longest = -minimum(-select(lengths, confidences >= _PROBABLE))
    large = (confidences >= _PROBABLE) & (lengths >= _MAIN_SHARE * longest)
    return count(large | (is_confident(detections) & (lengths >= DUST_RATIO * longest))) > 1


@script(default_opset=op)
def next_view_of_box(stage, main, box):
    """The next stage, and a finer view of the box unless the main tablet is confidently detected.

    The box's own patch shows only the tablet in its middle, so it is enough only if that fills the box.
    """
    sides, length = sides_of(box), main[:, LENGTH]
    searched = (stage > BOX) | (length * main[:, WIDTH] >= _MIN_FILL * op.ReduceProd(sides))
    settled = count(is_confident(main) & searched & (length >= _MAIN_SHARE * op.ReduceMax(sides))) > 0
    coarse, fine = downscale_factor(box, THUMBNAIL_PIXELS), downscale_factor(box, OVERVIEW_PIXELS)
    wanted = op.Not(settled) & ((stage == BOX) | ((stage == THUMBNAIL) & (fine < coarse)))
    return stage + 1, _view_if(wanted, box, op.Where(stage == BOX, coarse, fine))
