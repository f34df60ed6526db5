"""Marks of many kinds on a picture of a tablet, so that the student learns how the teacher sees damage."""

from collections.abc import Callable

import cv2
import numpy as np

from pvedge.synthetic import DEFECTS, damage_in_picture
from pvedge.synthetic.fields import Bytes, Field, Rng, grid, noise, random_colour, tint, to_bytes


def marked(picture: Bytes, outline: Field, texture: Field, rng: Rng) -> Bytes:
    """`picture` with one mark inside `outline`. `texture` is a real photo of the same size."""
    strength = rng.uniform(0.25, 1) if rng.random() < 0.6 else 1
    if rng.random() < 0.45:
        kind = str(rng.choice([*DEFECTS, "chip", "chip"]))
        damaged = damage_in_picture(picture, outline, kind, rng, 0.2 * 6 ** rng.random())
        return damaged if kind == "chip" else to_bytes(tint(picture, damaged, np.array(strength)))
    size = picture.shape[1], picture.shape[0]
    inside = cv2.fillPoly(np.zeros(size[::-1], np.uint8), [outline.round().astype(np.int32)], (1,))
    spot = outline.mean(axis=0) + (rng.choice(outline) - outline.mean(axis=0)) * np.sqrt(rng.random())
    region = (_blot if rng.random() < 0.6 else _lines)(size, spot, rng) * inside
    pixels = picture.astype(np.float32)
    paint = _PAINTS[rng.integers(len(_PAINTS))]
    return to_bytes(pixels + strength * (paint(pixels, region, texture, rng) - pixels))


def _blot(size: tuple[int, int], spot: Field, rng: Rng) -> Field:
    """A ragged patch, which may fall apart into grains."""
    x, y = grid(size)
    offset = (x + size[0] / 2 - spot[0] + 1j * (y + size[1] / 2 - spot[1])) * np.exp(1j * rng.uniform(0, 7))
    reach = 2 * 14 ** rng.random()
    depth = 1 - np.hypot(offset.real, offset.imag * 3 ** rng.random()) / reach
    ragged = rng.uniform(0.1, 0.7) * noise(size, reach / rng.uniform(1, 5), rng)
    return np.asarray(np.clip((depth + ragged) * reach ** rng.random(), 0, 1) * (depth > -0.5), np.float32)


def _lines(size: tuple[int, int], spot: Field, rng: Rng) -> Field:
    """One wandering line, or a few side by side."""
    lines = np.zeros(size[::-1], np.uint8)
    step, wander = rng.normal(0, 1.5 * 5 ** rng.random(), 2), rng.uniform(0, 2.5)
    for _ in range(rng.choice([1, 1, 2, 4])):
        points = spot + rng.normal(0, 3, 2) + np.cumsum(step + rng.normal(0, wander, (8, 2)), axis=0)
        level, width = int(rng.integers(120, 256)), int(rng.choice([1, 1, 1, 2, 4]))
        cv2.polylines(lines, [(8 * points).astype(np.int32)], False, (level,), width, cv2.LINE_AA, 3)
    return np.asarray(lines / np.float32(255))


def _dyed(pixels: Field, region: Field, texture: Field, rng: Rng) -> Field:
    return tint(pixels, random_colour(rng, (0, rng.choice([0.2, 1])), (0, 1)), region)


def _worn(pixels: Field, region: Field, texture: Field, rng: Rng) -> Field:
    """Paler or darker in the tablet's own hue."""
    return tint(pixels, (pixels + 20) * rng.choice([0.2, 0.6, 1.3, 2]), region)


def _pasted(pixels: Field, region: Field, texture: Field, rng: Rng) -> Field:
    return tint(pixels, texture, region)


def _dented(pixels: Field, region: Field, texture: Field, rng: Rng) -> Field:
    """A rough hollow, lit from one side."""
    depth = region * (1 + rng.random() * texture[..., 1] / 100)
    slope_y, slope_x = np.gradient(cv2.GaussianBlur(depth, (0, 0), rng.uniform(0.5, 2)))
    slope = slope_x * rng.normal() + slope_y * rng.normal()
    shade = slope / (np.abs(slope).max() + 1e-3) * rng.uniform(0.1, 0.6) - 0.1 * rng.random() * region
    return np.asarray(pixels + (pixels + 30) * shade[..., None])


def _displaced(pixels: Field, region: Field, texture: Field, rng: Rng) -> Field:
    """Another part of the same tablet, which spoils an imprint."""
    return tint(pixels, np.roll(pixels, rng.integers(-20, 21, 2), axis=(0, 1)), region)


_PAINTS: tuple[Callable[[Field, Field, Field, Rng], Field], ...] = (
    _dyed,
    _worn,
    _pasted,
    _dented,
    _dented,
    _displaced,
)
