"""Gathering the tablets of some photos, as crops of the product's own shape."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pvedge.errors import PhotoError
from pvedge.imaging import Pixels, Source, open_photo
from pvedge.imaging.fingerprint import fingerprint
from pvedge.imaging.naming import source_name, source_sha256
from pvedge.locating import Locator
from pvedge.locating.crops import NO_TABLET, Sighting, View, sight
from pvedge.modelfile import Geometry, Limits
from pvedge.parallel import ordered_map
from pvedge.progress import track

LIMITS = Limits()

_MARGIN = 0.07
_ROUND_BELOW = 1.25  # Length over width. A rounder tablet has no long axis that can be found reliably.
_SIDES_PX = (128, 200)  # Of a square with the crop's area.
_SHAPE_PHOTOS = 5


@dataclass(frozen=True, eq=False)
class Specimen:
    """One tablet of the batch. One that is too poorly photographed to compare has a `fault`."""

    name: str
    sighting: Sighting
    crop: Pixels
    fault: str | None
    place: tuple[float, float]
    """Its corner, as shares of the photo's sides."""


@dataclass(frozen=True, eq=False)
class Shot:
    """One photo of the batch. One without tablets has a `fault`."""

    name: str
    specimens: tuple[Specimen, ...] = ()
    fault: str | None = None
    sha256: str = ""
    fingerprint: bytes = b""


@dataclass(frozen=True)
class Gatherer:
    """Reads photos on every core."""

    view: View
    bit_depth: int | None
    threads: int | None
    progress: bool

    def gather(self, sources: Sequence[Source]) -> tuple[Geometry, list[Shot]]:
        """The product's geometry, and every photo's crops in it."""
        locator = Locator(threads=1)
        geometry = self._geometry(sources, locator)
        shots = ordered_map(
            lambda job: self._shot(*job, locator, geometry), enumerate(sources, 1), self.threads
        )
        return geometry, list(track(shots, "Reading photos", len(sources), show=self.progress))

    def _geometry(self, sources: Sequence[Source], locator: Locator) -> Geometry:
        """From a few photos, which are then read again: full-size photos cannot all be kept."""

        def sizes(source: Source) -> list[tuple[float, float]]:
            try:
                sightings = sight(open_photo(source, bit_depth=self.bit_depth), locator, self.view)
            except PhotoError:
                return []
            whole = [
                each for each in sightings if not (each.retake_reason(LIMITS) or each.is_fragment(LIMITS))
            ]
            return [(each.located.window.width, each.located.window.height) for each in whole if each.located]

        found: list[tuple[float, float]] = []
        shuffled = [sources[index] for index in np.random.default_rng(0).permutation(len(sources))]
        for count, more in enumerate(ordered_map(sizes, shuffled, self.threads), 1):
            found += more
            if min(count, len(found)) >= _SHAPE_PHOTOS:
                break
        return _geometry_for(*np.median(found or [(1, 1)], axis=0))

    def _shot(self, position: int, source: Source, locator: Locator, geometry: Geometry) -> Shot:
        name = source_name(source)
        if not isinstance(source, str | os.PathLike):
            name = f"{name[:-1]} {position}>"
        try:
            photo = open_photo(source, bit_depth=self.bit_depth)
            sightings = sight(photo, locator, self.view)
        except PhotoError as error:
            return Shot(name, fault=str(error))
        specimens = tuple(
            Specimen(
                name if len(sightings) == 1 else f"{name} #{number} at {list(each.box)}",
                each,
                each.crop(photo, geometry),
                each.retake_reason(LIMITS),
                (each.box[0] / photo.width, each.box[1] / photo.height),
            )
            for number, each in enumerate(sightings, 1)
        )
        identity = (source_sha256(source, photo), fingerprint(photo))
        return Shot(name, specimens, None if specimens else NO_TABLET, *identity)


def _geometry_for(length_px: float, width_px: float) -> Geometry:
    aspect = (
        1 if length_px < _ROUND_BELOW * width_px else (length_px / width_px + 2 * _MARGIN) / (1 + 2 * _MARGIN)
    )
    # Some enlargement sharpens the patch grid for specks; more only costs time.
    side = float(np.clip(1.5 * math.sqrt(length_px * width_px), *_SIDES_PX))
    height = max(round(side / math.sqrt(aspect) / 16), 4) * 16
    return Geometry(width=math.ceil(height * aspect / 8) * 8, height=height, framing="fitted", margin=_MARGIN)
