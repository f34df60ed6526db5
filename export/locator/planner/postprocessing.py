"""From all accepted detections to the reported ones: NMS, rescoring and sorting."""

import numpy as np
from onnxscript import opset18 as op
from onnxscript import script

from export.locator.planner.tables import (
    BOTTOM_RIGHT,
    CONFIDENCE,
    CX,
    CY,
    DETECTION_COLUMNS,
    DUST_RATIO,
    FRAGMENT,
    HIGH_CONFIDENCE,
    LENGTH,
    MIN_CONFIDENCE,
    POSITION,
    TOP_LEFT,
    Y1,
    column,
    count,
    indices,
    is_confident,
    minimum,
    none_in_row,
    outlines_of,
    select,
    sorted_by,
    to_float,
    within,
)

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_MIN_CONTAINED, _MIN_CONTAINED_CHIP = 0.7, 0.3

_ALWAYS_KEPT_CONFIDENCE = 0.9
_CLEAR_CONFIDENCE = 0.88
_MAX_CLUTTER = 40.0


@script(default_opset=op)
def _boxes_overlap(outlines):
    """[i, j] says whether the boxes of shapes i and j overlap."""
    low, high = op.ReduceMin(outlines, [1], keepdims=0), op.ReduceMax(outlines, [1], keepdims=0)
    before = (column(low[:, 0]) < high[:, 0]) & (column(low[:, 1]) < high[:, 1])
    return before & op.Transpose(before)


@script(default_opset=op)
def _containment(outlines, areas, uncertain):
    """[i, j] says whether most of shape i lies in the convex hull of shape j.

    The hollow of a chip straddles the tablet's edge, and is detected as a small, `uncertain` tablet. For
    such a shape a smaller overlap is enough.
    """
    overlapping = _boxes_overlap(outlines)
    pairs = op.NonZero(overlapping)
    inner, outer = pairs[0], pairs[1]
    centres = op.ReduceMean(outlines, [1])
    spokes = outlines[:, ::4] - centres
    # Two rings of probes, each standing for half of the area.
    probes = centres + op.Concat(0.5 * spokes, 0.87 * spokes, axis=1)
    support = op.ReduceMax(outlines @ _DIRECTIONS, [1])
    beyond = op.ReduceMax(op.Gather(probes @ _DIRECTIONS, inner) - op.Gather(support, outer), [2])
    shares = op.ReduceMean(to_float(beyond <= 0), [1, 2], keepdims=0)
    chip_hollow = op.Gather(uncertain, inner) & (op.Gather(areas, inner) < 0.1 * op.Gather(areas, outer))
    return op.ScatterND(
        overlapping, op.Transpose(pairs), shares > op.Where(chip_hollow, _MIN_CONTAINED_CHIP, _MIN_CONTAINED)
    )


@script(default_opset=op)
def _areas(outlines):
    points = outlines - outlines[:, 0:1]
    x, y = op.Gather(points, 0, axis=2), op.Gather(points, 1, axis=2)
    return op.ReduceSum(x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1], [1], keepdims=0) / 2


@script(default_opset=op)
def _absorbs(confidence, area, contained_area, contains_unbroken):
    """Whether the detections kept inside this one are only its imprint, specks or one of its colours."""
    return (contained_area <= 0.75 * area) & (confidence >= op.Where(contains_unbroken, 0.85, 0.5))


@script(default_opset=op)
def non_max_suppression(detections):
    """Greedy NMS, by containment instead of IoU, so that touching tablets are all kept.

    It drops duplicates, marks on a tablet, and outlines around several tablets.
    """
    if op.Size(detections) > DETECTION_COLUMNS:
        # Clear fragments go first: the halves of a snapped tablet, lying together, also pass for a whole one.
        clear = op.Min(detections[:, CONFIDENCE], detections[:, FRAGMENT]) >= HIGH_CONFIDENCE
        detections = sorted_by(detections, detections[:, CONFIDENCE] * op.Where(clear, -2.0, -1.0))
        confidences = detections[:, CONFIDENCE]
        unbroken = detections[:, FRAGMENT] <= 0.5
        outlines = outlines_of(detections)
        areas, positions = _areas(outlines), indices(confidences)
        inside = _containment(outlines, areas, unbroken & (confidences < HIGH_CONFIDENCE))
        kept = positions < 0
        for at in range(op.Size(positions)):
            contained = kept & inside[:, at]
            absorbs = _absorbs(
                confidences[at], areas[at], to_float(contained) @ areas, count(contained & unbroken) > 0
            )
            stays = (count(kept & inside[at]) == 0) & ((count(contained) == 0) | absorbs)
            kept = op.Xor(kept, stays & (contained | (positions == at)))
        detections = select(detections, kept)
    return detections


@script(default_opset=op)
def rescore_for_clutter(detections, false_proposals):
    """Lower every confidence when many proposals were false, as among leaves or keys.

    A detection with a high confidence of its own is never dropped: at worst it becomes uncertain.
    """
    raw_confidence = detections[:, CONFIDENCE]
    odds_against = op.Min(1 + false_proposals / (1 + count(is_confident(detections))), _MAX_CLUTTER) ** 1.5
    confidence = raw_confidence / (raw_confidence + odds_against * (1 - raw_confidence))
    kept = (raw_confidence >= _ALWAYS_KEPT_CONFIDENCE) | (confidence >= MIN_CONFIDENCE)
    # A photo of tablets nearly always has one clear detection. Without one, all are uncertain.
    confidence = confidence * op.Where(count(confidence >= _CLEAR_CONFIDENCE) > 0, 1.0, 0.5)
    return select(
        op.Concat(detections[:, :CONFIDENCE], column(confidence), detections[:, FRAGMENT:], axis=1), kept
    )


@script(default_opset=op)
def drop_dust(detections):
    """Drop the low-confidence specks that are far smaller than the smallest tablet."""
    confident, lengths = is_confident(detections), detections[:, LENGTH]
    tablets = confident & (detections[:, FRAGMENT] < 0.5)
    return select(
        detections,
        confident | (count(tablets) == 0) | (lengths >= DUST_RATIO * minimum(select(lengths, tablets))),
    )


@script(default_opset=op)
def in_reading_order(detections):
    """Rows from the top, each from the left. A row is whatever is level with its highest tablet."""
    if op.Size(detections) > DETECTION_COLUMNS:
        detections = sorted_by(detections, detections[:, CX])
        levels, bottoms = detections[:, CY], detections[:, Y1]
        positions = indices(levels)
        rows, waiting = levels * 0, positions >= 0
        unfinished = count(waiting) > 0
        while unfinished:
            highest = op.ArgMin(op.Where(waiting, levels, 1e30), keepdims=0)
            waiting = waiting & (levels >= bottoms[highest]) & (positions != highest)
            rows = rows + to_float(waiting)
            unfinished = count(waiting) > 0
        detections = sorted_by(detections, rows)
    return detections


@script(default_opset=op)
def postprocess(detections, proposals):
    """The detections to report. `proposals` are those of the first overview."""
    false_proposals = count(
        none_in_row(within(proposals[:, POSITION], detections[:, TOP_LEFT], detections[:, BOTTOM_RIGHT]))
    )
    return in_reading_order(rescore_for_clutter(drop_dust(detections), false_proposals))
