"""The second stage: the patches that the outliner is shown, and the detections made from its output.

One outline is off by about 1% of the tablet's length, which on a large tablet hides marks at the edge. So
large tablets get test-time augmentation: the mean outline of several slightly shifted and scaled patches.
"""

import numpy as np
from onnxscript import opset18 as op
from onnxscript import script

from export.locator.planner.proposals import MIN_SIZE_PX, worth_retrying
from export.locator.planner.tables import (
    BOTTOM_RIGHT,
    CONFIDENCE,
    CUT,
    CX,
    DETECTION_COLUMNS,
    HIGH_SCORE,
    LENGTH,
    MIN_CONFIDENCE,
    OUTLINE,
    OUTLINE_SHAPE,
    POSITION,
    PROPOSAL_SHAPE,
    SCORE,
    SIZE,
    SQUARE,
    TOP_LEFT,
    X,
    Y,
    column,
    is_confident,
    none_in_row,
    select,
    squares_of,
    to_float,
)
from export.locator.sizes import PATCH_SPAN, RAYS

_MAX_ATTEMPTS = 3.0
_RETRY_SCORE = 0.3
_CUT_TOLERANCE = 0.025  # Of a tablet's length: how far its outline may pass the photo's edge.
_ANSWER_COLUMNS = [2, 2, 1, 1, 1, 1, 3, 2 * RAYS]
_ANSWER_SHAPE = [-1, sum(_ANSWER_COLUMNS)]
_WINDOW, _WINDOW_SCALE = [X, Y, SIZE, SIZE], [1.0, 1.0, PATCH_SPAN, PATCH_SPAN]

_LARGE_PX = 200.0
_SAME_SHAPE = 0.08  # Of the length: how far any point of an outline may lie from the first outline.

# One proposal for each sample, in units of the tablet's size: x and y from its centre, then size.
_SHIFT = 0.011
_JITTERS = np.array(
    [
        [_SHIFT, _SHIFT, 0.87, 0],
        [-_SHIFT, _SHIFT, 0.91, 0],
        [_SHIFT, -_SHIFT, 0.95, 0],
        [-_SHIFT, -_SHIFT, 0.99, 0],
    ],
    np.float32,
)
_SCORE_ONLY, _POSITION_ONLY = np.array([0, 0, 0, HIGH_SCORE], np.float32), np.array([1, 1, 0, 0], np.float32)
_SAMPLES_SHAPE = [-1, len(_JITTERS), DETECTION_COLUMNS]


@script(default_opset=op)
def patch_windows(proposals):
    """The centre x and y, width and height of each proposal's patch."""
    return proposals[:, _WINDOW] * _WINDOW_SCALE


@script(default_opset=op)
def confidence_from(score, logit, mask_uncertainty, fragment):
    """Combine the finder's score, which sees context, with the outliner's logit, which sees detail.

    A false positive tends to have an uncertain mask. The weights are rounded from logistic regressions on
    validation photos.
    """
    score = op.Min(score, 0.8)
    odds = score / (1 - score)
    return op.Sigmoid(0.8 * op.Log(odds) + 0.6 * logit - 2.2 * op.Log(mask_uncertainty + 1e-3) + fragment - 5)


@script(default_opset=op)
def box_of(points, photo):
    low, high = op.ReduceMin(points, [1], keepdims=0), op.ReduceMax(points, [1], keepdims=0)
    return op.Concat(op.Relu(op.Round(low)), op.Min(op.Round(high), photo), axis=1)


@script(default_opset=op)
def decode_detections(answer, proposals, photo):
    """The outliner's output as detections, converted from patch coordinates to the photo's."""
    middle, sides, angle_deg, logit, mask_uncertainty, fragment, quality, outline = op.Split(
        op.Reshape(answer, _ANSWER_SHAPE), _ANSWER_COLUMNS, axis=1
    )
    origin, scale = proposals[:, POSITION], column(proposals[:, SIZE]) * PATCH_SPAN
    points = op.Reshape(outline * scale, OUTLINE_SHAPE) + column(origin)
    sides = sides * scale
    past_edge = op.ReduceMax(op.Flatten(op.Max(-points, points - photo)), [1])
    return op.Concat(
        box_of(points, photo),
        origin + middle * scale,
        sides,
        angle_deg,
        confidence_from(column(proposals[:, SCORE]), logit, mask_uncertainty, fragment),
        fragment,
        to_float(past_edge > _CUT_TOLERANCE * sides[:, 0:1]),
        quality,
        op.Flatten(points),
        axis=1,
    )


@script(default_opset=op)
def accept_or_retry(answer, proposals, attempt, accepted, photo):
    """Add the finished detections to `accepted`, and re-centre each badly framed proposal for a retry."""
    detections = decode_detections(answer, proposals, photo)
    squares, score = squares_of(detections), proposals[:, SCORE]
    framed = op.ReduceL2(proposals[:, SQUARE] - squares, [1], keepdims=0) < 0.15 * proposals[:, SIZE]
    # A retry cannot improve on a tablet that the photo's edge cuts.
    finished = framed | (attempt >= _MAX_ATTEMPTS) | ((detections[:, CUT] > 0) & is_confident(detections))
    possible = detections[:, CONFIDENCE] >= MIN_CONFIDENCE
    visible = (detections[:, LENGTH] >= MIN_SIZE_PX) & none_in_row(
        detections[:, TOP_LEFT] >= detections[:, BOTTOM_RIGHT]
    )
    retry = op.Not(finished) & (possible | (score >= _RETRY_SCORE))
    accepted = op.Concat(accepted, select(detections, finished & possible & visible), axis=0)
    proposals = select(op.Concat(squares, column(score), axis=1), retry)
    return accepted, worth_retrying(proposals, select(detections, retry), accepted)


@script(default_opset=op)
def _is_large(detections):
    return is_confident(detections) & (detections[:, LENGTH] >= _LARGE_PX)


@script(default_opset=op)
def jittered_proposals(detections):
    squares = op.Pad(squares_of(select(detections, _is_large(detections))), [0, 0, 0, 1])
    sizes = op.Unsqueeze(squares[:, SIZE], [1, 2])
    return op.Reshape(column(squares * _POSITION_ONLY + _SCORE_ONLY) + sizes * _JITTERS, PROPOSAL_SHAPE)


@script(default_opset=op)
def average_outlines(detections, answer, proposals, photo):
    """Give each large detection the mean window and outline of the samples that agree with its shape."""
    wanted = _is_large(detections)
    large = select(detections, wanted)
    samples = op.Reshape(decode_detections(answer, proposals, photo), _SAMPLES_SHAPE)
    distance = op.ReduceMax(op.Abs(samples - column(large))[:, :, OUTLINE:], [2])
    weights = to_float(distance < _SAME_SHAPE * op.Unsqueeze(large[:, LENGTH], [1, 2]))
    count = op.ReduceSum(weights, [1], keepdims=0)
    mean = op.Where(count > 0, op.ReduceSum(samples * weights, [1], keepdims=0) / count, large)
    outline = mean[:, OUTLINE:]
    rows = op.Concat(
        box_of(op.Reshape(outline, OUTLINE_SHAPE), photo),
        mean[:, CX:CONFIDENCE],
        large[:, CONFIDENCE:OUTLINE],
        outline,
        axis=1,
    )
    return op.ScatterND(detections, op.Transpose(op.NonZero(wanted)), rows)
