"""Reading, hashing, locating and cropping many photos: the one loader of every job but inspection itself."""

import hashlib
import io
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from pvedge._internal.parallel import core_limit, ordered_map
from pvedge._internal.progress import track
from pvedge._internal.spacing import evenly
from pvedge.data.samples import Sample
from pvedge.errors import PhotoError, Problem
from pvedge.imaging import Photo, Pixels, Source
from pvedge.imaging.fingerprint import fingerprint
from pvedge.imaging.reading import file_bytes, source_name
from pvedge.imaging.store import CropStore
from pvedge.locating import Locator
from pvedge.locating.crops import NO_TABLET, Roi, find_rois
from pvedge.locating.measures import Measures, Meter
from pvedge.locating.options import PhotoOptions
from pvedge.model import Geometry, Limits, SeenImage
from pvedge.model.manifest import Role

Input = Source | Sample
T = TypeVar("T")

_PREVIEW_PHOTOS = 5
_PREVIEW_PIXELS = 120_000_000
_CONFIRMING_PHOTOS = 25
_NEAR_THE_LIMIT = 0.5  # Times the highest chance of being a fragment that passes.


@dataclass(frozen=True, eq=False)
class LoadedTablet:
    """One tablet of a loaded photo."""

    name: str
    source: Input
    roi: Roi
    retake_reason: str | None
    """Why the picture of it is too poor to use."""
    fragment: bool
    corner: tuple[float, float]
    """The top left corner of its box, as fractions of the photo's width and height."""
    measures: Measures
    """Empty unless they were asked for, and something was located."""
    store: CropStore = field(repr=False)
    crop_index: int

    @property
    def crop(self) -> Pixels:
        return self.store[self.crop_index]

    @property
    def whole(self) -> bool:
        """Whether it is well photographed, and no broken piece."""
        return not (self.retake_reason or self.fragment)


@dataclass(frozen=True, eq=False)
class LoadedPhoto:
    """What is kept of a photo once its pixels are gone. An unreadable one has no hash and no fingerprint."""

    name: str
    source: Input
    sha256: str = ""
    """Of its file; or of its pixels, if it has no file."""
    fingerprint: bytes = field(default=b"", repr=False)
    read_ms: float = 0.0
    tablets: tuple[LoadedTablet, ...] = ()
    problem: Problem | None = None
    """Why it could not be read, or gave no tablet."""

    def seen_as(self, role: Role, labels: tuple[str, ...]) -> SeenImage:
        """The record by which a model knows that this photo shaped it."""
        return SeenImage(sha256=self.sha256, fingerprint=self.fingerprint, role=role, labels=labels)


@dataclass(frozen=True)
class Loader:
    """Works on every core, keeps the photos' order, and holds only a few decoded at a time."""

    options: PhotoOptions = field(default_factory=PhotoOptions)
    threads: int | None = None
    progress: bool = False
    locator: Locator | None = None
    """By default, the package's."""
    limits: Limits = field(default_factory=Limits)

    def for_product(self, good: Sequence[Input]) -> "Loader":
        """A loader with limits that suit the product in these good photos.

        A halved tablet, or a product of an unusual shape, looks like a broken piece to the locator. For such
        a product that check means nothing, and is left to the model.
        """
        locator = self.locator or Locator(threads=1)

        def mostly_pieces(few: Sequence[Input]) -> bool:
            photos = ordered_map(
                lambda index: self._locate(few, index, locator).rois, range(len(few)), self.threads
            )
            return self.fragment_share(each for rois in photos for each in rois) > 0.5

        # A few photos clear an ordinary product. It takes more to turn a check off.
        if all(mostly_pieces(evenly(good, count)) for count in (_PREVIEW_PHOTOS, _CONFIRMING_PHOTOS)):
            return self.without_fragment_check()
        return self

    def fragment_share(self, rois: Iterable[Roi]) -> float:
        """The share of the well photographed objects that come near the fragment limit, or pass it."""
        seen = [each.detection for each in rois if each.detection and not each.problem(self.limits)]
        # By area, or the crumbs on a table would outvote its tablets.
        areas = [each.window.width * each.window.height for each in seen]
        near = [each.fragment > _NEAR_THE_LIMIT * self.limits.max_fragment for each in seen]
        return float(np.average(near, weights=areas)) if seen else 0.0

    def without_fragment_check(self) -> "Loader":
        """A loader that takes nothing for a broken piece."""
        return replace(self, limits=msgspec.structs.replace(self.limits, max_fragment=1.0))

    def decode(self, source: Input) -> Photo:
        """Decode one photo. Raises `PhotoError`."""
        return self.options.open(_content(source))

    def map(
        self,
        work: Callable[[LoadedPhoto, Photo | None], T],
        sources: Sequence[Input],
        title: str = "Reading photos",
    ) -> Iterator[T]:
        """`work` on each photo's record and its pixels, which are None if it is unreadable."""
        return self._each(lambda index: work(*self._read(sources, index)), len(sources), title)

    def crop(
        self,
        sources: Sequence[Input],
        geometry: Geometry,
        *,
        store: CropStore | None = None,
        measure: bool = False,
    ) -> Iterator[LoadedPhoto]:
        """Each photo with its tablets. By default, the crops stay in memory."""
        cropper = _Cropper(geometry, store, self.limits, Meter() if measure else None)
        return self._crop(sources, self.locator or Locator(threads=1), cropper, {})

    def crop_to_fit(
        self, sources: Sequence[Input], fit: Callable[[list[Roi]], Geometry]
    ) -> tuple[Geometry, Iterator[LoadedPhoto]]:
        """As `crop` with measures, in the geometry that `fit` gives for the whole tablets of a few photos."""
        locator, limits = self.locator or Locator(threads=1), self.limits
        previews: dict[int, _Located] = {}
        whole: list[Roi] = []
        for index in np.random.default_rng(0).permutation(len(sources)).tolist():
            with core_limit(self.threads):
                located = self._locate(sources, index, locator)
            if own := [
                each for each in located.rois if not (each.problem(limits) or each.is_fragment(limits))
            ]:
                previews[index] = located
                whole += own
            kept_pixels = sum(
                each.photo.width * each.photo.height for each in previews.values() if each.photo
            )
            if len(previews) == _PREVIEW_PHOTOS or kept_pixels > _PREVIEW_PIXELS:
                break
        geometry = fit(whole)
        return geometry, self._crop(sources, locator, _Cropper(geometry, None, limits, Meter()), previews)

    def _crop(
        self, sources: Sequence[Input], locator: Locator, cropper: "_Cropper", previews: dict[int, "_Located"]
    ) -> Iterator[LoadedPhoto]:
        def load(index: int) -> LoadedPhoto:
            return cropper(
                previews.pop(index) if index in previews else self._locate(sources, index, locator)
            )

        return self._each(load, len(sources), "Reading photos")

    def _each(self, work: Callable[[int], T], count: int, title: str) -> Iterator[T]:
        return iter(track(ordered_map(work, range(count), self.threads), title, count, show=self.progress))

    def _read(self, sources: Sequence[Input], index: int) -> tuple[LoadedPhoto, Photo | None]:
        started, source = time.perf_counter(), sources[index]
        name = _name(source, index)
        try:
            content = _content(source)
            photo = self.options.open(content)
        except PhotoError as error:
            return _failed(LoadedPhoto(name, source), error), None
        read_ms = (time.perf_counter() - started) * 1000
        sha256 = file_sha256(content if isinstance(content, bytes) else photo.pixels().data)
        return LoadedPhoto(name, source, sha256, fingerprint(photo), read_ms), photo

    def _locate(self, sources: Sequence[Input], index: int, locator: Locator) -> "_Located":
        record, photo = self._read(sources, index)
        try:
            return _Located(record, photo, find_rois(photo, locator, self.options) if photo else [])
        except PhotoError as error:
            return _Located(_failed(record, error), None, [])


