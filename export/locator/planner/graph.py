"""Save the planner, which needs no checkpoint: python -m export.locator.planner.graph FOLDER"""

from pathlib import Path
from typing import no_type_check

import click
import numpy as np
import onnx
from onnxscript import FLOAT, STRING, script
from onnxscript import opset18 as op

from export.locator import saving
from export.locator.planner.outlining import (
    accept_or_retry,
    average_outlines,
    jittered_proposals,
    patch_windows,
)
from export.locator.planner.postprocessing import non_max_suppression, postprocess
from export.locator.planner.proposals import (
    OVERVIEW_PIXELS,
    decode_proposals,
    defer_nested,
    downscale_factor,
    drop_explained,
    size_of,
)
from export.locator.planner.stages import (
    BOX,
    OVERVIEW,
    REFINEMENT,
    box_as_proposal,
    has_several,
    main_detection,
    next_close_up,
    next_view_of_box,
)
from export.locator.planner.tables import (
    CENTRE,
    DETECTION_COLUMNS,
    DETECTION_SHAPE,
    PROPOSAL_SHAPE,
    select,
    to_float,
    to_int,
    within,
)

MAX_PROPOSALS = 2000

_REFUSALS = onnx.numpy_helper.from_array(
    np.array(
        [
            "",
            "several tablets where one was declared: drop --cropped, or tighten --region",
            f"more than {MAX_PROPOSALS} things look like tablets: photograph fewer, on a plain surface",
            "the locator gave numbers that are not finite: make the model again",
        ],
        object,
    ),
    "refusals",
)
_SEVERAL, _TOO_MANY, _NOT_FINITE = 1.0, 2.0, 3.0
_MAX_ANSWER_SIZE = MAX_PROPOSALS * PROPOSAL_SHAPE[1]

_NO_VIEW = np.zeros(0, np.float32)
_NO_OVERVIEW = np.zeros((0, 6), np.float32)
_NO_PROPOSALS = np.zeros((0, PROPOSAL_SHAPE[1]), np.float32)
_NO_DETECTIONS = np.zeros((0, DETECTION_COLUMNS), np.float32)


@script(default_opset=op)
def _pack_state(stage, attempt, smallest, view, first_proposals, pending, deferred, detections):
    """The state as one vector: the sizes of the parts, then the parts."""
    first_proposals, pending = op.Reshape(first_proposals, [-1]), op.Reshape(pending, [-1])
    deferred, detections = op.Reshape(deferred, [-1]), op.Reshape(detections, [-1])
    sizes = op.Concat(
        [9, 1, 1, 1],
        op.Shape(view),
        op.Shape(first_proposals),
        op.Shape(pending),
        op.Shape(deferred),
        op.Shape(detections),
        axis=0,
    )
    return op.Concat(
        to_float(sizes),
        stage,
        attempt,
        smallest,
        view,
        first_proposals,
        pending,
        deferred,
        detections,
        axis=0,
    )


@script(default_opset=op)
def _unpack_state(state):
    _, stage, attempt, smallest, view, first_proposals, pending, deferred, detections = op.Split(
        state, to_int(state[0:9])
    )
    first_proposals = op.Reshape(first_proposals, PROPOSAL_SHAPE)
    pending = op.Reshape(pending, PROPOSAL_SHAPE)
    deferred, detections = op.Reshape(deferred, PROPOSAL_SHAPE), op.Reshape(detections, DETECTION_SHAPE)
    return stage, attempt, smallest, view, first_proposals, pending, deferred, detections


@script(default_opset=op)
def _first_stage(box, declared):
    """The first stage, with its view or its proposal."""
    if declared:
        stage, view, pending = op.Unsqueeze(BOX, [0]), op.Identity(_NO_VIEW), box_as_proposal(box)
    else:
        stage, pending = op.Unsqueeze(OVERVIEW, [0]), op.Identity(_NO_PROPOSALS)
        view = op.Concat(box, downscale_factor(box, OVERVIEW_PIXELS), axis=0)
    return stage, view, pending


