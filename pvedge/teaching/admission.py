"""Which photos and tablets may be learnt as good."""

import math
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import median

from pvedge._internal.files import shared_depth
from pvedge.data import NORMAL, DatasetOptions
from pvedge.data.layout import unknown_classes
from pvedge.data.names import Vocabulary
from pvedge.data.samples import some
from pvedge.errors import DatasetError
from pvedge.imaging import Source
from pvedge.imaging.sources import Sources, each_source
from pvedge.teaching.batch import LIMITS, Shot, Specimen
from pvedge.teaching.kinship import kinship, originals
from pvedge.teaching.range_fitting import shortest_useful_px
from pvedge.teaching.survey import FEWEST_PEERS, FEWEST_TABLETS

LeftOut = list[tuple[str, str]]

_CLASS_NAME = re.compile(r"pos(itives?)?|neg(atives?)?|true|false|yes|no|[01]|(class|label).*", re.IGNORECASE)


def good_sources(sources: Sources, defective: Sequence[Source]) -> list[Source]:
    """The photos, less those given as `defective` too, as when their folder lies in the good one."""
    bad = {os.path.realpath(each) for each in defective if isinstance(each, str | os.PathLike)}
    good = [
        each
        for each in each_source(sources)
        if not (isinstance(each, str | os.PathLike) and os.path.realpath(each) in bad)
    ]
    given = sources if isinstance(sources, list | tuple) else [sources]
    _refuse_labelled_defects(
        good, {Path(each).absolute() for each in given if isinstance(each, str | os.PathLike)}
    )
    return good


def admit(shots: Sequence[Shot]) -> tuple[list[Specimen], LeftOut, bool]:
    """The whole tablets of the product, what is left out and why, and whether they show two colours."""
    specimens, left_out = _usable(shots)
    check_count(len(specimens), FEWEST_TABLETS, left_out)
    kin = kinship(specimens)
    if kin.mixed_shapes:
        own = next(each for each in specimens if each not in kin.strangers)
        raise DatasetError(
            f"the tablets are of several products, such as {own.name} and {next(iter(kin.strangers)).name}: "
            "teach one product at a time"
        )
    left_out += [(each.name, reason) for each, reason in kin.strangers.items()]
    specimens = [each for each in specimens if each not in kin.strangers]
    check_count(len(specimens), FEWEST_PEERS, left_out)
    _refuse_too_small(specimens)
    return specimens, left_out, kin.two_colours


def check_count(count: int, fewest: int, left_out: LeftOut) -> None:
    """Refuse too few tablets, naming the last that was left out."""
    if count < fewest:
        example = f" ({len(left_out)} left out, such as {': '.join(left_out[-1])})" if left_out else ""
        raise DatasetError(
            f"teaching needs at least {FEWEST_TABLETS} good tablets, and found {count}{example}: add photos"
        )


def _refuse_too_small(specimens: Sequence[Specimen]) -> None:
    measures = [each.measures for each in specimens]
    length_px, least_px = median(each["length_px"] for each in measures), shortest_useful_px(measures)
    if length_px < least_px:
        raise DatasetError(
            f"the tablets are {math.floor(length_px)} px long, which is too small to show damage: "
            f"move closer or raise the resolution, to at least {least_px} px"
        )


def _refuse_labelled_defects(sources: Sequence[Source], given: Collection[Path]) -> None:
    """Given the top of a dataset, a model would learn its defects as good.

    The `given` files and folders are good on the user's word, unless a shell's `*` may have named a class.
    """
    folders = sorted(
        {Path(each).absolute().parent for each in sources if isinstance(each, str | os.PathLike)}
    )
    shared = shared_depth(folders)
    vocabulary = Vocabulary(DatasetOptions())
    for folder in folders:
        if any(
            vocabulary.label(name) not in (None, NORMAL) for name in (folder.name, *folder.parts[shared:])
        ):
            raise DatasetError(
                f"{folder} is named as holding defects: teach from good photos, give these as --defective"
            )
    unknown = unknown_classes([folder.parts[max(0, shared - 1) :] for folder in folders], vocabulary)
    below = {
        name
        for folder in folders
        for top in folder.parents
        if top in given
        for name in folder.relative_to(top).parts
    }
    if unknown := [name for name in unknown if name in below or _CLASS_NAME.fullmatch(name)]:
        raise DatasetError(
            f"cannot tell whether {some(map(repr, unknown))} holds good tablets or defects: teach from the "
            "good folder alone, or move the good folders into one named good"
        )


def _usable(shots: Sequence[Shot]) -> tuple[list[Specimen], LeftOut]:
    specimens, left_out = [], []
    repeats = originals(shots)
    for shot in shots:
        if shot.fault:
            left_out.append((shot.name, shot.fault))
        elif shot in repeats:
            left_out.append((shot.name, f"a copy of {repeats[shot].name}"))
        else:
            for each in shot.specimens:
                if fault := each.fault or (each.roi.is_fragment(LIMITS) and "a broken piece"):
                    left_out.append((each.name, fault))
                else:
                    specimens.append(each)
    return specimens, left_out
