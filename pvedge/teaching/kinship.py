"""What a bank cannot see: copies, and a few tablets of another product, vouch for each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pvedge.imaging.fingerprint import find_copies
from pvedge.locating.neighbours import size_problems, size_tolerance
from pvedge.teaching.batch import Shot, Specimen, by_photo, detection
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

    strangers: dict[Specimen, str]
    """Why each is not of the batch's product."""
    mixed_shapes: bool
    two_colours: bool
    """Too many share a second colour to be strays: they may be the other face of a two-layer tablet."""


def kinship(specimens: Sequence[Specimen]) -> Kinship:
    """Compare whole tablets by what both faces of one product share."""
    if not specimens:
        return Kinship({}, mixed_shapes=False, two_colours=False)
    windows = [each.window for each in detection(specimens)]
    shapes = _unusual(np.log([[each.width / each.height] for each in windows]), np.log(_SHAPE_RATIO))
    means = np.array([mean_colour(each.crop) for each in specimens])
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
        for each, shape, colour in zip(specimens, shapes, colours, strict=True)
        if shape or colour
    }
    alike = [each for each in specimens if each not in strangers]
    strangers |= _odd_shades(alike) | _odd_sizes(alike)
    return Kinship(strangers, bool(shapes.mean() >= _MINORITY), two_colours)


def originals(shots: Sequence[Shot]) -> dict[Shot, Shot]:
    """For each photo that repeats an earlier one, even resaved or resized, the earliest."""
    readable = [shot for shot in shots if shot.specimens]
    firsts = {shot.fingerprint: shot for shot in reversed(readable)}
    prints = list(dict.fromkeys(shot.fingerprint for shot in readable))
    for each, copies in zip(prints, find_copies(prints, prints), strict=True):
        if copies:
            firsts[each] = firsts[prints[min(copies)]]
    return {shot: firsts[shot.fingerprint] for shot in readable if firsts[shot.fingerprint] is not shot}


def _odd_sizes(specimens: Sequence[Specimen]) -> dict[Specimen, str]:
    photos = by_photo(specimens)
    tolerance = size_tolerance(list(map(detection, photos)))
    return {
        each: problem.reason
        for photo in photos
        for each, problem in zip(photo, size_problems(detection(photo), tolerance), strict=True)
        if problem
    }


def _odd_shades(specimens: Sequence[Specimen]) -> dict[Specimen, str]:
    """The few tablets that are darker or paler than the others, where their table is not."""
    if not specimens:
        return {}
    names = ("brightness", "shade", "table_brightness")
    logs = np.log([[each.measures[name] for name in names] for each in specimens])
    offsets = logs - np.median(logs, axis=0)
    far = np.abs(offsets) > np.maximum(
        _DEVIATIONS * 1.4826 * np.median(np.abs(offsets), axis=0), _LEAST_OFFSETS
    )
    # A lamp that varies hides it in the brightness, and a black table's noise in the ratio of the two.
    odd = far[:, :2].any(axis=1) & (np.abs(offsets[:, :2]) > _LEAST_OFFSETS[:2]).all(axis=1) & ~far[:, 2]
    return {
        each: f"{'darker' if offset < 0 else 'paler'} than the others, on the same table"
        for each, offset in compress(zip(specimens, offsets[:, 0], strict=True), odd)
        if odd.sum() <= max(1, _STRAY_SHARE * len(odd))  # More are the product's other face.
    }


def _unusual(values: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    """Far from the most central row. The median itself could lie between two products, near to both."""
    usual = values[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]
    return np.asarray(np.abs(values - usual).max(axis=1) > tolerance)