@script(default_opset=op)
def _next_stage(stage, smallest, first_proposals, detections, box, declared):
    """The next stage and its view; or no view, the detections to report, and any refusal."""
    if declared:
        detections = select(detections, within(detections[:, CENTRE], box[0:2], box[2:4])[:, 0])
    distinct, refusal = non_max_suppression(detections), [0.0]
    if declared:
        reported = main_detection(distinct)
        stage, view = next_view_of_box(stage, reported, box)
        refusal = op.Where((op.Size(view) == 0) & has_several(distinct), _SEVERAL, refusal)
    else:
        stage, smallest, view = next_close_up(stage, smallest, first_proposals, detections, distinct, box)
        reported = op.Identity(_NO_DETECTIONS)
        if op.Size(view) == 0:
            reported = postprocess(distinct, first_proposals)
    return stage, smallest, view, reported, refusal


@script(default_opset=op)
@no_type_check
def planner(
    task: FLOAT[7], state: FLOAT[None], answer: FLOAT[None]
) -> tuple[FLOAT[None], FLOAT[None, 6], FLOAT[None, 4], FLOAT[None, DETECTION_COLUMNS], STRING[1]]:
    """One step: read a network's answer to the last request, then make the next or report the detections."""
    photo, box, declared = task[0:2], task[2:6], task[6] > 0
    attempt, smallest, refusal_code = [1.0], [0.0], [0.0]
    first_proposals = op.Identity(_NO_PROPOSALS)
    accepted = op.Identity(_NO_DETECTIONS)
    detections = op.Identity(_NO_DETECTIONS)
    deferred = op.Identity(_NO_PROPOSALS)
    if op.Size(state) == 0:
        stage, view, pending = _first_stage(box, declared)
    else:
        stage, attempt, smallest, view, first_proposals, pending, deferred, accepted = _unpack_state(state)
        if op.Size(view) > 0:
            refusal_code = op.Where(op.Size(answer) > _MAX_ANSWER_SIZE, _TOO_MANY, refusal_code)
            pending, attempt = decode_proposals(answer, view), [1.0]
            if stage == OVERVIEW:
                first_proposals = pending
            pending, deferred = defer_nested(drop_explained(pending, accepted))
        elif stage == REFINEMENT:
            detections = average_outlines(accepted, answer, pending, photo)
            pending = op.Identity(_NO_PROPOSALS)
        else:
            accepted, pending = accept_or_retry(answer, pending, attempt, accepted, photo)
            attempt = attempt + 1
            if op.Size(pending) == 0:
                pending = drop_explained(deferred, accepted)
                deferred = op.Identity(_NO_PROPOSALS)
                attempt = [1.0]
        refusal_code = op.Where(op.ReduceSum(answer * 0, [0], keepdims=0) == 0, refusal_code, _NOT_FINITE)
        view = op.Identity(_NO_VIEW)
        if (op.Size(pending) == 0) & (refusal_code == 0) & (stage < REFINEMENT):
            stage, smallest, view, detections, refusal_code = _next_stage(
                stage, smallest, first_proposals, accepted, box, declared
            )
            if (op.Size(view) == 0) & (op.Size(detections) > 0):
                stage = op.Unsqueeze(REFINEMENT, [0])
                accepted = op.Identity(detections)
                pending = jittered_proposals(detections)
    overview = op.Identity(_NO_OVERVIEW)
    if op.Size(view) > 0:
        overview = op.Unsqueeze(op.Concat(view[0:4], size_of(view), axis=0), [0])
    next_state = _pack_state(stage, attempt, smallest, view, first_proposals, pending, deferred, accepted)
    windows = patch_windows(pending)
    refusal = op.Gather(op.Constant(value=_REFUSALS), to_int(refusal_code))
    return next_state, overview, windows, detections, refusal


def build() -> bytes:
    # These output names are part of the model format: `glances` are patch windows, `finds` detections.
    return saving.build(planner, ["next_state", "overview", "glances", "finds", "refusal"])


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    saving.save(build(), folder / "planner.onnx")


if __name__ == "__main__":
    main()
