"""Augmentation for the memory bank: other ways in which a good tablet might have been photographed."""

import math

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from pvedge.imaging import Pixels

# Views of all tablets together, so that a small batch is turned more often than a large one.
_VIEWS = 96
_SHIFT_PX = 5
_SHARPNESS = (0.0, 2.0)
_BRIGHTNESS = (0.9, 1.1)


def views(crop: Pixels, batch_size: int, rng: np.random.Generator) -> list[Pixels]:
    """`crop`, then its other views: all round if the tablet is round, else end for end."""
    count = max(2, math.ceil(_VIEWS / batch_size))
    if crop.shape[0] == crop.shape[1]:
        turns = rng.uniform(0, 360) + np.arange(count) * 360 / count
    else:
        turns = np.arange(count) * 180 + rng.normal(0, 1, count)
    image = Image.fromarray(crop)
    # A mirror image is lit from a new side. It makes every other pair of views.
    images = [image, ImageOps.mirror(image)]
    return [crop, *(_view(images[index // 2 % 2], turns[index], rng) for index in range(1, count))]


def _view(image: Image.Image, turn_deg: float, rng: np.random.Generator) -> Pixels:
    inside = image.getchannel(0).point([0, *[255] * 255])
    shift = tuple(rng.uniform(-_SHIFT_PX, _SHIFT_PX, 2))
    turned, mask = (
        each.rotate(turn_deg, Image.Resampling.BICUBIC, translate=shift) for each in (image, inside)
    )
    refocused = ImageEnhance.Sharpness(turned).enhance(rng.uniform(*_SHARPNESS))
    relit = ImageEnhance.Brightness(refocused).enhance(rng.uniform(*_BRIGHTNESS))
    return np.asarray(np.maximum(np.asarray(relit), 1) * (np.asarray(mask) >= 224)[..., None])
