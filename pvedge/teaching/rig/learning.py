"""From photos of good tablets to a rig that is shown to account for them."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec
import numpy as np

from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import waiting
from pvedge._internal.spacing import evenly
from pvedge.data.loader import Input, Loader
from pvedge.errors import DatasetError, PhotoError, PvedgeError
from pvedge.imaging import Box, Photo, Size
from pvedge.locating import Detection, Locator, embedded_graphs
from pvedge.locating.options import PhotoOptions
from pvedge.locating.rig import RigLocator
from pvedge.model import Limits, Model
from pvedge.model.rig import Rig
from pvedge.teaching.rig.background import NOT_A_RIG, View, fit_background
from pvedge.teaching.rig.candidates import Objects, Photos, candidates, overview_size
from pvedge.teaching.rig.colours import BLACK

T = TypeVar("T")

FEWEST_PHOTOS = 5
_MOST_PHOTOS = 32
_SAME_FRAME_SHARE = 0.8
_ENOUGH_EXPLAINED, _LEAST_EXPLAINED = 0.9, 0.7  # Of the photos.
_MOST_SIZE_SPREAD = 1.6  # Between the tablets of one photo and those of another.
_DARKEST_LEVEL = 20.0  # Of a background that shows how bright the lamp is.
# Cells are as large as still shows a fifth of a tablet, and smaller where that costs little.
_FEWEST_CELLS_LONG, _FEWEST_CELLS_WIDE, _MOST_CELLS_LONG = 10, 4, 40
_CHEAP_CELLS, _MOST_CELLS = 96 * 72, 640 * 480


@dataclass(frozen=True, eq=False)
class LearntRig:
    """A rig, and the locator's graphs for it."""

    rig: Rig
    graphs: dict[str, bytes]

    def loader(self, loader: Loader) -> Loader:
        """`loader`, locating on this rig, which now holds its area or region."""
        options = PhotoOptions(bit_depth=loader.options.bit_depth)
        return replace(loader, options=options, locator=RigLocator(self.graphs, self.rig, threads=1))

    def model(self, model: Model) -> Model:
        """`model`, remembering this rig."""
        return replace(
            model, manifest=msgspec.structs.replace(model.manifest, rig=self.rig), locator=self.graphs
        )


def check_request(rig: bool, length_mm: float | None, options: PhotoOptions) -> None:
    """Refuse options that cannot go together, before any photo is read."""
    if length_mm is not None and not rig:
        raise PvedgeError("--length-mm needs a camera at a fixed distance: give --rig too")
    if length_mm is not None and not 0 < length_mm < math.inf:
        raise PvedgeError(f"a tablet cannot be {length_mm} mm long: give a length above 0")
    if rig and options.cropped:
        raise PvedgeError("--rig learns the background, and --cropped photos show none: drop one of them")


def learn_rig(sources: Sequence[Input], loader: Loader, length_mm: float | None) -> LearntRig:
    """Learn from a sample of the photos. Raises `DatasetError`, with the cause, if they show no fixed rig."""
    with waiting("Learning the rig", show=loader.progress):
        frame, box, sources = _of_one_camera(evenly(sources, _MOST_PHOTOS), loader)

        def each_photo(work: Callable[[int, Photo], T]) -> list[T]:
            return list(
                ordered_map(
                    lambda at: work(at, loader.decode(sources[at])), range(len(sources)), loader.threads
                )
            )

        photos = Photos(box, each_photo, lambda size: each_photo(lambda _, photo: photo.overview(size, box)))
        best, most, refusal = None, 0.0, None
        for objects in candidates(photos, Locator(threads=1)):
            try:
                learnt, explained = _proven(_fitted(objects, photos, frame, loader.options), photos, objects)
            except _NoTabletsError:
                continue
            except DatasetError as error:
                refusal = refusal or error
                continue
            if explained > most:
                best, most = learnt, explained
            if most >= _ENOUGH_EXPLAINED:
                break
    if best is None or most < _LEAST_EXPLAINED:
        _refuse_a_tight_box(photos, loader.options)
        raise refusal or DatasetError(
            f"only {most:.0%} of the photos show whole tablets on one background and nothing else: fix the "
            f"camera, clear the view{'' if loader.options.region else ' or limit it with --area'}, "
            "use a surface unlike the tablet, or drop --rig"
        )
    return replace(best, rig=msgspec.structs.replace(best.rig, length_mm=length_mm))


class _NoTabletsError(Exception):
    pass


def _refuse_a_tight_box(photos: Photos, options: PhotoOptions) -> None:
    """A box that cuts the tablets looks like a restless background. The whole frame tells them apart."""
    if not (options.region or options.area):
        return
    locator, (x0, y0, x1, y1) = Locator(threads=1), photos.box

    def in_the_box(_: int, photo: Photo) -> list[Detection]:
        try:
            found = _whole(locator.detect(photo))
        except PhotoError:
            return []
        return [each for each in found if x0 <= each.window.cx <= x1 and y0 <= each.window.cy <= y1]

    def runs_past(tablet: Detection) -> bool:
        left, top, right, bottom = tablet.box
        return left < x0 or top < y0 or right > x1 or bottom > y1

    objects = photos.map(in_the_box)
    cut = sum(2 * sum(map(runs_past, own)) >= len(own) for own in objects if own)
    if cut > (1 - _LEAST_EXPLAINED) * len(objects):
        name = "region" if options.region else "area"
        raise DatasetError(
            f"the tablet runs past the {name} {photos.box} in {cut} of {len(objects)} photos: "
            f"widen --{name}, so that background shows all around it"
        )


