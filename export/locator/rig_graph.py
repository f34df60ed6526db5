"""Build the two graphs of a fixed rig: `python -m export.locator.rig_graph`.

`rig` subtracts the background from an overview, and proposes what is left. `residue` finds what no detection
explains. Both are templates: teaching turns the inputs that it learns into constants, and
`pvedge.teaching.rig.graphs` says what each of them means.
"""

from pathlib import Path
from typing import no_type_check

import numpy as np
from onnxscript import FLOAT, INT64, UINT8, script
from onnxscript import opset18 as op

import pvedge
from export.locator import saving, tensors
from export.locator.components import components, ellipses
from export.locator.sizes import PATCH_SPAN
from export.locator.tensors import (
    BOX_AND_CUT,
    OUTLINE_SHAPE,
    PROPOSAL_COLUMNS,
    column,
    longest,
    select,
    to_float,
    to_int,
)
from export.locator.unexplained import GROWTH_CELLS, unexplained_rows
from pvedge.locating.proposals import SURE_LOGIT
from pvedge.teaching.rig.colours import BLACK, LUMA_CHROMA
from pvedge.teaching.rig.hulls import DIRECTIONS

FOLDER = Path(pvedge.__file__).parent / "locating"

# In lengths of the taught tablet.
_SPECK, _DUST, _LARGE = 0.05, 0.15, 0.5
_SHORTEST_TABLET, _LONGEST_TABLET = 0.4, 2.0
# In a cell's tolerances. A patch spreads over faint changes, and counts if a change in it is clear.
_FAINT, _CLEAR = 0.8, 1.25
# From an object's middle, in its lengths: what lies in it, and what may be its own rim or shadow.
_WITHIN, _SAME_OBJECT = 0.45, 0.6
_LEAST_LIT_PROBES = 0.15  # Tablets may cover the others.
_SMALL_LOGIT = 2.0
_MOST_ODD = [32]
_CHANGED_CELLS, _CHANGED_LANDMARKS, _CHANGED_PATCHES = 0.15, 0.25, 6

_CX, _LENGTH, _OUTLINE = (BOX_AND_CUT + each for each in (tensors.CX, tensors.LENGTH, tensors.OUTLINE))
_STEPS = np.linspace(-0.36, 0.36, 7) / PATCH_SPAN
_HINT_PROBES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2).astype(np.float32)


@script(default_opset=op)
def _gain(pixels, probes, probe_colours, gain_bounds):
    """The median gain of each channel, over the probes where it is plausible; and whether enough are."""
    ratios = (op.Gather(pixels, probes) + BLACK) / probe_colours
    logs = op.Gemm(op.Log(ratios), LUMA_CHROMA, transB=1)
    plausible = op.ReduceMin(op.Min(logs - gain_bounds[0], gain_bounds[1] - logs), [1], keepdims=0) > 0
    kept = select(ratios, plausible)
    count = op.Shape(kept, end=1)
    upper_half, _ = op.TopK(op.Pad(kept, [0, 0, 1, 0], 1.0), count / 2 + 1, axis=0, sorted=0)
    enough = to_float(count) > _LEAST_LIT_PROBES * to_float(op.Size(probes))
    return op.ReduceMin(upper_half, [0]), enough


@script(default_opset=op)
def _distances(ones, others):
    """Between rows that start with x and y."""
    return op.ReduceL2(column(ones[:, 0:2]) - others[:, 0:2], [2], keepdims=0)


@script(default_opset=op)
def _any_in_row(table):
    return op.ReduceMax(op.Pad(to_float(table), [0, 0, 0, 1]), [1], keepdims=0) > 0


@script(default_opset=op)
def _outside(rows, others):
    """The proposals whose middle lies in none of the others' objects."""
    return select(rows, op.Not(_any_in_row(_distances(rows, others) < others[:, 2] * (_WITHIN / PATCH_SPAN))))


@script(default_opset=op)
def _grown(values):
    """An H x W map, with the highest of each cell and its neighbours."""
    return op.Squeeze(
        op.MaxPool(op.Unsqueeze(values, [0, 1]), kernel_shape=[3, 3], pads=[1, 1, 1, 1]), [0, 1]
    )


@script(default_opset=op)
def _on_a_change(hints, changed, area, cell_px, reach):
    """The segmenter also proposes the rig's own screws and marks, which the background already holds."""
    sides = op.Gather(op.Shape(changed), [1, 0])
    points = (column(hints[:, 0:2]) + column(hints[:, 2:3]) * (reach * _HINT_PROBES) - area[0:2]) / cell_px
    cells = op.Gather(op.Min(to_int(op.Relu(points)), sides - 1), [1, 0], axis=2)
    return select(hints, op.ReduceSum(op.GatherND(to_float(changed), cells), [1], keepdims=0) >= 3)


