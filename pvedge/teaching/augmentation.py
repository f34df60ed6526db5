"""Augmentation for the memory bank: other ways in which a good tablet might have been photographed."""

import math

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from pvedge.imaging import Pixels

# Views of all tablets together, so that a small batch is turned more often than a large one.
_VIEWS = 192
_SHIFT_PX = 3
_GRAIN_LEVELS = 2
_WOBBLE_CELL_PX = 40
_OTHER_TABLES = 0.6


def views(crop: Pixels, batch_size: int, rng: np.random.Generator) -> list[Pixels]:
    """`crop`, then its other views: all round if the tablet is round, else end for end."""
    count = max(2, math.ceil(_VIEWS / batch_size))
    if crop.shape[0] == crop.shape[1]:
        turns = (np.arange(count) + rng.uniform(-0.5, 0.5, count)) * 360 / count
    else:
        turns = np.arange(count) * 180 + rng.normal(0, 1, count)
    image = Image.fromarray(crop)
    inside = image.getchannel(0).point([0, *[255] * 255])
    return [crop, *(_view(image, inside, turn, rng) for turn in turns[1:])]


def _view(image: Image.Image, inside: Image.Image, turn_deg: float, rng: np.random.Generator) -> Pixels:
    shift = tuple(rng.uniform(-_SHIFT_PX, _SHIFT_PX, 2))
    table = tuple((rng.uniform(10, 240) * rng.uniform(0.5, 1.5, 3)).clip(1, 255).astype(int).tolist())
    kept = _without_rim(inside, rng) if rng.random() < _OTHER_TABLES else inside
    on_table = Image.composite(image, Image.new("RGB", image.size, table), kept)
    turned = on_table.rotate(turn_deg, Image.Resampling.BICUBIC, translate=shift, fillcolor=table)
    # Blending beyond the original sharpens, so views stand for other focus and compression either way.
    refocused = Image.blend(turned, turned.filter(ImageFilter.BoxBlur(1)), rng.uniform(-1, 1))
    outline = np.asarray(_wobbled(inside, rng).rotate(turn_deg, translate=shift).convert("RGB"))
    return np.asarray(np.maximum(np.asarray(_grainy(refocused, rng)), 1) & outline)


def _grainy(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """With a sensor's noise, which is coarser than the crop's pixels as the crop is enlarged."""
    grain = rng.normal(128, rng.uniform(0, _GRAIN_LEVELS), (image.height * 2 // 3, image.width * 2 // 3))
    enlarged = Image.fromarray(grain.round().astype(np.uint8)).resize(image.size)
    return ImageChops.add(image, enlarged.convert("RGB"), offset=-128)


def _without_rim(inside: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A soft mask that ends 3 to 6 px within `inside`: about where the crop's own table begins."""
    level = rng.uniform(170, 215)
    ramp = np.interp(np.arange(256), [level - 14, level + 14], [0, 255])
    return inside.filter(ImageFilter.BoxBlur(8)).point(ramp.astype(int).tolist())


def _wobbled(inside: Image.Image, rng: np.random.Generator) -> Image.Image:
    """An outline that strays a pixel or two, as the locator's does: out over the table, or in."""
    cells = [max(side // _WOBBLE_CELL_PX, 2) for side in reversed(inside.size)]
    levels = Image.fromarray(rng.normal(128, 50, cells).clip(10, 245).astype(np.uint8))
    above = ImageChops.subtract(inside.filter(ImageFilter.BoxBlur(4)), levels.resize(inside.size))
    return above.point([0, *[255] * 255])
