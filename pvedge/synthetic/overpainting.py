"""Damage drawn on a tablet where it lies in a real picture."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from pvedge.synthetic.defects import damage
from pvedge.synthetic.fields import Bytes, Rng
from pvedge.synthetic.sprites import Sprite

_FEWEST_PIXELS = 16


def damage_in_picture(
    pixels: Bytes, outline: NDArray[np.floating], kind: str, rng: Rng, severity: float
) -> Bytes:
    """`pixels` with one of `DEFECTS` on the tablet inside `outline`. Nothing inside it becomes black."""
    mask = Image.new("L", (pixels.shape[1], pixels.shape[0]))
    ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), fill=255)
    inside, box = np.asarray(mask) > 0, mask.getbbox()
    if box is None or inside.sum() < _FEWEST_PIXELS:  # A speck in a large declared box.
        return pixels
    x0, y0, x1, y1 = box
    sprite = damage(Sprite(np.dstack([pixels, np.asarray(mask)])[y0:y1, x0:x1]), kind, rng, severity)
    # What a chip lays bare. Black is kept for what lies outside the outline of a `fitted` crop.
    ground = np.median(pixels[~inside], axis=0) if not inside.all() else np.zeros(3)
    cover = sprite.rgba[..., 3:] / 255
    painted = pixels.copy()
    painted[y0:y1, x0:x1] = (cover * sprite.rgba[..., :3] + (1 - cover) * ground).round().clip(min=1)
    return np.where(inside[..., None], painted, pixels)
