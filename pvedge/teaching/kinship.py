"""What a bank cannot see: copies, and a few tablets of another product, vouch for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pvedge.data.loader import LoadedPhoto, LoadedTablet
from pvedge.imaging.fingerprint import find_copies
from pvedge.locating.neighbours import size_problems, size_tolerance
from pvedge.teaching.batch import by_photo, detections
from pvedge.teaching.features import mean_colour

_SHAPE_RATIO = 1.3  # Of length over width. A camera tilted by 30 degrees changes it by 1.15.
_COLOUR_SHARE = 0.04  # Of a channel in the sum of all three: a white balance that is off by about 12%.
_MINORITY = 1 / 3
_DEVIATIONS = 4
_STRAY_SHARE = 0.1
_LEAST_OFFSETS = (0.18, 0.12, 0.1)  # In natural logarithms: of the tablet, its ratio to the table, the table.


@dataclass(frozen=True)
class Kinship:
    """Whether a batch is of one product."""

    strangers: dict[LoadedTablet, str]
    """Why each is not of the batch's product."""
    mixed_shapes: bool
    two_colours: bool
    """Too many share a second colour to be strays: they may be the other face of a two-layer tablet."""


def kinship(tablets: Sequence[LoadedTablet]) -> Kinship:
    """Compare whole tablets by what both faces of one product share."""
    if not tablets:
        return Kinship({}, mixed_shapes=False, two_colours=False)
    windows = [each.window for each in detections(tablets)]
    shapes = _unusual(np.log([[each.width / each.height] for each in windows]), np.log(_SHAPE_RATIO))
    means = np.array([mean_colour(each.crop) for each in tablets])
    shares = means / means.sum(axis=1, keepdims=True)
    colours = _unusual(shares, _COLOUR_SHARE)
    second = colours & ~shapes
    if second.any():
        second[second] = ~_unusual(shares[second], _COLOUR_SHARE)
    two_colours = bool(second.sum() >= _MINORITY * (~shapes).sum())
    if two_colours:
        colours &= ~second
    strangers = {
        each: f"another {'shape' if shape else 'colour'} than the others"
        for each, shape, colour in zip(tablets, shapes, colours, strict=True)
        if shape or colour
    }
    alike = [each for each in tablets if each not in strangers]
    strangers |= _odd_shades(alike) | _odd_sizes(alike)
    return Kinship(strangers, bool(shapes.mean() >= _MINORITY), two_colours)


def originals(photos: Sequence[LoadedPhoto]) -> dict[LoadedPhoto, LoadedPhoto]:
    """For each photo that repeats an earlier one, even resaved or resized, the earliest."""
    readable = [photo for photo in photos if photo.tablets]
    firsts = {photo.fingerprint: photo for photo in reversed(readable)}
    prints = list(dict.fromkeys(photo.fingerprint for photo in readable))
    for each, copies in zip(prints, find_copies(prints, prints), strict=True):
        if copies:
            firsts[each] = firsts[prints[min(copies)]]
    return {photo: firsts[photo.fingerprint] for photo in readable if firsts[photo.fingerprint] is not photo}


def _odd_sizes(tablets: Sequence[LoadedTablet]) -> dict[LoadedTablet, str]:
    photos = by_photo(tablets)
    tolerance = size_tolerance(list(map(detections, photos)))
    return {
        each: problem.reason
        for photo in photos
        for each, problem in zip(photo, size_problems(detections(photo), tolerance), strict=True)
        if problem
    }


def _odd_shades(tablets: Sequence[LoadedTablet]) -> dict[LoadedTablet, str]:
    """The few tablets that are darker or paler than the others, where their table is not."""
    if not tablets:
        return {}
    names = ("brightness", "shade", "table_brightness")
    logs = np.log([[each.measures[name] for name in names] for each in tablets])
    offsets = logs - np.median(logs, axis=0)
    far = np.abs(offsets) > np.maximum(
        _DEVIATIONS * 1.4826 * np.median(np.abs(offsets), axis=0), _LEAST_OFFSETS
    )
    # A lamp that varies hides it in the brightness, and a black table's noise in the ratio of the two.
    odd = far[:, :2].any(axis=1) & (np.abs(offsets[:, :2]) > _LEAST_OFFSETS[:2]).all(axis=1) & ~far[:, 2]
    return {
        each: f"{'darker' if offset < 0 else 'paler'} than the others, on the same table"
        for each, offset in compress(zip(tablets, offsets[:, 0], strict=True), odd)
        if odd.sum() <= max(1, _STRAY_SHARE * len(odd))  # More are the product's other face.
    }


def _unusual(values: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    """Far from the most central row. The median itself could lie between two products, near to both."""
    usual = values[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]
    return np.asarray(np.abs(values - usual).max(axis=1) > tolerance)
