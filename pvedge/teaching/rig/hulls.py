"""Distances from the cells of an overview to the convex hulls of outlines."""

from collections.abc import Sequence

import numpy as np

from pvedge.imaging import Box, Size
from pvedge.locating import Detection
from pvedge.teaching.rig.colours import Floats

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


def cell_sides_px(box: Box, size: Size) -> Floats:
    return np.asarray(np.subtract(box[2:], box[:2]) / size, np.float32)


def distances_px(detections: Sequence[Detection], box: Box, size: Size, farthest_px: float) -> Floats:
    """For each cell of an overview of `box`: to the nearest hull, negative inside it, up to `farthest_px`."""
    distances, cell_px = np.full(size[::-1], farthest_px, np.float32), cell_sides_px(box, size)
    for each in detections:
        outline = each.outline - np.array(box[:2], np.float32)
        corners = (outline.min(axis=0) - farthest_px, outline.max(axis=0) + farthest_px + cell_px)
        (left, top), (right, bottom) = (np.clip(corner / cell_px, 0, size).astype(int) for corner in corners)
        points = (np.stack(np.meshgrid(range(left, right), range(top, bottom)), axis=-1) + 0.5) * cell_px
        beyond = (points.astype(np.float32) @ DIRECTIONS - (outline @ DIRECTIONS).max(axis=0)).max(axis=-1)
        near = distances[top:bottom, left:right]
        np.minimum(near, beyond, out=near)
    return distances
