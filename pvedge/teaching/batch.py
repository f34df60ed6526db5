"""The tablets that `teach` and `screen` compare, as crops of the product's own shape."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from pvedge.data.loader import Input, LoadedPhoto, LoadedTablet, Loader
from pvedge.errors import DatasetError
from pvedge.locating import Detection
from pvedge.locating.crops import Roi
from pvedge.model import Geometry

MOST_TABLETS = 5000

_MARGIN = 0.07
_RIM = 0.005  # Enough for the outline's error. With more, the table and touching neighbours would count.
_ROUND_BELOW = 1.25  # Length over width. A rounder tablet has no long axis that can be found reliably.
_SIDES_PX = (160, 256)  # Of a square with the crop's area.


def load_batch(loader: Loader, sources: Sequence[Input]) -> tuple[Geometry, list[LoadedPhoto]]:
    """The product's geometry, and every photo with its crops in it."""
    _check_size(len(sources), "photos")
    geometry, loading = loader.crop_to_fit(sources, _geometry_of)
    photos, tablets = [], 0
    for photo in loading:
        photos.append(photo)
        tablets += len(photo.tablets)
        _check_size(tablets, "tablets")
    return geometry, photos


def whole_tablets(photos: Iterable[LoadedPhoto]) -> list[LoadedTablet]:
    """The tablets that can be compared."""
    return [each for photo in photos for each in photo.tablets if each.whole]


def by_photo(tablets: Sequence[LoadedTablet]) -> list[list[LoadedTablet]]:
    """Tablets that are in the order of their photos, in a list for each photo."""
    return [list(group) for _, group in groupby(tablets, lambda each: id(each.source))]


def detections(tablets: Sequence[LoadedTablet]) -> list[Detection]:
    """What the locator saw of whole tablets."""
    return [each.roi.detection for each in tablets if each.roi.detection]


def _check_size(count: int, things: str) -> None:
    if count > MOST_TABLETS:
        raise DatasetError(f"a batch is limited to {MOST_TABLETS:,} {things}, and this has more: give fewer")


def _geometry_of(rois: Sequence[Roi]) -> Geometry:
    sizes = [(each.detection.window.width, each.detection.window.height) for each in rois if each.detection]
    length_px, width_px = np.median(sizes or [(1, 1)], axis=0)
    aspect = (
        1 if length_px < _ROUND_BELOW * width_px else (length_px / width_px + 2 * _MARGIN) / (1 + 2 * _MARGIN)
    )
    # Some enlargement sharpens the patch grid for specks; more costs time, and hides blur from the measures.
    side = float(np.clip(1.5 * math.sqrt(length_px * width_px), *_SIDES_PX))
    height = max(round(side / math.sqrt(aspect) / 16), 4) * 16
    return Geometry(
        width=math.ceil(height * aspect / 16) * 16, height=height, framing="fitted", margin=_MARGIN, rim=_RIM
    )
