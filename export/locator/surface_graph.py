"""The surface check: what stands out from the surface, and lies in no detection. It uses no network.

Uneven light and soft shadows have no edges, so an object shows as an edge that is stronger than the surface's
own texture. Beside a detection an edge may be its shadow's, and only a colour that no shadow gives counts.

Cells are 2 x 2 pixels of the overview, row by row. Colours are three rows: luma and two of chroma. A level
of 1 is the most that the surface itself shows.
"""

from typing import no_type_check

import numpy as np
from onnxscript import FLOAT, UINT8, script
from onnxscript import opset18 as op

from export.locator.components import components, ellipses
from export.locator.filling import filled
from export.locator.int8 import TO_NCHW
from export.locator.lost_rows import lost_rows
from export.locator.tensors import (
    BOX_AND_CUT,
    DETECTION_COLUMNS,
    LENGTH,
    OUTLINE,
    OUTLINE_SHAPE,
    WIDTH,
    column,
    select,
    to_float,
    to_int,
    typical_length,
)
from export.locator.unexplained import GROWTH_CELLS, unexplained_rows
from pvedge.teaching.rig.colours import BLACK, LUMA_CHROMA

_OFFSETS = np.array([[2 * BLACK], [0], [0]], np.float32)
_RIM, _RIM_CELLS = 0.05, 2.0  # How far an object may reach past its outline: of its length, and more.
_SHADOW = 0.75  # Of an object's width.

_PROBES = np.arange(1024) * 1000003  # A prime step spreads them over a map of any size.
_TEXTURE_SHARE, _TEXTURE_FACTOR = 0.03, 1.3
_LEAST_EDGE, _LEAST_COLOUR = 0.06, 0.08  # In shares of the luma.
_CLEAR = 1.7
_DUST = 0.125  # Of the objects' typical length.
_SPANNING = 0.75  # Of the area's shorter side. What is longer is a line on the surface, or its edge.
# So many patches are the surface's pattern. One must then outweigh the weakest of them.
_PATTERN, _PATTERN_PADDING, _PATTERN_FACTOR = [12], [0, 12], 2.5

_TURNS = np.arange(24) * 2 * np.pi / 24
_RING = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1).astype(np.float32)
_BORDER = 0.5 + _RING[None] / np.abs(_RING).max(axis=1, keepdims=True) / 2
_RINGS_SHAPE = [-1, len(_RING)]
_RING_CELLS, _RING_SHARE, _CORNER_SHARE = 3.0, 0.85, 0.4
_SHADE, _TINT = 0.4, 0.15  # How far the surface's colour may stray across the area, in shares of its luma.


@script(default_opset=op)
def _exceeded_by(values, probes, share):
    """For each row, the value that this share of the `probes` exceeds."""
    count = to_int(to_float(op.Shape(probes)) * share) + 1
    highest, _ = op.TopK(op.Gather(values, probes, axis=1), count, sorted=0)
    return op.ReduceMin(highest, [1])


@script(default_opset=op)
def _levels(values, probes, least):
    return values / (least + _TEXTURE_FACTOR * _exceeded_by(values, probes, _TEXTURE_SHARE))


@script(default_opset=op)
def _edge_levels(colours, probes, shape):
    """From the range among each cell's neighbours. Most textures have no chroma, so that counts apart."""
    cells = op.Reshape(colours, op.Concat([1, 3], shape, axis=0))
    highest = op.Reshape(op.MaxPool(cells, kernel_shape=[3, 3], pads=[1, 1, 1, 1]), [3, -1])
    ranges = highest + op.Reshape(op.MaxPool(-cells, kernel_shape=[3, 3], pads=[1, 1, 1, 1]), [3, -1])
    luma, red, blue = op.Split(_levels(ranges / highest[0:1], probes, _LEAST_EDGE), axis=0, num_outputs=3)
    return op.Max(luma, red, blue)


@script(default_opset=op)
def _unlike(colours, usual):
    """How much brighter than the `usual` colour each is, and how its tint differs, in shares of that luma."""
    luma, red, blue = op.Split(colours / usual[0], axis=0, num_outputs=3)
    tints = usual / usual[0]
    return luma - 1, op.Max(op.Abs(red - luma * tints[1]), op.Abs(blue - luma * tints[2]))


@script(default_opset=op)
def _like_the_surface(rings, colours, usual, bare, shape):
    """For each point of N rings: 1 if the nearest cell has the surface's colour, or a detection hides it."""
    x, y = op.Split(op.Min(to_int(op.Relu(rings)), op.Gather(shape, [1, 0]) - 1), axis=2, num_outputs=2)
    cells = op.Reshape(y * shape[1] + x, [-1])
    brighter, tinted = _unlike(op.Gather(colours, cells, axis=1), usual)
    alike = ((op.Abs(brighter) < _SHADE) & (tinted < _TINT)) | op.Not(op.Gather(bare, cells))
    return op.Reshape(to_float(alike), _RINGS_SHAPE)