def file_sha256(content: bytes | memoryview) -> str:
    """The hash by which a model and an evaluation know a photo."""
    return hashlib.sha256(content).hexdigest()


def names_by_reason(left_out: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Group the names of left-out photos by reason."""
    names = defaultdict(list)
    for name, reason in left_out:
        names[reason].append(name)
    return names


@dataclass(frozen=True, eq=False)
class _Located:
    record: LoadedPhoto
    photo: Photo | None
    rois: list[Roi]


class _Cropper:
    def __init__(
        self, geometry: Geometry, store: CropStore | None, limits: Limits, meter: Meter | None
    ) -> None:
        self._geometry, self._limits, self._meter = geometry, limits, meter
        self._store = store or CropStore(io.BytesIO(), (geometry.width, geometry.height))

    def __call__(self, located: _Located) -> LoadedPhoto:
        record, photo, rois = located.record, located.photo, located.rois
        if photo is None:
            return record
        if not rois:
            return replace(record, problem=Problem("no_tablet", NO_TABLET))
        names = [f"{record.name} #{number} at {list(roi.box)}" for number, roi in enumerate(rois, 1)]
        try:
            tablets = [
                self._tablet(name if len(rois) > 1 else record.name, record.source, photo, roi)
                for name, roi in zip(names, rois, strict=True)
            ]
        except PhotoError as error:
            return _failed(record, error)
        return replace(record, tablets=tuple(tablets))

    def _tablet(self, name: str, source: Input, photo: Photo, roi: Roi) -> LoadedTablet:
        pixels = roi.sample(photo, self._geometry)
        return LoadedTablet(
            name=name,
            source=source,
            roi=roi,
            retake_reason=roi.retake_reason(self._limits),
            fragment=roi.is_fragment(self._limits),
            corner=(roi.box[0] / photo.width, roi.box[1] / photo.height),
            measures=self._meter.measure(photo, roi.detection, pixels, roi.light)
            if self._meter and roi.detection
            else {},
            store=self._store,
            crop_index=self._store.add(roi.masked(pixels, self._geometry)),
        )


def _content(source: Input) -> Source:
    """A file's bytes, so that what is hashed is what is decoded."""
    if isinstance(source, Sample):
        return source.read()
    return file_bytes(Path(os.fsdecode(source))) if isinstance(source, str | os.PathLike) else source


def _name(source: Input, index: int) -> str:
    if isinstance(source, Sample):
        return source.name
    name = source_name(source)
    return name if isinstance(source, str | os.PathLike) else f"{name[:-1]} {index + 1}>"


def _failed(record: LoadedPhoto, error: PhotoError) -> LoadedPhoto:
    return replace(record, problem=Problem(error.cause, str(error)))
