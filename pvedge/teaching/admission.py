"""Which tablets of a batch are of one product, and may be learnt as good.

Cross-validation cannot tell: copies of a photo, or a few tablets of another product, match each other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import median

import numpy as np
from numpy.typing import NDArray

from pvedge.data.loader import LoadedPhoto, LoadedTablet
from pvedge.errors import DatasetError
from pvedge.imaging.fingerprint import find_copies
from pvedge.locating.neighbours import size_problems, size_tolerance
from pvedge.teaching.batch import by_photo, detections
from pvedge.teaching.cross_validation import FEWEST_INLIERS, FEWEST_TABLETS
from pvedge.teaching.features import mean_colour
from pvedge.teaching.operating_range import far_on_a_rig, shortest_useful_px

LeftOut = list[tuple[str, str]]
SHAPE_RATIO = 1.3  # Of length over width. A camera tilted by 30 degrees changes it by 1.15.
COLOUR_SHARE = 0.04  # Of a channel in the sum of all three: a white balance that is off by about 12%.
_MINORITY = 1 / 3
_DEVIATIONS = 4
_STRAY_SHARE = 0.1
# The least log offsets of the tablet's brightness, of its ratio to the table's, and of the table's.
_LEAST_OFFSETS = (0.18, 0.12, 0.1)


def admit(photos: Sequence[LoadedPhoto], *, rig: bool = False) -> tuple[list[LoadedTablet], LeftOut, bool]:
    """The whole tablets of the product, what is left out and why, and whether they show two colours."""
    tablets, left_out = _usable(photos)
    check_count(len(tablets), FEWEST_TABLETS, left_out)
    consistency = check_consistency(tablets)
    if consistency.mixed_shapes:
        own = next(each for each in tablets if each not in consistency.outliers)
        other = next(iter(consistency.outliers))
        raise DatasetError(
            f"the tablets are of several products, such as {own.name} and {other.name}: "
            "teach one product at a time"
        )
    left_out += [(each.name, reason) for each, reason in consistency.outliers.items()]
    tablets = [each for each in tablets if each not in consistency.outliers]
    if rig:
        odd = odd_lengths(tablets)
        left_out += [(each.name, reason) for each, reason in odd.items()]
        tablets = [each for each in tablets if each not in odd]
    check_count(len(tablets), FEWEST_INLIERS, left_out)
    _refuse_too_small(tablets)
    return tablets, left_out, consistency.two_colours


def check_count(count: int, fewest: int, left_out: LeftOut) -> None:
    """Refuse too few tablets, naming the last that was left out."""
    if count < fewest:
        example = f" ({len(left_out)} left out, such as {': '.join(left_out[-1])})" if left_out else ""
        raise DatasetError(
            f"teaching needs at least {FEWEST_TABLETS} good tablets, and found {count}{example}: add photos"
        )


def _refuse_too_small(tablets: Sequence[LoadedTablet]) -> None:
    measures = [each.measures for each in tablets]
    length_px, least_px = median(each["length_px"] for each in measures), shortest_useful_px(measures)
    if length_px < least_px:
        raise DatasetError(
            f"the tablets are {math.floor(length_px)} px long, which is too small to show damage: "
            f"move closer or raise the resolution, to at least {least_px} px"
        )


def _usable(photos: Sequence[LoadedPhoto]) -> tuple[list[LoadedTablet], LeftOut]:
    tablets, left_out = [], []
    repeats = originals(photos)
    for photo in photos:
        if photo.problem:
            left_out.append((photo.name, photo.problem.reason))
        elif photo in repeats:
            left_out.append((photo.name, f"a copy of {repeats[photo].name}"))
        else:
            for each in photo.tablets:
                if fault := each.retake_reason or (each.fragment and "a broken piece"):
                    left_out.append((each.name, fault))
                else:
                    tablets.append(each)
    return tablets, left_out


@dataclass(frozen=True)
class Consistency:
    """Whether a batch is of one product."""

    outliers: dict[LoadedTablet, str]
    """Why each is not of the batch's product."""
    mixed_shapes: bool
    two_colours: bool
    """Too many share a second colour to be strays: they may be the other face of a two-layer tablet."""


def check_consistency(tablets: Sequence[LoadedTablet]) -> Consistency:
    """Compare whole tablets in shape, colour, shade and size."""
    if not tablets:
        return Consistency({}, mixed_shapes=False, two_colours=False)
    windows = [each.window for each in detections(tablets)]
    shapes = _unusual(np.log([[each.width / each.height] for each in windows]), np.log(SHAPE_RATIO))
    means = np.array([mean_colour(each.crop) for each in tablets])
    shares = means / means.sum(axis=1, keepdims=True)
    colours = _unusual(shares, COLOUR_SHARE)
    second = colours & ~shapes
    if second.any():
        second[second] = ~_unusual(shares[second], COLOUR_SHARE)
    two_colours = bool(second.sum() >= _MINORITY * (~shapes).sum())
    if two_colours:
        colours &= ~second
    outliers = {
        each: f"another {'shape' if shape else 'colour'} than the others"
        for each, shape, colour in zip(tablets, shapes, colours, strict=True)
        if shape or colour
    }
    alike = [each for each in tablets if each not in outliers]
    outliers |= _odd_shades(alike) | _odd_sizes(alike)
    return Consistency(outliers, bool(shapes.mean() >= _MINORITY), two_colours)


def originals(photos: Sequence[LoadedPhoto]) -> dict[LoadedPhoto, LoadedPhoto]:
    """For each photo that repeats an earlier one, even resaved or resized, the earliest."""
    readable = [photo for photo in photos if photo.tablets]
    firsts = {photo.fingerprint: photo for photo in reversed(readable)}
    prints = list(dict.fromkeys(photo.fingerprint for photo in readable))
    for each, copies in zip(prints, find_copies(prints, prints), strict=True):
        if copies:
            firsts[each] = firsts[prints[min(copies)]]
    return {photo: firsts[photo.fingerprint] for photo in readable if firsts[photo.fingerprint] is not photo}


def odd_lengths(tablets: Sequence[LoadedTablet]) -> dict[LoadedTablet, str]:
    """The tablets far from the batch's median length. Only on a rig do all photos have one scale."""
    if not tablets:
        return {}
    lengths_px = [each.length_px for each in detections(tablets)]
    far = far_on_a_rig(lengths_px, "length_px")
    usual_px = median(compress(lengths_px, ~far))
    return {
        each: f"{abs(px / usual_px - 1):.0%} {'shorter' if px < usual_px else 'longer'} than the others"
        for each, px in compress(zip(tablets, lengths_px, strict=True), far)
    }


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
    # Either may show it: a varying lamp masks the brightness, and a black table's noise masks the ratio.
    odd = far[:, :2].any(axis=1) & (np.abs(offsets[:, :2]) > _LEAST_OFFSETS[:2]).all(axis=1) & ~far[:, 2]
    return {
        each: f"{'darker' if offset < 0 else 'paler'} than the others, on the same table"
        for each, offset in compress(zip(tablets, offsets[:, 0], strict=True), odd)
        if odd.sum() <= max(1, _STRAY_SHARE * len(odd))  # A larger group is taken for the other face.
    }


def _unusual(values: NDArray[np.float64], tolerance: float) -> NDArray[np.bool_]:
    """Far from the most central row. The median itself could lie between two products, near to both."""
    usual = values[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]
    return np.asarray(np.abs(values - usual).max(axis=1) > tolerance)
