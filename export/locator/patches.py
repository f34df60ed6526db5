"""The outliner's and the refiner's training samples: patches around objects and around false proposals."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from export.locator import polygons
from export.locator.networks import FINEST_BLUR_PX
from export.locator.real import Label
from export.locator.scenes import TrainingScene
from export.locator.sizes import MAX_STRIP_ASPECT, PATCH_PX, PATCH_SPAN, RAYS, STRIP_SAMPLES, STRIP_STEP
from pvedge.synthetic.fields import Bytes, Field, Rng

_BEYOND_FRAME = 0.1  # Of an object's length: how far past the frame's edge its mask is labelled.
_TURNS = np.arange(RAYS) * 2 * np.pi / RAYS
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)
_ACROSS = np.arange(STRIP_SAMPLES) - (STRIP_SAMPLES - 1) / 2
_HARMONICS = np.arange(12)
_MASK_ZOOM = 4

Proposal = tuple[float, float, float]  # x, y, length


class MinedScene(NamedTuple):
    """A scene with its hard examples: what the segmenter took for objects."""

    scene: TrainingScene
    false_proposals: list[Proposal]


class Patch(NamedTuple):
    pixels: Bytes
    mask: Bytes
    outlined: bool
    classes: tuple[float, float, float, float]
    """Object, fragment, overlap and log blur. One that is NaN is left out of the loss."""


class Strips(NamedTuple):
    pixels: Bytes
    """Rays x samples x 3, across an outline that is slightly wrong."""
    edges: Field
    """For each ray, the sample at which the true edge lies."""
    exact: bool


def patch(mined: MinedScene, rng: Rng) -> Patch | None:
    scene, choice = mined.scene, rng.random()
    if choice < 0.22:
        if not mined.false_proposals:
            return None
        x, y, length = mined.false_proposals[rng.integers(len(mined.false_proposals))]
        pixels, _ = _cut(scene.pixels, (x, y, length * math.exp(rng.normal(0, 0.15))), rng)
        return Patch(_shrunk(pixels), np.zeros((PATCH_PX, PATCH_PX), np.uint8), False, (0, *3 * (math.nan,)))
    label, joined = _choose(scene, rng), choice < 0.5
    if joined:
        covered = [each for each in scene.labels[-6:] if each.overlap == 1 and not each.ignore]
        label = label if choice < 0.28 else covered[rng.integers(len(covered))] if covered else None
        label = label and _with_neighbour(label, scene.labels)
    if label is None or (framed := _framed(label, scene)) is None:
        return None
    hull, ellipse, cut = framed
    centre, length = ellipse.centre, 2 * ellipse.radii[0]
    if (
        label.overlap == 1 and not joined and rng.random() < 0.5
    ):  # Of a covered object, only one end may be proposed.
        share = rng.uniform(0.3, 0.8)
        centre, length = (
            centre + ellipse.axes[:, 0] * rng.choice([-0.5, 0.5]) * length * (1 - share),
            length * share,
        )
    x, y = rng.normal(centre, length * rng.choice([0.025, 0.07], p=[0.8, 0.2]))
    length = (length + rng.random()) * math.exp(rng.normal(0, rng.choice([0.07, 0.2], p=[0.8, 0.2])))
    pixels, matrix = _cut(scene.pixels, (x, y, length), rng)
    mask = np.zeros((_MASK_ZOOM * PATCH_PX,) * 2, np.uint8)
    polygons.fill(mask, (hull @ matrix[:, :2].T + matrix[:, 2]) * len(mask) / len(pixels), 255)
    blur_px = math.hypot(scene.blur_px * PATCH_PX / (PATCH_SPAN * length), FINEST_BLUR_PX)
    classes = (1, math.nan if cut or label.overlap else label.fragment, label.overlap, math.log(blur_px))
    return Patch(_shrunk(pixels), _shrunk(mask), True, classes)


def strips(mined: MinedScene, rng: Rng) -> Strips | None:
    scene = mined.scene
    label = _choose(scene, rng)
    if label is None or label.overlap or (framed := _framed(label, scene)) is None:
        return None
    hull, (centre, _, radii), _ = framed
    if 2 * radii[0] < rng.uniform(0, 100):  # Large objects gain the most.
        return None
    pixels, matrix = _cut(scene.pixels, (*centre, 2 * radii[0] * math.exp(rng.normal(0, 0.07))), rng)
    hull = hull @ matrix[:, :2].T + matrix[:, 2]
    centre, axes, radii = polygons.ellipse_of(hull)
    rays = _CIRCLE @ (axes * radii) @ axes.T
    points = centre + rays * polygons.distances_along(hull, centre[None], rays)[:, None]
    step = STRIP_STEP * 2 * min(radii[0], MAX_STRIP_ASPECT * radii[1])
    waves = np.cos(np.outer(_TURNS, _HARMONICS) + rng.uniform(0, 7, len(_HARMONICS))) / (
        1.2 + (_HARMONICS / 3) ** 2
    )
    errors = (waves @ rng.normal(0, rng.uniform(0.5, 4), len(_HARMONICS))).clip(-9, 9)
    points += _normals(points) * step * errors[:, None]
    normals = _normals(points) * step
    places = (points[:, None] + normals[:, None] * _ACROSS[:, None] - 0.5).astype(np.float32)
    across = cv2.remap(
        pixels, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    edges = polygons.distances_along(hull, points, normals) - _ACROSS[0]
    return Strips(
        np.asarray(across, np.uint8), edges.clip(0, STRIP_SAMPLES - 1).astype(np.float32), label.exact
    )


def _normals(points: Field) -> Field:
    along = np.roll(points, -2, axis=0) - np.roll(points, 2, axis=0)
    return np.asarray(along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True))


def _choose(scene: TrainingScene, rng: Rng) -> Label | None:
    if rng.integers(4) >= len(scene.labels):  # Or the objects of a scene with few would be memorised.
        return None
    label = scene.labels[rng.integers(len(scene.labels))]
    return None if label.ignore else label


def _with_neighbour(label: Label, labels: list[Label]) -> Label | None:
    """Two objects that touch, as one. If the segmenter joins them, they must not pass as one tablet."""
    ellipse = polygons.ellipse_of(label.hull)
    around = polygons.resized(label.hull, ellipse, 1.1 * ellipse.radii + 1)
    for other in sorted(labels, key=lambda each: each.overlap != 1):
        alike = 0.3 < polygons.area(other.hull) / polygons.area(label.hull) < 3
        if (
            other is not label
            and alike
            and not other.ignore
            and len(polygons.intersection(around, other.hull))
        ):
            hull = polygons.hull_of(np.vstack([label.hull, other.hull]))
            broken = label.fragment and other.fragment
            return replace(label, hull=hull, overlap=0 if broken else 1)
    return None


def _framed(label: Label, scene: TrainingScene) -> tuple[Field, polygons.Ellipse, bool] | None:
    """The hull to a little past the frame's edge, the ellipse of its part in view, and whether it is cut."""
    height, width, _ = scene.pixels.shape
    if label.hull.min() >= 0 and (label.hull.max(axis=0) <= (width, height)).all():
        ellipse = polygons.ellipse_of(label.hull)
        return (label.hull, ellipse, False) if ellipse.radii[0] > 3 else None
    seen = polygons.intersection(label.hull, polygons.rectangle(0, 0, width, height))
    if polygons.area(seen) < 30:
        return None
    ellipse = polygons.ellipse_of(seen)
    beyond = 2 * _BEYOND_FRAME * ellipse.radii[0]
    hull = polygons.intersection(
        label.hull, polygons.rectangle(-beyond, -beyond, width + beyond, height + beyond)
    )
    return (hull, ellipse, polygons.area(seen) < 0.9 * polygons.area(label.hull)) if len(hull) > 2 else None


def _cut(pixels: Bytes, proposal: Proposal, rng: Rng) -> tuple[Bytes, Field]:
    """A flipped and recoloured patch of about the photo's resolution, and the matrix that maps to it."""
    x, y, length = proposal
    span = PATCH_SPAN * length
    side = PATCH_PX * 2 ** int(np.clip(round(math.log2(span / PATCH_PX) + rng.uniform(-0.2, 0.2)), 0, 2))
    turn = np.eye(2)[rng.permutation(2)] * rng.choice([1, -1], 2) * side / span
    matrix = np.c_[turn, side / 2 - turn @ (x, y)]
    # OpenCV counts from pixel centres.
    centred = np.c_[turn, matrix[:, 2] + turn @ (0.5, 0.5) - 0.5]
    cut = cv2.warpAffine(
        pixels, centred, (side, side), flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(cut[..., rng.permutation(3)] if rng.random() < 0.3 else cut, np.uint8), matrix


def _shrunk(pixels: Bytes) -> Bytes:
    return np.asarray(cv2.resize(pixels, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA), np.uint8)
