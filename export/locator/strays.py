"""Photos for measuring: one held-out tablet, and one thing beside it that is easily overlooked."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from export.locator import held_out, nlm
from export.locator.augmentation import random_light
from pvedge import synthetic
from pvedge.synthetic import Placement, Sprite
from pvedge.synthetic.fields import Rng

NOTHING = "nothing"

_WIDTH, _HEIGHT = 1600, 1200
_TABLETS_AREA = (250, 200, 1350, 900)
_LENGTHS_PX = (40, 60, 100, 200)
_SURFACES = ("plain", "paper", "cloth", "steel", "wood")


def photos(data: Path, split: str, count: int) -> Iterator[tuple[str, bytes]]:
    """So many JPEGs of each kind, with its name. Those of `NOTHING` show the tablet alone."""
    rng = np.random.default_rng(list(split.encode()))
    faces = [held_out.lit(face) for path in nlm.pictures(data, split)[::6] for face in nlm.cut_out(path)[:1]]
    for index in range(count):
        tablet = Placement(
            faces[index % len(faces)], _LENGTHS_PX[index % len(_LENGTHS_PX)], rng.uniform(0, 360)
        )
        surface = synthetic.draw_surface(_SURFACES[index % len(_SURFACES)], (_WIDTH, _HEIGHT), rng)
        light = replace(random_light(rng), tilt=rng.uniform(0, 0.2))
        crumb = replace(tablet, sprite=_crumb(tablet.sprite, rng), angle_deg=rng.uniform(0, 360))
        for kind, loose, touching in (
            ("a crumb against it", [tablet, crumb], 1),
            ("a crumb apart", [tablet, crumb], 0),
            (NOTHING, [tablet], 0),
        ):
            placed = synthetic.scatter(loose, _TABLETS_AREA, rng, touching=touching)
            image = synthetic.compose(surface, placed, rng, light).image
            yield kind, _jpeg(image)
        for kind, draw in _DRAWN.items():
            marked = image.copy()
            draw(marked, placed[0], rng)
            yield kind, _jpeg(marked)


def _jpeg(image: Image.Image) -> bytes:
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=90)
    return saved.getvalue()


def _crumb(sprite: Sprite, rng: Rng) -> Sprite:
    """A quarter to a third of the tablet's length."""
    aspect = sprite.length_px / min(sprite.rgba.shape[:2])
    return synthetic.crumb(sprite, rng, min(0.8, rng.uniform(0.24, 0.35) * aspect))


def _hair(image: Image.Image, tablet: Placement, rng: Rng) -> None:
    start = np.array([tablet.x, tablet.y])
    while np.hypot(*(start - (tablet.x, tablet.y))) < 1.3 * tablet.length_px:
        start = rng.uniform(0.08, 0.92, 2) * image.size
    turns = rng.uniform(0, 2 * np.pi) + np.linspace(0, rng.uniform(-2, 2), 30)
    steps = np.c_[np.cos(turns), np.sin(turns)] * tablet.length_px * rng.uniform(0.4, 1.2) / len(turns)
    colour = (40, 30, 25) if np.asarray(image).mean() > 100 else (200, 190, 160)
    ImageDraw.Draw(image).line((start + steps.cumsum(axis=0)).ravel().tolist(), colour, 2)


def _card(image: Image.Image, _: Placement, rng: Rng) -> None:
    left, width, depth = rng.uniform((0.2, 0.15, 0.1), (0.6, 0.35, 0.24)) * (_WIDTH, _WIDTH, _HEIGHT)
    colour = tuple(rng.integers(256, size=3).tolist())
    ImageDraw.Draw(image).rectangle([left, _HEIGHT - depth, left + width, _HEIGHT], colour)


def _lost_rows(image: Image.Image, tablet: Placement, rng: Rng) -> None:
    top = round(rng.uniform(tablet.y + tablet.length_px, _HEIGHT - tablet.length_px / 2))
    image.paste(((0, 0, 0), (128, 128, 128), (0, 135, 0))[rng.integers(3)], (0, top, _WIDTH, _HEIGHT))


_DRAWN: dict[str, Callable[[Image.Image, Placement, Rng], None]] = {
    "a hair": _hair,
    "a card at the edge": _card,
    "lost rows": _lost_rows,
}
