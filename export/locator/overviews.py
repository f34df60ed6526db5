"""The segmenter's training samples: views of a scene, with a map of the objects' cores."""

from typing import NamedTuple

import cv2
import numpy as np

from export.locator import polygons
from export.locator.real import Label
from export.locator.scenes import TrainingScene
from export.locator.sizes import CELL_PX, INSET, LEAST_INSET_PX
from pvedge.synthetic.fields import Bytes, Field, Rng, Size

_LEAST_LENGTH_PX = 3.5
_LEAST_CORE_RADIUS_PX = 0.6
_THIN_ASPECT, _THIN_CORE_RADIUS_PX = 4, 1.6  # A narrower core of a wire would fall between the cells.
_MAX_STRETCH = 1.5
_WEIGHT_UNIT = 10


class Overview(NamedTuple):
    pixels: Bytes
    cores: Field
    weights: Field
    """Of each cell in the loss."""


def overview(scene: TrainingScene, size: Size, rng: Rng) -> Overview | None:
    """The whole scene, a part of it, or a crop around one object. None if it cannot be labelled."""
    turned = rng.random() < 0.5
    width, height = size[::-1] if turned else size
    (x0, y0, x1, y1), labels = _window(scene, width / height, rng), scene.labels
    scale = np.array([width / (x1 - x0), height / (y1 - y0)])
    if scale.max() > 2.5 or scale.max() > _MAX_STRETCH * scale.min():
        return None
    maps = _maps(labels, [(each.hull - (x0, y0)) * scale for each in labels], (width, height))
    if maps is None:
        return None
    rows, columns = rng.choice([1, -1], 2)
    planes = (_recoloured(_shrunk(scene.pixels[y0:y1, x0:x1], (width, height), rng), rng), *maps)
    return Overview(*((each.swapaxes(0, 1) if turned else each)[::rows, ::columns] for each in planes))


def _window(scene: TrainingScene, aspect: float, rng: Rng) -> tuple[int, int, int, int]:
    full = np.array(scene.pixels.shape[1::-1])
    target = (
        scene.labels[rng.integers(len(scene.labels))].hull if scene.labels else full[None] * rng.random(2)
    )
    low, high = target.min(axis=0), target.max(axis=0)
    if (high - low).max() > 60 and rng.random() < 0.25:
        margins = (high - low).max() * (0.35 * rng.random() ** 2 + rng.uniform(-0.03, 0.03, (2, 2)))
        low, high = low - margins[0], high + margins[1]
    else:
        sides = np.array([aspect**0.5, aspect**-0.5]) * np.exp(rng.normal(0, 0.04, 2))
        sides *= (full / sides).min() * min(1, rng.uniform(0.3, 3 if scene.has_tray else 1.4))
        sides = np.minimum(sides * rng.uniform(1, 1.25 if scene.has_tray else 1), full)
        low = np.clip((low + high) / 2 - sides * rng.uniform(-0.05, 1.05, 2), 0, full - sides)
        high = low + sides
    x0, y0 = np.clip(low, 0, full - 8).astype(int).tolist()
    x1, y1 = np.clip(high, (x0 + 8, y0 + 8), full).astype(int).tolist()
    return x0, y0, x1, y1


def _shrunk(pixels: Bytes, size: Size, rng: Rng) -> Bytes:
    """The overview of a large photo takes four pixels for each of its own, so fine patterns alias."""
    if pixels.shape[1] > 2 * size[0]:
        resample = cv2.INTER_NEAREST_EXACT if rng.random() < 0.5 else cv2.INTER_LINEAR
        pixels = np.asarray(cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=resample), np.uint8)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _recoloured(pixels: Bytes, rng: Rng) -> Bytes:
    """A scene is used many times, and should not be known by its colours."""
    mixing = np.eye(3)[rng.permutation(3) if rng.random() < 0.4 else np.arange(3)]
    mixing = 1 / 3 + (mixing - 1 / 3) * rng.uniform(0.5, 1.3)
    contrast = rng.uniform(0.7, 1.2)
    offset = (1 - contrast) * float(pixels[::8, ::8].mean()) * rng.random()
    return np.asarray(cv2.transform(pixels, np.c_[contrast * mixing, np.full(3, offset)]), np.uint8)


def _maps(labels: list[Label], hulls: list[Field], size: Size) -> tuple[Field, Field] | None:
    """Small objects weigh more, and so do the gaps between neighbours."""
    frame = polygons.rectangle(0, 0, *size)
    cores, weights = np.zeros(size[::-1], np.uint8), np.full(size[::-1], _WEIGHT_UNIT, np.uint8)
    reached, unknown = np.zeros_like(cores), []
    for label, hull in zip(labels, hulls, strict=True):
        inside = hull.min() >= 0 and (hull.max(axis=0) <= size).all()
        seen = hull if inside else polygons.intersection(hull, frame)
        if (area := polygons.area(seen)) < 0.5:
            continue
        share, ellipse = area / polygons.area(hull), polygons.ellipse_of(seen)
        if share < 0.6 and area > 0.45 * size[0] * size[1]:
            return None  # From so near, an object looks like a surface.
        surroundings = polygons.resized(seen, ellipse, 1.05 * ellipse.radii + 2)
        sliver = share < 0.5 and (ellipse.radii[1] < 1.5 or share < 0.04)
        if label.ignore or sliver or 2 * ellipse.radii[0] < _LEAST_LENGTH_PX:
            unknown.append(surroundings)
            continue
        if label.overlap:
            polygons.fill(cores, seen, 0)
        inset = max(LEAST_INSET_PX, INSET * ellipse.radii[1]) + 0.5  # Filling adds half a pixel.
        thin = ellipse.radii[0] > _THIN_ASPECT * ellipse.radii[1]
        radii = np.maximum(ellipse.radii - inset, _THIN_CORE_RADIUS_PX if thin else _LEAST_CORE_RADIUS_PX)
        polygons.fill(cores, polygons.resized(seen, ellipse, radii), 255)
        polygons.fill(
            weights,
            surroundings,
            round(_WEIGHT_UNIT * np.clip(35 / area**0.5, 0.5, 2 if label.overlap else 5)),
        )
        (x0, y0), (x1, y1) = (
            surroundings.min(axis=0).clip(0).astype(int),
            surroundings.max(axis=0).astype(int) + 2,
        )
        own = np.zeros_like(reached[y0:y1, x0:x1])
        polygons.fill(own, surroundings - (x0, y0), 1)
        reached[y0:y1, x0:x1] += own
    weights = np.where(reached > 1, np.maximum(2 * weights, 4 * _WEIGHT_UNIT), weights)
    for each in unknown:
        polygons.fill(weights, each, 0)
    cells = (size[0] // CELL_PX, size[1] // CELL_PX)
    return cv2.resize(cores, cells) / np.float32(255), cv2.resize(weights, cells) / np.float32(_WEIGHT_UNIT)
