"""The objects in normal photos that are no product: a screw, a cap, a crumb.

Unlike `teach`, training may be given several products. So an object is a stray only if it is rare as well.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from pvedge._internal.spacing import evenly
from pvedge.data.loader import LoadedTablet
from pvedge.teaching.admission import FEWEST_TABLETS, odd_lengths
from pvedge.teaching.batch import by_photo

BESIDE = "a rare object, unlike the tablets beside it"
ALONE = "another shape or colour than the other normal photos show"

# In the order of `_traits`. The last two also change with the camera's distance and the light.
_TOLERANCES = np.array([np.log(1.3), *[0.04] * 3, 0.2, 0.35])
_STEADY = slice(4)
_RARER = 0.5  # Times the count of the photo's commonest kind.
_FEWEST_PHOTOS = 3  # In which a kind is the commonest, for it to be a product.
_MOST_ODD_SHARE = 0.2  # With more, the batch is of several products.
_MOST_COMPARED = 1000

_Traits = NDArray[np.float64]


def find_strays(tablets: Sequence[LoadedTablet], *, rig: bool) -> dict[LoadedTablet, str]:
    """Why each stray is one. `tablets` are located in normal photos, and in the order of those."""
    if not tablets:
        return {}
    traits = {each: _traits(each) for each in tablets}
    strays = _beside_tablets(traits)
    rest = {each: row for each, row in traits.items() if each not in strays}
    return strays | (_in_one_product(rest, rig) if len(rest) >= FEWEST_TABLETS else {})


def _beside_tablets(traits: dict[LoadedTablet, _Traits]) -> dict[LoadedTablet, str]:
    """The objects that lie beside a far commoner kind, and hardly ever have a photo to themselves."""
    compared = np.array(evenly(list(traits.values()), _MOST_COMPARED))
    counts = {each: max(_alike(compared, row).sum(), 1) for each, row in traits.items()}
    photos = by_photo(list(traits))
    mains = [max(photo, key=lambda each: (not each.fragment, counts[each])) for photo in photos]
    main_traits = np.array([traits[each] for each in mains])
    strays = {}
    for photo, main in zip(photos, mains, strict=True):
        for each in photo:
            if each.fragment and not main.fragment:
                strays[each] = "a broken piece"
            elif (
                counts[each] <= _RARER * counts[main]
                and not _alike(traits[main], traits[each])
                and _alike(main_traits, traits[each]).sum() < _FEWEST_PHOTOS
            ):
                strays[each] = BESIDE
    return strays


def _in_one_product(traits: dict[LoadedTablet, _Traits], rig: bool) -> dict[LoadedTablet, str]:
    """The odd objects of a batch that is otherwise of one product, unless several of them agree."""
    tablets, rows = list(traits), np.array(list(traits.values()))
    steady = rows[:, _STEADY]
    unlike = ~_alike(steady, np.median(steady, axis=0))
    odd = (odd_lengths(tablets) if rig else {}) | dict.fromkeys(compress(tablets, unlike), ALONE)
    if not odd or len(odd) > _MOST_ODD_SHARE * len(tablets):
        return {}
    known = slice(None) if rig else _STEADY
    odd_rows = np.array([traits[each][known] for each in odd])
    return {
        each: reason
        for each, reason in odd.items()
        # One that is just odd has its like among the others, as in a product that varies.
        if _alike(odd_rows if rig else steady, traits[each][known]).sum() < _FEWEST_PHOTOS
    }


def _traits(tablet: LoadedTablet) -> _Traits:
    """Its elongation, each channel's share of its colour, its length and its brightness."""
    assert tablet.roi.detection is not None
    window, crop = tablet.roi.detection.window, tablet.crop
    rows, columns = (slice(side // 4, side - side // 4) for side in crop.shape[:2])
    colour = crop[rows, columns].mean(axis=(0, 1)) + 1
    width, length = np.log(sorted((window.width, window.height)))
    return np.array([length - width, *colour / colour.sum(), length, np.log(colour.sum())])


def _alike(rows: _Traits, row: _Traits) -> NDArray[np.bool_]:
    return np.asarray((np.abs(rows - row) <= _TOLERANCES[: len(row)]).all(axis=-1))
