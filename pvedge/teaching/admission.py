"""Which photos and tablets may be learnt as good."""

import math
from collections.abc import Sequence
from statistics import median

from pvedge.data.loader import LoadedPhoto, LoadedTablet
from pvedge.errors import DatasetError
from pvedge.teaching.kinship import kinship, originals
from pvedge.teaching.range_fitting import shortest_useful_px
from pvedge.teaching.survey import FEWEST_PEERS, FEWEST_TABLETS

LeftOut = list[tuple[str, str]]


def admit(photos: Sequence[LoadedPhoto]) -> tuple[list[LoadedTablet], LeftOut, bool]:
    """The whole tablets of the product, what is left out and why, and whether they show two colours."""
    tablets, left_out = _usable(photos)
    check_count(len(tablets), FEWEST_TABLETS, left_out)
    kin = kinship(tablets)
    if kin.mixed_shapes:
        own = next(each for each in tablets if each not in kin.strangers)
        raise DatasetError(
            f"the tablets are of several products, such as {own.name} and {next(iter(kin.strangers)).name}: "
            "teach one product at a time"
        )
    left_out += [(each.name, reason) for each, reason in kin.strangers.items()]
    tablets = [each for each in tablets if each not in kin.strangers]
    check_count(len(tablets), FEWEST_PEERS, left_out)
    _refuse_too_small(tablets)
    return tablets, left_out, kin.two_colours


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
