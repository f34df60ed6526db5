"""Drawn photos of one fixed rig: the same surface and camera, with fresh noise and tablets each time."""

from functools import cache

import numpy as np
from PIL import Image

from pvedge.synthetic import Light, Placement, compose, crumb, draw_surface, draw_tablet
from tests.photos import LENGTH_PX, PRODUCT

SIZE = (480, 320)
LENGTH_MM = 13.0
AREA = (30, 20, 450, 300)
REGION = (20, 40, 260, 280)
FIRST, SECOND = (140, 160), (350, 170)


@cache
def surface(kind="cloth", seed=0, size=SIZE):
    return draw_surface(kind, size, np.random.default_rng(seed))


def tablet(seed, place=FIRST, *, angle_deg=None, scale=1.0, product=PRODUCT):
    """It lies near `place`, so that the surface under `FIRST` is in no photo."""
    rng = np.random.default_rng([seed, *place])
    x, y = np.add(place, rng.uniform(-4, 4, 2))
    angle_deg = rng.uniform(0, 360) if angle_deg is None else angle_deg
    return Placement(draw_tablet(product, rng, LENGTH_PX), scale * LENGTH_PX, angle_deg, x, y)


def piece(seed, place, share=0.2):
    """A crumb that is `share` of a tablet long."""
    rng = np.random.default_rng(seed)
    sprite = crumb(draw_tablet(PRODUCT, rng, LENGTH_PX), rng)
    length_px = share * LENGTH_PX * sprite.length_px / np.ptp(sprite.hull, axis=0).max()
    return Placement(
        sprite, length_px, 0, *np.subtract(place, sprite.hull.mean(axis=0) * length_px / sprite.length_px)
    )


def frame(seed, *placements, on=None, gain=1.0, light=None):
    """By default, of one good tablet."""
    placements = placements or [tablet(seed)]
    pixels = compose(on or surface(), placements, np.random.default_rng(seed), light or Light()).pixels
    return (gain * pixels).clip(0, 255).astype(np.uint8)


def empty_frame(seed):
    return compose(surface(), [], np.random.default_rng(seed)).pixels


def good_frames(count=12, **options):
    return [frame(seed, **options) for seed in range(count)]


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    paths = [folder / f"{number:02}.png" for number in range(len(frames))]
    for path, pixels in zip(paths, frames, strict=True):
        Image.fromarray(pixels).save(path, compress_level=1)
    return paths
