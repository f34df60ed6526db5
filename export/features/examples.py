"""Pairs of pictures of one object: as a camera gives it to the student, and clean for the teacher."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from export.features.marks import marked
from export.locator import nlm, objects
from export.locator.real import LabelledPhoto, labelled_photos, scenery_photos
from pvedge import synthetic
from pvedge.synthetic import Light, Placement, Product, Sprite
from pvedge.synthetic.fields import Bytes, Field, Rng, Size, noise, random_colour, tint, to_bytes

SIZES = ((224, 224), (272, 192), (320, 160), (384, 128))
"""Widths and heights, for ever longer objects."""
WIDEST_RIM = 0.015
"""The table that shows around an object, as a share of the width."""

_BACKDROP = (100, 100, 100)
_MEASURING_SETS = ("tabletop-pills",)  # The scoreboard teaches from these.


@dataclass(frozen=True, eq=False)
class Example:
    crop: Bytes
    """On a table, with the camera's faults, and black outside the outline, as a `fitted` crop is."""
    clean: Bytes
    """On plain grey."""


class ExampleGenerator:
    """Real and drawn tablets, and other things, most of them with marks."""

    def __init__(self, data: Path, labels: Path, scenery: Path, rng: Rng) -> None:
        self._rng, self._references = rng, nlm.pictures(data, "train")
        sets = labelled_photos(data, labels)
        self._sets = [photos for name, photos in sets.items() if name not in _MEASURING_SETS]
        self._scenery = scenery_photos(scenery)

    def example(self) -> Example:
        rng = self._rng
        picture, alpha = self._photographed() if rng.random() < 0.2 else self._composed()
        size = picture.shape[1], picture.shape[0]
        outline = np.asarray(cv2.convexHull(cv2.findNonZero((alpha > 0.5).astype(np.uint8))), float)[:, 0]
        pair = [picture, to_bytes(tint(picture.astype(np.float32), _BACKDROP, 1 - alpha))]
        for seed in rng.integers(2**32, size=rng.choice([0, 1, 2, 3, 4])):
            texture = self._texture(size)
            pair = [marked(each, outline, texture, np.random.default_rng(seed)) for each in pair]
        share = min(1, 0.25 * 12 ** rng.random())
        small = [cv2.resize(each, None, fx=share, fy=share, interpolation=cv2.INTER_AREA) for each in pair]
        crop, clean = (
            np.asarray(cv2.resize(each, size), np.uint8)
            for each in (_recorded(np.asarray(small[0]), rng), small[1])
        )
        return Example(np.maximum(crop, 1) * _located(outline, size, rng)[..., None], clean)

    def _photographed(self) -> tuple[Bytes, Field]:
        """An object of a real photo, with its own edge and shadow."""
        rng = self._rng
        photo = self._pick(self._sets[rng.integers(len(self._sets))])
        sure = [each.hull for each in photo.labels if not each.ignore]
        if not sure:
            return self._photographed()
        hull = sure[rng.integers(len(sure))].astype(np.float32)
        middle, (width, height), angle = cv2.minAreaRect(hull)
        size = _size_for(max(width, height) / max(min(width, height), 1))
        angle += 90 * (height > width) + (rng.uniform(0, 360) if size[0] == size[1] else 0)
        level = cv2.transform(hull[None], cv2.getRotationMatrix2D(middle, angle, 1))[0]
        scale = _fitting(np.ptp(level, axis=0), size, rng)
        matrix = cv2.getRotationMatrix2D(middle, angle, 2 * scale)
        matrix[:, 2] += np.subtract(size, middle)
        doubled = (2 * size[0], 2 * size[1])
        picture = cv2.warpAffine(photo.pixels, matrix, doubled, borderMode=cv2.BORDER_REPLICATE)
        points = cv2.transform(hull[None], matrix).round().astype(np.int32)
        mask = cv2.fillPoly(np.zeros(doubled[::-1], np.float32), [points], (1,))
        picture, alpha = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (picture, mask))
        return np.asarray(picture[..., rng.permutation(3) if rng.random() < 0.4 else np.arange(3)]), alpha

    def _composed(self) -> tuple[Bytes, Field]:
        rng, sprite = self._rng, self._sprite()
        size = _size_for(np.divide(*np.ptp(sprite.hull, axis=0)))
        angle = rng.uniform(0, 360) if size[0] == size[1] else rng.normal(0, 1)
        placement = Placement(sprite, sprite.length_px, angle, squash=rng.uniform(0.85, 1.1))
        scale = _fitting(np.ptp(placement.hull, axis=0), size, rng)
        placement = replace(placement, length_px=scale * sprite.length_px, x=size[0] / 2, y=size[1] / 2)
        colour = random_colour(rng, (0, rng.choice([0.1, 0.8])), (0.03, 1))
        table = synthetic.draw_surface(str(rng.choice(synthetic.SURFACES)), size, rng, colour)
        light = Light(
            direction_deg=rng.uniform(0, 360),
            shadow=rng.uniform(0, 0.9),
            shadow_length=rng.uniform(0.02, 0.2),
            shadow_softness=rng.uniform(0.02, 0.12),
            relief=rng.uniform(0, 0.3),
            glare=rng.uniform(0, 1),
            tilt=max(0, rng.uniform(-0.6, 0.25)),
            unevenness=0.15 * rng.random(),
            noise_levels=0.5,
        )
        scene = synthetic.compose(table, [placement], rng, light)
        (tablet,) = scene.tablets
        shift = np.c_[np.eye(2), tablet.origin]
        return scene.pixels, cv2.warpAffine(tablet.mask, shift, size) / np.float32(255)

    def _sprite(self) -> Sprite:
        rng, choice = self._rng, self._rng.random()
        if choice < 0.45:
            faces = nlm.cut_out(self._references[rng.integers(len(self._references))])
            if not faces:
                return self._sprite()
            sprite = objects.reference_tablet(faces, rng)[rng.integers(2)]
        elif choice < 0.6:
            sprite = objects.drawn_tablet(rng)
        elif choice < 0.85:
            sprite = synthetic.draw_tablet(Product.random(rng), rng, 240, back=rng.random() < 0.3)
        else:
            sprite = objects.drawn_thing(rng)
        if rng.random() < (0.1 if choice < 0.45 else 0.45):
            sprite = self._textured(sprite)
        return objects.speckled(sprite, rng) if rng.random() < 0.12 else sprite

    def _textured(self, sprite: Sprite) -> Sprite:
        """With a real photo's detail: faint, as a surface's grain, or in place of its own face."""
        texture, rgb = self._texture(sprite.rgba.shape[1::-1]), sprite.rgba[..., :3]
        grain = rgb * (texture / (texture.mean(axis=(0, 1)) + 1) + 0.01) ** self._rng.uniform(0.1, 1)
        face = texture if self._rng.random() < 0.4 else grain
        return replace(sprite, rgba=np.dstack([to_bytes(face), sprite.rgba[..., 3]]))

    def _texture(self, size: tuple[int, ...]) -> Field:
        rng = self._rng
        photo = self._pick(self._scenery if rng.random() < 0.7 else self._sets[rng.integers(len(self._sets))])
        sides = np.array(photo.pixels.shape[1::-1])
        window = np.multiply(size, min(0.7 * 4 ** rng.random(), *(sides / size))).astype(int)
        x, y = rng.integers(sides - window + 1)
        part = photo.pixels[y : y + window[1], x : x + window[0]]
        return np.asarray(cv2.resize(part, size, interpolation=cv2.INTER_AREA), np.float32)

    def _pick(self, photos: list[LabelledPhoto]) -> LabelledPhoto:
        return photos[self._rng.integers(len(photos))]


