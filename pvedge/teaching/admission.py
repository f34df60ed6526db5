"""Which tablets of a batch are of one product, and may be learnt as good.

Cross-validation cannot tell: copies of a photo, or a few tablets of another product, match each other.
"""

import math
from collections.abc import Container, Sequence
from itertools import compress
from statistics import median
from typing import NamedTuple

from pvedge.data.loader import LoadedPhoto, LoadedTablet
from pvedge.errors import DatasetError
from pvedge.imaging.fingerprint import find_copies
from pvedge.teaching.batch import detections
from pvedge.teaching.consistency import OTHER_COLOUR, OTHER_SHAPE, odd_groups, odd_sizes
from pvedge.teaching.operating_range import far_on_a_rig, shortest_useful_px

FEWEST_TABLETS = 5
FEWEST_LEARNT = 4

LeftOut = list[tuple[str, str]]
_SECOND_PRODUCT_SHARE = 1 / 3


class Admission(NamedTuple):
    """The tablets to learn, and what is left out and why."""

    tablets: list[LoadedTablet]
    left_out: LeftOut
    doubtful: set[LoadedTablet]
    """Those that are learnt although they have a second shade, or only because the user kept them."""
    two_colours: bool


def admit(photos: Sequence[LoadedPhoto], kept: Container[LoadedTablet], *, rig: bool) -> Admission:
    """Sort the tablets of these photos.

    The user vouches for those in `kept`: only a picture too poor to use leaves one out.
    """
    tablets, left_out = _usable(photos, kept)
    check_count(len(tablets), FEWEST_TABLETS, left_out)
    groups = odd_groups(tablets)
    faces = [group for group in groups if group.could_be_a_face(len(tablets))]
    odd = {each: group.reason for group in groups if group not in faces for each in group.tablets}
    shapes = [each for each, reason in odd.items() if reason == OTHER_SHAPE and each not in kept]
    if len(shapes) >= _SECOND_PRODUCT_SHARE * len(tablets):
        own = next(each for each in tablets if each not in odd)
        raise DatasetError(
            f"the tablets are of several products, such as {own.name} and {shapes[0].name}: "
            "teach one product at a time, or give --keep if both shapes are this product"
        )
    alike = [each for each in tablets if each not in odd]
    odd |= odd_lengths(alike) if rig else odd_sizes(alike)
    left_out += [(each.name, reason) for each, reason in odd.items() if each not in kept]
    tablets = [each for each in tablets if each in kept or each not in odd]
    check_count(len(tablets), FEWEST_LEARNT, left_out)
    _refuse_too_small(tablets)
    doubtful = {each for group in faces if group.reason != OTHER_COLOUR for each in group.tablets}
    doubtful |= {each for each in tablets if each in odd or each.fragment}
    return Admission(tablets, left_out, doubtful, any(group.reason == OTHER_COLOUR for group in faces))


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


def _usable(
    photos: Sequence[LoadedPhoto], kept: Container[LoadedTablet]
) -> tuple[list[LoadedTablet], LeftOut]:
    tablets, left_out = [], []
    repeats = originals(photos)
    for photo in photos:
        if photo.problem:
            left_out.append((photo.name, photo.problem.reason))
        elif photo in repeats:
            left_out.append((photo.name, f"a copy of {repeats[photo].name}"))
        else:
            for each in photo.tablets:
                if fault := each.retake_reason or (each.fragment and each not in kept and "a broken piece"):
                    left_out.append((each.name, fault))
                else:
                    tablets.append(each)
    return tablets, left_out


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
