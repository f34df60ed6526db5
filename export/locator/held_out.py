"""Photos for measuring: real tablets that training never saw, placed on drawn surfaces."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from export.locator import nlm
from export.locator.augmentation import random_light
from pvedge import synthetic
from pvedge.synthetic import Placement, Sprite
from pvedge.synthetic.fields import Field, Rng, to_bytes

SIZE = (2000, 1500)
_SURFACES = [surface for surface in synthetic.SURFACES if surface != "print"]


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    jpeg: bytes
    boxes: Field
    fragments: Field


def photos(data: Path, split: str, count: int) -> Iterator[LabelledPhoto]:
    """One tablet to a hundred, from 2% of the frame's width to 70%; every other photo has broken ones."""
    rng = np.random.default_rng(list(split.encode()))
    products = [faces for path in nlm.pictures(data, split) if (faces := nlm.cut_out(path))]
    for index in range(count):
        length_px = 0.02 * SIZE[0] * 35 ** rng.random() ** 2
        capacity = min(100, 0.35 * SIZE[0] * SIZE[1] / length_px**2)
        tablets = 1 if rng.random() < 0.3 else max(1, round(capacity * rng.random()))
        faces = [
            lit(face) for at in rng.integers(len(products), size=rng.choice([1, 5])) for face in products[at]
        ]
        sprites = [faces[at] for at in rng.integers(len(faces), size=tablets)]
        if index % 2:
            sprites = [_broken(each, length_px, rng) if rng.random() < 0.3 else each for each in sprites]
        loose = [Placement(sprite, length_px, rng.uniform(0, 360)) for sprite in sprites]
        area = (0.03 * SIZE[0], 0.03 * SIZE[1], 0.97 * SIZE[0], 0.97 * SIZE[1])
        placed = synthetic.scatter(loose, area, rng, touching=rng.choice([0, 0.7]))
        light = replace(random_light(rng), tilt=rng.uniform(0, 0.2))
        scene = synthetic.compose(
            synthetic.draw_surface(str(rng.choice(_SURFACES)), SIZE, rng), placed, rng, light
        )
        saved = io.BytesIO()
        scene.image.save(saved, "JPEG", quality=90)
        boxes = np.array([each.box for each in scene.tablets]).reshape(-1, 4)
        yield LabelledPhoto(
            saved.getvalue(), boxes, np.array([each.fragment for each in scene.tablets], bool)
        )


def lit(face: Sprite) -> Sprite:
    """The reference pictures are dim; this brings their white up to paper's."""
    return Sprite(to_bytes(face.rgba * np.array([1.25, 1.25, 1.25, 1])), gloss=0.3)


def _broken(sprite: Sprite, length_px: float, rng: Rng) -> Sprite:
    """A half or so, or a crumb of at least 1% of the frame's width."""
    width_px = length_px * min(sprite.rgba.shape[:2]) / sprite.length_px
    share = max(rng.uniform(0.25, 0.6), 0.01 * SIZE[0] / width_px)
    if share < 0.7 and rng.random() < 0.5:
        return synthetic.crumb(sprite, rng, share)
    return synthetic.split(sprite, rng, rng.uniform(-0.15, 0.15))[0]