def _size_for(aspect: float) -> Size:
    return min(SIZES, key=lambda size: abs(math.log(size[0] / size[1] / aspect)))


def _fitting(extent: Field, size: Size, rng: Rng) -> float:
    """The scale at which an object about fills the picture, or now and then runs over it."""
    zoom = rng.uniform(0.86, 0.96) if rng.random() < 0.8 else rng.uniform(1, 1.4)
    return float(zoom * np.min(size / extent.clip(1)))


def _recorded(picture: Bytes, rng: Rng) -> Bytes:
    """With a sensor's noise and JPEG's losses."""
    noisy = picture + 4 * rng.random() ** 2 * rng.standard_normal((*picture.shape[:2], 1), np.float32)
    _, file = cv2.imencode(".jpg", to_bytes(noisy), (cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(70, 100))))
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))


def _located(outline: Field, size: Size, rng: Rng) -> Bytes:
    """1 within the crop's rim around an outline that strays a little, as the locator's does."""
    outside = cv2.fillPoly(np.ones(size[::-1], np.uint8), [outline.astype(np.int32)], (0,))
    stray_px = 2.5 * rng.random() ** 2 * noise(size, 50, rng)
    rim_px = np.maximum(WIDEST_RIM * size[0] * rng.uniform(0.7, 1.3) + stray_px, 0)
    return np.asarray(cv2.distanceTransform(outside, cv2.DIST_L2, 3) <= rim_px, np.uint8)