@script(default_opset=op)
def _on_the_surface(centres, radii, colours, usual, bare, shape):
    """Whether the surface surrounds each patch, as it does not a tray's rim or the clutter beyond.

    Past the frame it goes on as much as the frame's border shows it. In a corner, it may simply end.
    """
    sides = to_float(op.Gather(shape, [1, 0]))
    rings = column(centres) + column(radii + _RING_CELLS) * _RING
    in_view = to_float(op.ReduceMin(op.Min(rings, sides - rings), [2], keepdims=0) > 0)
    border = op.ReduceMean(_like_the_surface(sides * _BORDER, colours, usual, bare, shape))
    votes = border + in_view * (_like_the_surface(rings, colours, usual, bare, shape) - border)
    return (op.ReduceMean(votes, [1]) > _RING_SHARE) & (op.ReduceMean(in_view, [1]) > _CORNER_SHARE)


@script(default_opset=op)
def _conspicuous(regions):
    """Whether each of the `components` is clear, and no part of a pattern."""
    peaks = regions[:, 6:7]
    weights = regions[:, 0:1] * peaks
    heaviest, _ = op.TopK(op.Pad(op.Reshape(weights, [-1]), _PATTERN_PADDING), _PATTERN, sorted=0)
    return (peaks > _CLEAR) & (weights > _PATTERN_FACTOR * op.ReduceMin(heaviest))


@script(default_opset=op)
def _bands(planes, usual, area, cell_px, length):
    """A disc on each edge of lost rows. In a photo that was stored on its side, they are columns."""
    middle = (area[0:2] + area[2:4]) / 2
    ys = area[1] + cell_px[1] * lost_rows(planes, usual)
    xs = area[0] + cell_px[0] * lost_rows(op.Transpose(planes, perm=[0, 2, 1]), usual)
    across = op.Concat(ys * 0 + middle[0], ys, ys * 0 + length, axis=1)
    down = op.Concat(xs, xs * 0 + middle[1], xs * 0 + length, axis=1)
    return op.Concat(across, down, axis=0)[0:1]


@script(default_opset=op)
@no_type_check
def surface(
    overview: UINT8[1, "height", "width", 3],  # noqa: F821
    area: FLOAT[4],
    detections: FLOAT["count", DETECTION_COLUMNS],  # noqa: F821
) -> FLOAT["unexplained", DETECTION_COLUMNS]:  # noqa: F821
    """A detection for each thing in the `overview` of `area` that none of the `detections` explains."""
    rgb = to_float(op.Transpose(overview, perm=TO_NCHW))
    cells = op.AveragePool(rgb, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    colours, shape = op.Gemm(LUMA_CHROMA, op.Reshape(cells, [3, -1]), _OFFSETS), op.Shape(cells, start=2)
    sides = area[2:4] - area[0:2]
    cell_px = 2 * sides / to_float(op.Gather(op.Shape(overview), [2, 1]))
    cell = op.ReduceMean(cell_px)

    rows = detections[:, BOX_AND_CUT:]
    outlines = (op.Reshape(rows[:, OUTLINE:], OUTLINE_SHAPE) - area[0:2]) / cell_px
    rims = column(_RIM_CELLS + _RIM * rows[:, LENGTH] / cell)
    bare = op.Not(filled(outlines, rims, shape))
    shaded = filled(outlines, rims + column(_SHADOW * rows[:, WIDTH] / cell), shape)

    spread = op.Mod(_PROBES, op.Size(bare))
    probes = op.Pad(select(spread, op.Gather(bare, spread)), [0, 1])
    usual = _exceeded_by(colours, probes, 0.5)
    brighter, tinted = _unlike(colours, usual)
    near = to_float(bare & shaded) * _levels(op.Max(brighter, tinted), probes, _LEAST_COLOUR)
    levels = near + to_float(op.Not(shaded)) * _edge_levels(colours, probes, shape)

    typical = typical_length(rows)
    discs = _bands(
        op.Reshape(colours, op.Concat([3], shape, axis=0)), usual, area, cell_px, op.Max(typical, cell)
    )
    if op.ReduceMax(levels, keepdims=0) > _CLEAR:
        regions = components(op.Reshape(levels, shape), 1.0)
        centres, radii, _ = ellipses(regions, area, cell_px)
        lengths = op.Max(2 * radii - GROWTH_CELLS * cell, cell)
        sized = (lengths > _DUST * typical) & (lengths < _SPANNING * op.ReduceMin(sides))
        lying = _on_the_surface(regions[:, 1:3], radii / cell, colours, usual, bare, shape)
        wanted = op.Reshape(sized & lying & _conspicuous(regions), [-1])
        discs = op.Concat(discs, select(op.Concat(centres, lengths, axis=1), wanted), axis=0)
    return unexplained_rows(discs, area)
