"""A model of the background, from overviews in which the objects are known.

Each cell gets a range of luma and a limit of chroma, once for the bare surface and once for a shadow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pvedge.errors import DatasetError
from pvedge.imaging import Box, Pixels
from pvedge.locating import Detection
from pvedge.teaching.rig.colours import BLACK, LUMA_CHROMA, Floats, chroma_difference, luma, tints
from pvedge.teaching.rig.graphs import RigConstants
from pvedge.teaching.rig.hulls import cell_sides_px, distances_px
from pvedge.teaching.rig.maps import Mask, filled, masked_median, neighbourhoods

NOT_A_RIG = "these photos are not from one fixed rig"

_PROBES = 128
_DEVIATIONS = (5.5, 9.0)  # The least and the most. A belt's flecks need more than a sensor's noise.
_LEAST_LEVELS, _LEAST_SHARE = 4.0, 0.035  # Of a tolerance. The share is of the background's luma.
_SHAKE = 0.2  # Of the range around a cell. A camera that shakes by a little of a cell has not moved.
_BLIND_LEVELS, _MOST_BLIND_SHARE = 50.0, 0.15  # Under so wide a tolerance, a crumb would be lost.
_MOST_GAIN_SPREAD = np.log([1.8, 1.3, 1.3])
_GAIN_SPARE = np.log([1.4, 1.12, 1.12])
_DEEPEST_SHADOW, _MOST_TINT = 0.3, 0.25  # Of the lit background's luma.
_SHADOW_SPARE = 1.25
# In widths of a tablet.
_FARTHEST_SHADOW = 1.5
_CLEAR_OF_SHADOWS = (0.7, 0.5, 0.35, 0.2, 0.1)
_LEAST_CLEAR_SHARE, _LEAST_SEEN_SHARE = 0.15, 0.03
_LEAST_LANDMARKS = 24
_BLOB_SPARE = 1.08


@dataclass(frozen=True, eq=False)
class View:
    """One teaching photo, as the rig's graph will see it."""

    overview: Pixels
    objects: Sequence[Detection]
    """All that is not background."""
    tablets: Sequence[Detection]
    """The whole tablets among them."""


@dataclass(frozen=True, eq=False)
class _Stack:
    """The views as N x H x W arrays."""

    pictures: Floats
    """With `BLACK`, and brought to one light."""
    distances_px: Floats
    bare: Mask
    """Where no object lies."""
    clear: Mask
    """Where no shadow is likely either."""


def fit_background(views: Sequence[View], box: Box, length_px: float, width_px: float) -> RigConstants:
    """Raises `DatasetError` if the views share no background."""
    height, width, _ = views[0].overview.shape
    cell_px = cell_sides_px(box, (width, height))
    rim_px = 0.75 * float(cell_px.max()) + 0.02 * length_px
    farthest_px = _FARTHEST_SHADOW * width_px + rim_px
    distances = np.stack([distances_px(each.objects, box, (width, height), farthest_px) for each in views])
    bare, clear = distances > rim_px, _clear_of_shadows(distances - rim_px, width_px)
    pictures = np.stack([each.overview for each in views]) + np.float32(BLACK)
    gains = _gains(pictures, clear)
    stack = _Stack(pictures / gains[:, None, None], distances, bare, clear)

    # Under a tablet that always lies in one place the background is never seen, and beside it only in shade.
    known, seen = _often(clear), _often(bare)
    lit = filled(masked_median(stack.pictures, clear), known)
    usual = filled(np.where(known[..., None], lit, masked_median(stack.pictures, bare)), seen)
    level, lit_level = luma(usual), np.maximum(luma(lit), luma(usual))
    contrast = np.ptp(neighbourhoods(level, 1), axis=(2, 3))
    luma_limit, chroma_limit = _tolerances(stack, usual, known, seen)
    luma_limit += _SHAKE * contrast
    chroma_limit += (
        _SHAKE * level * sum(np.ptp(neighbourhoods(tints(usual)[..., i], 1), axis=(2, 3)) for i in (0, 1))
    )
    low = np.where(seen, level, np.minimum(luma(lit), level)) - luma_limit
    surface = np.stack([low, lit_level + luma_limit, chroma_limit + chroma_difference(lit, usual)])
    shadow, reach_px = _shadows(stack, lit, lit_level, surface, farthest_px)

    landmarks = (known & (contrast > 1.5 * luma_limit)).astype(np.float32)
    steady = np.flatnonzero(known & (contrast <= np.quantile(contrast[known], 0.7)))
    probes = np.random.default_rng(0).permutation(steady)[:_PROBES]
    gain_logs = np.log(gains) @ LUMA_CHROMA.T
    constants = RigConstants(
        area=box,
        cell_px=cell_px,
        length_px=length_px,
        probes=probes,
        probe_colours=usual.reshape(-1, 3)[probes],
        gain_bounds=np.quantile(gain_logs, (0.05, 0.95), axis=0) + np.outer((-1, 1), _GAIN_SPARE),
        tints=tints(usual).reshape(-1, 2).T,
        surface=np.reshape([(surface[1] + low) / 2, (surface[1] - low) / 2, surface[2]], (3, -1)),
        shadow=shadow.reshape(3, -1),
        radius_bounds=np.zeros((2, 2), np.float32),
        stretch=2.0,
        landmarks=landmarks / landmarks.sum() if landmarks.sum() >= _LEAST_LANDMARKS else 0 * landmarks,
        margins_px=np.array([reach_px + rim_px, rim_px], np.float32),
    )
    return _with_blob_size(constants, views)