@script(default_opset=op)
@no_type_check
def rig(
    overview: UINT8[1, "height", "width", 3],  # noqa: F821
    hints: FLOAT["hints", PROPOSAL_COLUMNS],  # noqa: F821
    hinted: FLOAT[1],
    area: FLOAT[4],
    cell_px: FLOAT[2],
    length_px: FLOAT[1],
    probes: INT64["probes"],  # noqa: F821
    probe_colours: FLOAT["probes", 3],  # noqa: F821
    gain_bounds: FLOAT[2, 3],
    tints: FLOAT[2, "cells"],  # noqa: F821
    surface: FLOAT[3, "cells"],  # noqa: F821
    shadow: FLOAT[3, "cells"],  # noqa: F821
    radius_bounds: FLOAT[2, 2],
    stretch: FLOAT[1],
):
    """`hints` are the segmenter's proposals, if `hinted`. Without them, it proposes only in an easy frame.

    Gives the proposals; a column for each cell that changed: its number, whether no shadow explains it, and
    the change in tolerances; the light, as a multiple of the taught one, or 0 if it is too unlike that; and
    every blob's ellipse.
    """
    pixels = op.Reshape(to_float(overview), [-1, 3])
    gain, lit = _gain(pixels, probes, probe_colours, gain_bounds)
    mixing = LUMA_CHROMA / gain
    mixed = op.Gemm(mixing, pixels, BLACK * op.ReduceSum(mixing, [1]), transB=1)
    luma, red, blue = op.Split(mixed, axis=0, num_outputs=3)
    chroma = op.Max(op.Abs(red - luma * tints[0:1]), op.Abs(blue - luma * tints[1:2]))
    change = op.Max(op.Abs(luma - surface[0:1]) / surface[1:2], chroma / surface[2:3])
    solid = to_float((luma < shadow[0:1]) | (luma > shadow[1:2]) | (chroma > shadow[2:3]))
    numbers = op.Gather(op.NonZero(change > _FAINT), 1)
    solids, changes = op.Gather(solid, numbers, axis=1), op.Gather(change, numbers, axis=1)
    cells = op.Concat(op.Unsqueeze(to_float(numbers), [0]), solids, changes, axis=0)

    shape = op.Shape(overview, start=1, end=3)
    centres, long_radii, short_radii = ellipses(components(op.Reshape(solid, shape), 0.5), area, cell_px)
    radii = op.Concat(long_radii, short_radii, axis=1)
    lengths = stretch * long_radii
    large = lengths > _LARGE * length_px
    blobs = op.Concat(centres, PATCH_SPAN * lengths, op.Where(large, SURE_LOGIT, _SMALL_LOGIT), axis=1)
    usual = op.ReduceMin(op.Min(radii - radius_bounds[0], radius_bounds[1] - radii), [1], keepdims=0) > 0
    proposals = select(blobs, usual)
    is_odd = op.Not(usual) & (op.Reshape(lengths, [-1]) > _DUST * length_px)
    if (hinted > 0) | (op.Size(op.NonZero(is_odd)) > 0):
        odd = _outside(select(blobs, is_odd), proposals)
        if hinted > 0:
            # A tablet that gives no blob of its own may show only by its rim and its shadow.
            reach = op.Where(op.ReduceMax(radius_bounds, keepdims=0) > 0, 1.0, 1.5)
            seen = _on_a_change(hints, _grown(op.Reshape(change, shape)) > 1, area, cell_px, reach)
            seen = _outside(seen, proposals)
            apart = _distances(odd, seen) * (PATCH_SPAN / _SAME_OBJECT)
            unseen = select(odd, op.Not(_any_in_row(apart < op.Max(odd[:, 2:3], seen[:, 2]))))
            proposals = op.Concat(proposals, seen, longest(unseen, unseen[:, 2], _MOST_ODD), axis=0)
        else:
            easy = op.Size(op.NonZero(odd[:, 3] > _SMALL_LOGIT)) == 0
            proposals = select(proposals, op.Expand(easy, op.Shape(proposals, end=1)))

    level = op.ReduceMean(probe_colours, keepdims=0)
    light = (op.ReduceMean(gain, keepdims=0) * level - BLACK) / op.Max(level - BLACK, 1.0)
    return proposals, cells, op.Where(lit, op.Max(light, 0.01), 0.0), op.Concat(centres, radii, axis=1)


