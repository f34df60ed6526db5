"""Finding the objects in teaching photos before the background is known.

The segmenter goes first. For an object that it does not know, contrast with a rough background stands in.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pvedge.errors import PhotoError
from pvedge.imaging import Box, Photo, Pixels, Size
from pvedge.locating import Detection, Locator
from pvedge.locating.locator import detection_of
from pvedge.locating.proposals import PATCH_SPAN, SURE_LOGIT
from pvedge.teaching.rig.colours import BLACK, Floats, luma, tints
from pvedge.teaching.rig.graphs import RigConstants
from pvedge.teaching.rig.hulls import cell_sides_px, distances_px

Objects = list[list[Detection]]
"""Those of each photo."""

_CELLS = 256 * 160
_LEAST_LEVELS = 12.0
_CONTRAST_SHARE = 0.3  # Of the strongest contrast in a photo.
_SMALLEST_SHARE = 0.3  # Of the longest blob's length.
_MOST_BLOBS = 200


@dataclass(frozen=True, eq=False)
class Photos:
    """The teaching photos. They are decoded at every pass, as they may not fit in memory together."""

    box: Box
    map: Callable[[Callable[[int, Photo], list[Detection]]], Objects]
    overviews: Callable[[Size], list[Pixels]]


def overview_size(box: Box, cell_px: float) -> Size:
    """Of an overview with cells of about that side, and never finer than the photo."""
    width, height = (
        min(max(round(side / max(cell_px, 1)), 1), 2048) for side in np.subtract(box[2:], box[:2]).tolist()
    )
    return width, height


def candidates(photos: Photos, locator: Locator) -> Iterator[Objects]:
    """Ever less likely accounts of what lies in the photos. Each is worked out only when it is asked for."""
    box = photos.box
    size = overview_size(box, math.sqrt((box[2] - box[0]) * (box[3] - box[1]) / _CELLS))
    overviews = photos.overviews(size)
    pictures = np.stack(overviews) + np.float32(BLACK)
    pictures /= np.median(
        pictures[:, ::4, ::4] / np.median(pictures[:, ::4, ::4], axis=0), axis=(1, 2), keepdims=True
    )
    median = np.median(pictures, axis=0)
    changes = np.abs(pictures - median).max(axis=3)

    def segmented(_: int, photo: Photo) -> list[Detection]:
        try:
            # What has no outline may be a mark on the rig. The background will tell.
            return [each for each in locator.detect(photo, box) if each.confidence]
        except PhotoError:
            return []

    def by_contrast(background: Floats) -> Objects:
        rough = _rough_rig(pictures, background, box)
        return photos.map(lambda index, photo: _traced(rough.blobs(overviews[index]), photo, locator, box))

    accounts = []
    finders: tuple[Callable[[], Objects], ...] = (
        lambda: photos.map(segmented),
        lambda: by_contrast(_smooth(median)),
        lambda: by_contrast(median),
    )
    for find in finders:
        accounts.append(find())
        yield _without_fixtures(accounts[-1], changes, box)
    # In a nest, one tablet may look just like the last.
    yield from accounts[:2]


def _without_fixtures(objects: Objects, changes: Floats, box: Box) -> Objects:
    """What looks the same in most photos, and in its own, is a part of the rig."""
    usual = np.median(changes, axis=0)
    least = max(_LEAST_LEVELS, 4 * float(np.median(usual)))
    size = (usual.shape[1], usual.shape[0])

    def varies(detection: Detection, change: Floats) -> bool:
        inside = distances_px([detection], box, size, 1.0) <= 0
        return bool(inside.any() and (np.maximum(change, usual)[inside] > least).mean() > 0.02)

    return [
        [each for each in own if varies(each, change)] for own, change in zip(objects, changes, strict=True)
    ]


def _smooth(picture: Floats) -> Floats:
    """The quadratic surface that most of the picture's border follows, and all that is near it."""
    height, width, _ = picture.shape
    x, y = (each.ravel() for each in np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
    basis, colours = np.stack([x**0, x, y, x * x, y * y, x * y], axis=1), picture.reshape(-1, 3)
    border = np.maximum(np.abs(x), np.abs(y)) > 0.9
    surface = np.broadcast_to(np.median(colours[border], axis=0), colours.shape)
    for _ in range(4):
        off = np.abs(colours - surface).max(axis=1)
        near = off <= max(3 * np.median(off[border]), _LEAST_LEVELS / 2)
        surface = basis @ np.linalg.lstsq(basis[near], colours[near], rcond=None)[0]
    return np.maximum(surface, BLACK).reshape(picture.shape).astype(np.float32)


def _rough_rig(pictures: Floats, background: Floats, box: Box) -> RigConstants:
    """One threshold for every cell, from the strongest contrast in the photos."""
    height, width, _ = background.shape
    strongest = np.median(np.quantile(np.abs(pictures - background).max(axis=3), 0.999, axis=(1, 2)))
    limit, level = max(_CONTRAST_SHARE * float(strongest), _LEAST_LEVELS), luma(background).ravel()
    limits = np.stack([level - limit, level + limit, np.full_like(level, limit)])
    probes = np.random.default_rng(0).integers(level.size, size=128)
    return RigConstants(
        area=box,
        cell_px=cell_sides_px(box, (width, height)),
        length_px=1e9,
        probes=probes,
        probe_colours=background.reshape(-1, 3)[probes],
        gain_bounds=np.array([[-0.3] * 3, [0.3] * 3], np.float32),
        tints=tints(background).reshape(-1, 2).T,
        surface=np.stack([level, limits[2], limits[2]]),
        shadow=limits,
        radius_bounds=np.zeros((2, 2), np.float32),
        stretch=2.0,
        landmarks=np.zeros((height, width), np.float32),
        margins_px=np.zeros(2, np.float32),
    )


def _traced(blobs: Floats, photo: Photo, locator: Locator, box: Box) -> list[Detection]:
    """The larger blobs, outlined twice: a ring or a shadow makes a blob's ellipse a poor first patch."""
    blobs = blobs[np.argsort(-blobs[:, 2], kind="stable")[:_MOST_BLOBS]]
    places = [
        (x, y, 2 * radius) for x, y, radius, _ in blobs.tolist() if radius >= _SMALLEST_SHARE * blobs[0, 2]
    ]
    for _ in range(2):
        proposals = np.array([(x, y, PATCH_SPAN * length, SURE_LOGIT) for x, y, length in places], np.float32)
        found = list(map(detection_of, locator.trace(photo, proposals, box)))
        places = [(each.window.cx, each.window.cy, each.length_px) for each in found]
    return found
