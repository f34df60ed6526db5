"""Gathering the tablets of some photos, as crops of the product's own shape."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pvedge._internal.parallel import core_limit, ordered_map
from pvedge._internal.progress import track
from pvedge.data import Sample
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import Photo, Pixels, Source
from pvedge.imaging.fingerprint import fingerprint
from pvedge.imaging.naming import open_hashed, source_name
from pvedge.locating import Detection, Locator
from pvedge.locating.crops import NO_TABLET, Roi, View, find_rois
from pvedge.locating.measures import Measures, Meter
from pvedge.model import Geometry, Limits

LIMITS = Limits()
MOST_TABLETS = 5000

_MARGIN = 0.07
_ROUND_BELOW = 1.25  # Length over width. A rounder tablet has no long axis that can be found reliably.
_SIDES_PX = (128, 200)  # Of a square with the crop's area.
_SHAPE_PHOTOS = 5
_SHAPE_PIXELS = 120_000_000


@dataclass(frozen=True, eq=False)
class Specimen:
    """One tablet of the batch. One that is too poorly photographed to compare has a `fault`."""

    name: str
    roi: Roi
    crop: Pixels
    fault: str | None
    place: tuple[float, float]
    """Its corner, as shares of the photo's sides."""
    measures: Measures
    """Empty if nothing was located."""
    source: Source | Sample

    @property
    def whole(self) -> bool:
        """Whether it is well photographed, and no broken piece."""
        return not (self.fault or self.roi.is_fragment(LIMITS))


@dataclass(frozen=True, eq=False)
class Shot:
    """One photo of the batch. One without tablets has a `fault`."""

    name: str
    specimens: tuple[Specimen, ...] = ()
    fault: str | None = None
    sha256: str = ""
    fingerprint: bytes = b""


@dataclass(frozen=True, eq=False)
class _Look:
    """A decoded photo and its tablets, before the shape of their crops is known."""

    source: Source | Sample
    photo: Photo
    sha256: str
    rois: list[Roi]

    def whole_sizes(self) -> list[tuple[float, float]]:
        """The length and width of each whole, well photographed tablet."""
        return [
            (each.detection.window.width, each.detection.window.height)
            for each in self.rois
            if each.detection and not (each.retake_reason(LIMITS) or each.is_fragment(LIMITS))
        ]

    def shot(self, name: str, geometry: Geometry, meter: Meter) -> Shot:
        def specimen(number: int, roi: Roi) -> Specimen:
            pixels, detection = roi.sample(self.photo, geometry), roi.detection
            return Specimen(
                name if len(self.rois) == 1 else f"{name} #{number} at {list(roi.box)}",
                roi,
                roi.masked(pixels, geometry),
                roi.retake_reason(LIMITS),
                (roi.box[0] / self.photo.width, roi.box[1] / self.photo.height),
                meter.measure(self.photo, detection, pixels) if detection else {},
                self.source,
            )

        specimens = tuple(specimen(*each) for each in enumerate(self.rois, 1))
        return Shot(name, specimens, None if specimens else NO_TABLET, self.sha256, fingerprint(self.photo))


@dataclass(frozen=True)
class Gatherer:
    """Reads photos on every core."""

    view: View
    bit_depth: int | None
    threads: int | None
    progress: bool

    def gather(
        self, sources: Sequence[Source | Sample], known: Geometry | None = None
    ) -> tuple[Geometry, list[Shot]]:
        """The product's geometry, unless that is `known`, and every photo's crops in it."""
        _check_size(len(sources), "photos")
        locator, meter = Locator(threads=1), Meter()
        early = {} if known else self._first_looks(sources, locator)
        sizes = [size for look in early.values() for size in look.whole_sizes()]
        geometry = known or _geometry_for(*np.median(sizes or [(1, 1)], axis=0))

        def shoot(index: int) -> Shot:
            name = _name(sources[index], index)
            try:
                look = early.pop(index, None) or self._look(sources[index], locator)
                return look.shot(name, geometry, meter)
            except PhotoError as error:
                return Shot(name, fault=str(error))

        shots, tablets = [], 0
        taken = ordered_map(shoot, range(len(sources)), self.threads)
        for shot in track(taken, "Reading photos", len(sources), show=self.progress):
            shots.append(shot)
            tablets += len(shot.specimens)
            _check_size(tablets, "tablets")
        return geometry, shots

    def open(self, source: Source | Sample) -> tuple[Photo, str]:
        """The photo and its hash."""
        return open_hashed(source.read() if isinstance(source, Sample) else source, self.bit_depth)

    def _first_looks(self, sources: Sequence[Source | Sample], locator: Locator) -> dict[int, _Look]:
        """A few photos that show the product's shape, by index. Full-size photos cannot all be kept."""
        looks = {}
        for index in np.random.default_rng(0).permutation(len(sources)).tolist():
            with suppress(PhotoError), core_limit(self.threads):
                if (look := self._look(sources[index], locator)).whole_sizes():
                    looks[index] = look
            kept_pixels = sum(each.photo.width * each.photo.height for each in looks.values())
            if len(looks) == _SHAPE_PHOTOS or kept_pixels > _SHAPE_PIXELS:
                break
        return looks

    def _look(self, source: Source | Sample, locator: Locator) -> _Look:
        photo, sha256 = self.open(source)
        return _Look(source, photo, sha256, find_rois(photo, locator, self.view))


def whole_tablets(shots: Sequence[Shot]) -> list[Specimen]:
    """The tablets that can be compared."""
    return [each for shot in shots for each in shot.specimens if each.whole]


def by_photo(tablets: Sequence[Specimen]) -> list[list[Specimen]]:
    """Tablets that are in the order of their photos, in a list for each photo."""
    return [list(group) for _, group in groupby(tablets, lambda each: id(each.source))]


def detection(tablets: Sequence[Specimen]) -> list[Detection]:
    """What the locator saw of whole tablets."""
    return [each.roi.detection for each in tablets if each.roi.detection]


def _name(source: Source | Sample, index: int) -> str:
    if isinstance(source, Sample):
        return source.name
    name = source_name(source)
    return name if isinstance(source, str | os.PathLike) else f"{name[:-1]} {index + 1}>"


def _check_size(count: int, things: str) -> None:
    if count > MOST_TABLETS:
        raise DatasetError(f"a batch is limited to {MOST_TABLETS:,} {things}, and this has more: give fewer")


def _geometry_for(length_px: float, width_px: float) -> Geometry:
    aspect = (
        1 if length_px < _ROUND_BELOW * width_px else (length_px / width_px + 2 * _MARGIN) / (1 + 2 * _MARGIN)
    )
    # Some enlargement sharpens the patch grid for specks; more only costs time.
    side = float(np.clip(1.5 * math.sqrt(length_px * width_px), *_SIDES_PX))
    height = max(round(side / math.sqrt(aspect) / 16), 4) * 16
    return Geometry(width=math.ceil(height * aspect / 8) * 8, height=height, framing="fitted", margin=_MARGIN)