@script(default_opset=op)
def _explained(points, margins, detections):
    """Each pair of a point and a detection, by number, where the point is within its margin of the hull."""
    apart = _distances(points, detections[:, _CX : _CX + 2])
    pairs = op.NonZero(apart < margins + 0.75 * detections[:, _LENGTH])
    point, detection = op.Gather(pairs, 0), op.Gather(pairs, 1)
    support = op.ReduceMax(op.Reshape(detections[:, _OUTLINE:], OUTLINE_SHAPE) @ DIRECTIONS, [1], keepdims=0)
    beyond = op.ReduceMax(op.Gather(points, point) @ DIRECTIONS - op.Gather(support, detection), [1])
    within = op.Reshape(beyond < op.Gather(margins, point), [-1])
    return select(point, within), select(detection, within)


@script(default_opset=op)
def _all_but(numbers, left_out):
    """For each of the `numbers`: whether its position is not among those `left_out`."""
    return op.ScatterElements(numbers * 0, left_out, left_out * 0 + 1, reduction="max") == 0


@script(default_opset=op)
def _patches(changes, area, cell_px):
    """x, y, length and peak of each. They are grown by a cell first, or a thin object would fall apart."""
    regions = components(_grown(changes), _FAINT)
    centres, radii, _ = ellipses(regions, area, cell_px)
    cell = op.ReduceMean(cell_px)
    return op.Concat(centres, op.Max(2 * radii - GROWTH_CELLS * cell, cell), regions[:, 6:7], axis=1)


@script(default_opset=op)
@no_type_check
def residue(
    cells: FLOAT[3, "cells"],  # noqa: F821
    detections: FLOAT["count", "columns"],  # noqa: F821
    area: FLOAT[4],
    cell_px: FLOAT[2],
    length_px: FLOAT[1],
    landmarks: FLOAT["height", "width"],  # noqa: F821
    margins_px: FLOAT[2],
):
    """A detection for each patch of the changed `cells` that none of the `detections` explains.

    The second output is 1 if so much is left that the scene is not the taught one. The third
    is 1 if what is left deserves a look by the segmenter: a speck may be all that shows of a thing.
    """
    numbers, solid, changes = to_int(cells[0]), to_int(cells[1]), cells[2]
    if op.Size(detections) > 0:
        width = op.Shape(landmarks, start=1)
        places = to_float(op.Concat(column(op.Mod(numbers, width)), column(numbers / width), axis=1)) + 0.5
        margins = column(op.Gather(margins_px, solid))
        point, detection = _explained(places * cell_px + area[0:2], margins, detections)
        sizes = op.Gather(detections[:, _LENGTH], detection) / length_px
        by_tablet = select(point, (sizes > _SHORTEST_TABLET) & (sizes < _LONGEST_TABLET))
        beside = select(numbers, _all_but(numbers, by_tablet))
        changes = op.ScatterElements(changes, point, to_float(point) * 0, reduction="mul")
    else:
        beside = op.Identity(numbers)
    flat = op.Reshape(landmarks, [-1])
    moved = op.ReduceSum(op.Pad(op.Gather(flat, beside), [0, 1])) > _CHANGED_LANDMARKS
    changed = moved | (to_float(op.Size(beside)) > _CHANGED_CELLS * to_float(op.Size(flat)))

    strongest = op.ReduceMax(op.Pad(changes, [0, 1]))
    if strongest > 1:
        patches = _patches(
            op.Reshape(op.ScatterElements(flat * 0, numbers, changes), op.Shape(landmarks)), area, cell_px
        )
        lengths, peaks = patches[:, 2], patches[:, 3]
        patches = select(patches[:, 0:3], (peaks > _CLEAR) & (lengths > _DUST * length_px))
        unexplained = unexplained_rows(patches, area)
        changed = changed | (op.Shape(patches, end=1) >= _CHANGED_PATCHES)
        speck = (peaks > _CLEAR) & (lengths > _SPECK * length_px)
        haze = (peaks > 1) & (lengths > _LARGE * length_px)
        doubt = changed | (op.Size(op.NonZero(speck | haze)) > 0)
    else:
        unexplained = detections[0:0]
        doubt = op.Identity(changed)
    return unexplained, to_float(changed), to_float(doubt)


def graphs() -> dict[str, bytes]:
    return {
        "rig": saving.build(rig, ["proposals", "cells", "light", "blobs"]),
        "residue": saving.build(residue, ["unexplained", "changed", "doubt"]),
    }


if __name__ == "__main__":
    for name, graph in graphs().items():
        saving.save(graph, FOLDER / f"{name}.onnx")