def _of_one_camera(sources: Sequence[Input], loader: Loader) -> tuple[Size, Box, list[Input]]:
    """The usual frame size, the part of it that is watched, and the readable photos of that size."""

    def frame_of(source: Input) -> Size | None:
        try:
            photo = loader.decode(source)
        except PhotoError:
            return None
        return photo.width, photo.height

    frames = list(ordered_map(frame_of, sources, loader.threads))
    counts = Counter(filter(None, frames)).most_common()
    if len(counts) > 1 and counts[0][1] < _SAME_FRAME_SHARE * sum(count for _, count in counts):
        sizes = " and ".join(f"{width} x {height}" for (width, height), _ in counts[:2])
        raise DatasetError(f"{NOT_A_RIG}, as their sizes differ ({sizes}): use one camera's, or drop --rig")
    frame, count = counts[0] if counts else ((0, 0), 0)
    if count < FEWEST_PHOTOS:
        raise DatasetError(
            f"a rig needs at least {FEWEST_PHOTOS} readable photos, and there are {count}: add photos"
        )
    own = [source for source, each in zip(sources, frames, strict=True) if each == frame]
    first = loader.decode(own[0])
    return frame, loader.options.box(first) or loader.options.searched(first) or (0, 0, *frame), own


def _whole(detections: Sequence[Detection]) -> list[Detection]:
    return [each for each in detections if each.confidence >= Limits().min_confidence and not each.cut]


def _usual_tablet(objects: Objects) -> tuple[float, float]:
    """The length and the width of the median object. Each counts by its area, so that crumbs do not."""
    sizes = np.array(
        sorted(
            (each.length_px, min(each.window.width, each.window.height))
            for own in objects
            for each in _whole(own)
        )
    )
    if 2 * sum(bool(_whole(own)) for own in objects) <= len(objects):
        raise _NoTabletsError
    areas = np.cumsum(sizes.prod(axis=1))
    length_px, width_px = sizes[np.searchsorted(areas, areas[-1] / 2)].tolist()
    return length_px, width_px


def _tablets(detections: Sequence[Detection], length_px: float) -> list[Detection]:
    return [each for each in _whole(detections) if 1 / 1.5 < each.length_px / length_px < 1.5]


def _fitted(objects: Objects, photos: Photos, frame: Size, options: PhotoOptions) -> LearntRig:
    length_px, width_px = _usual_tablet(objects)
    longest = [max(each.length_px for each in whole) for own in objects if (whole := _whole(own))]
    short_px, long_px = np.quantile(longest, (0.15, 0.85))
    if long_px > _MOST_SIZE_SPREAD * short_px:
        raise DatasetError(
            f"{NOT_A_RIG}, as what was found is from {short_px:.0f} to {long_px:.0f} px long: "
            "fix the camera's distance, use a surface unlike the tablet, or drop --rig"
        )
    box = photos.box
    pixels = (box[2] - box[0]) * (box[3] - box[1])
    cell_px = min(
        length_px / _FEWEST_CELLS_LONG, width_px / _FEWEST_CELLS_WIDE, math.sqrt(pixels / _CHEAP_CELLS)
    )
    size = overview_size(box, max(cell_px, length_px / _MOST_CELLS_LONG, math.sqrt(pixels / _MOST_CELLS)))
    if max(box[2] - box[0], box[3] - box[1]) / max(size) > length_px / (_FEWEST_CELLS_LONG - 2):
        raise DatasetError(
            f"the tablets are {length_px:.0f} px long, which is too small for so wide a view: "
            "move closer, or limit it with --area"
        )
    views = [
        View(overview, own, tablets)
        for overview, own in zip(photos.overviews(size), objects, strict=True)
        if (tablets := _tablets(own, length_px))  # Elsewhere a tablet may lie unseen, and would be learnt.
    ]
    constants = fit_background(views, box, length_px, width_px)
    rig = Rig(
        frame=frame,
        area=options.area,
        region=options.region,
        overview=size,
        length_px=length_px,
        shows_light=bool(constants.probe_colours.mean() - BLACK >= _DARKEST_LEVEL),
    )
    return LearntRig(rig, embedded_graphs() | constants.graphs())


def _proven(learnt: LearntRig, photos: Photos, objects: Objects) -> tuple[LearntRig, float]:
    """The rig with the length that it measures itself, and the share of the photos that it accounts for."""
    locator, length_px = RigLocator(learnt.graphs, learnt.rig, threads=1), learnt.rig.length_px

    def tablets_if_explained(index: int, photo: Photo) -> list[Detection]:
        try:
            found, _ = locator.detect_with_light(photo)
        except PhotoError:
            return []
        tablets = _tablets(found, length_px)
        lost = len(tablets) < len(_tablets(objects[index], length_px))
        return [] if lost or any(each.confidence < Limits().min_confidence for each in found) else tablets

    found = photos.map(tablets_if_explained)
    measured_px = round(float(np.median([each.length_px for own in found for each in own] or [length_px])), 2)
    rig = msgspec.structs.replace(learnt.rig, length_px=measured_px)
    return replace(learnt, rig=rig), sum(map(bool, found)) / len(found)