def _often(mask: Mask) -> Mask:
    """The cells that are so in enough views for a median."""
    return np.asarray(mask.sum(axis=0) >= min(3, (len(mask) + 1) // 2))


def _clear_of_shadows(distances: Floats, width_px: float) -> Mask:
    """As far from the objects as leaves enough of the background."""
    for widths in _CLEAR_OF_SHADOWS:
        clear = distances > widths * width_px
        if _often(clear).mean() >= _LEAST_CLEAR_SHARE and clear.any(axis=(1, 2)).all():
            return clear
    bare = distances > 0
    if _often(bare).mean() < _LEAST_SEEN_SHARE or not bare.any(axis=(1, 2)).all():
        raise DatasetError("the tablets hide nearly all of the background: widen the view, or drop --rig")
    return bare


def _gains(pictures: Floats, clear: Mask) -> Floats:
    """Each view's, by channel."""
    middle = masked_median(pictures, clear)
    gains = np.stack(
        [np.median(each[own] / middle[own], axis=0) for each, own in zip(pictures, clear, strict=True)]
    )
    low, high = np.quantile(np.log(gains) @ LUMA_CHROMA.T, (0.1, 0.9), axis=0)
    if (high - low > _MOST_GAIN_SPREAD).any():
        raise DatasetError(
            f"{NOT_A_RIG}, as the background's brightness or colour differs between them: "
            "fix the light and the exposure, or drop --rig"
        )
    return gains


def _tolerances(stack: _Stack, usual: Floats, known: Mask, seen: Mask) -> tuple[Floats, Floats]:
    """Of luma and of chroma: what noise, a belt's texture and an uneven lamp do to each cell."""
    level = luma(usual)
    luma_limit, chroma_limit = (
        np.maximum(_unrest(each, stack.clear & known, known), _LEAST_LEVELS + _LEAST_SHARE * level)
        for each in (np.abs(luma(stack.pictures) - level), chroma_difference(stack.pictures, usual))
    )
    if (luma_limit > _BLIND_LEVELS).mean() > _MOST_BLIND_SHARE:
        raise DatasetError(
            f"{NOT_A_RIG}, as the background differs between them: fix the camera, leave out what moves "
            "with --area, or drop --rig"
        )
    # A pattern that is filled in is smooth, where the real one is not.
    pattern = np.abs(level - neighbourhoods(level, 2).mean(axis=(2, 3)))
    return luma_limit + np.where(seen, 0, np.quantile(pattern[known], 0.9)), chroma_limit


def _unrest(differences: Floats, clear: Mask, known: Mask) -> Floats:
    """For each cell, a difference that the bare surface around it hardly ever reaches."""
    squares = np.where(clear, differences**2, 0)
    # Without each cell's largest, so that a crumb in one photo does not blind its place.
    totals = squares.sum(axis=0) - squares.max(axis=0), np.maximum(clear.sum(axis=0) - 1, 0)
    sums, counts = (neighbourhoods(each, 2).sum(axis=(2, 3)) for each in totals)
    variance = filled((sums / np.maximum(counts, 1))[..., None].astype(np.float32), known)[..., 0]
    # A few views can leave a place calm by chance, and they lie nearer their own median than the next will.
    least = max(float(np.quantile(variance[known], 0.75)), 0.1)
    deviation = np.sqrt(variance.clip(least) * (1 + 4 / len(clear)))
    return np.asarray(
        deviation * np.clip(1.2 * _typical(differences / deviation, clear, 0.999), *_DEVIATIONS)
    )


def _typical(values: Floats, where: Mask, quantile: float, of_views: float = 0.5) -> float:
    """A quantile of each view's values, and then one over the views. 0 if there are no values."""
    each = [np.quantile(view[own], quantile) for view, own in zip(values, where, strict=True) if own.any()]
    return float(np.quantile(each or [0], of_views))


def _shadows(
    stack: _Stack, lit: Floats, lit_level: Floats, surface: Floats, farthest_px: float
) -> tuple[Floats, float]:
    """The limits that hold beside a tablet, for its shadow and its glow, and how far from it those reach."""
    near = stack.bare & (stack.distances_px < farthest_px)
    levels = luma(stack.pictures)
    luma_limit, chroma = surface[1] - lit_level, chroma_difference(stack.pictures, lit)
    beside = stack.bare & (stack.distances_px < farthest_px / 4)
    depth, glow, tint = (
        max(_typical(each, beside, 1, 0.75), 0)
        for each in (1 - levels / lit_level, levels - lit_level, chroma)
    )
    darkest = np.maximum(
        (1 - _SHADOW_SPARE * depth) * lit_level - luma_limit / 2, _DEEPEST_SHADOW * lit_level
    )
    shadow = np.stack(
        [
            np.minimum(surface[0], darkest),
            np.maximum(surface[1], lit_level + _SHADOW_SPARE * glow),
            np.maximum(surface[2], np.minimum(_SHADOW_SPARE * tint, _MOST_TINT * lit_level)),
        ]
    )
    # By the tightest tolerances, as a tablet may come to lie where none has been.
    luma_limit, chroma_limit = np.quantile([luma_limit, surface[2]], 0.1, axis=(1, 2))
    shaded = near & ((np.abs(levels - lit_level) > luma_limit) | (chroma > chroma_limit))
    return shadow, min(_SHADOW_SPARE * _typical(stack.distances_px, shaded, 0.98, 0.75), farthest_px)


def _with_blob_size(constants: RigConstants, views: Sequence[View]) -> RigConstants:
    """With the size of a lone tablet's blob. If few tablets give one, every frame goes to the segmenter."""
    matches = []
    for view in views:
        blobs = constants.blobs(view.overview)
        for tablet in view.tablets:
            offsets = (
                np.hypot(blobs[:, 0] - tablet.window.cx, blobs[:, 1] - tablet.window.cy) / tablet.length_px
            )
            spans = 2 * blobs[:, 2] / tablet.length_px
            own = blobs[(offsets < 0.08) & (spans > 0.85) & (spans < 1.6)]
            matches += [(tablet.length_px, *radii) for radii in own[:1, 2:].tolist()]
    if 2 * len(matches) < sum(len(view.tablets) for view in views):
        return constants
    lengths, radii = np.array(matches)[:, 0], np.array(matches)[:, 1:]
    low, high = np.quantile(radii, (0.02, 0.98), axis=0)
    return replace(
        constants,
        radius_bounds=np.stack([low / _BLOB_SPARE, high * _BLOB_SPARE]),
        stretch=float(np.median(lengths / radii[:, 0])),
    )
