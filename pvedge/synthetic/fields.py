"""2-D float arrays, from which every texture and shading is made."""

import colorsys
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Field = np.ndarray[Any, Any]  # Of floats; numpy's stubs lose the dtype in mixed arithmetic.
Bytes = NDArray[np.uint8]
Size = tuple[int, int]
Colour = tuple[int, int, int]
Rng = np.random.Generator


def noise(size: Size, cell_px: float, rng: Rng, stretch: float = 1.0) -> Field:
    """Smooth noise of about unit deviation, with blobs `cell_px` high and `stretch` times as wide."""
    cells = (math.ceil(size[1] / max(cell_px, 1)) + 1, math.ceil(size[0] / max(cell_px * stretch, 1)) + 1)
    coarse = Image.fromarray(rng.standard_normal(cells, dtype=np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))


def grid(size: Size) -> tuple[Field, Field]:
    """Pixel centres measured from the middle: a row of x and a column of y."""
    x, y = (np.arange(side, dtype=np.float32) + (1 - side) / 2 for side in size)
    return x[None, :], y[:, None]


def coverage(inside_px: Field) -> Field:
    """Antialiased 0..1 cover of a shape, from the distance inside its edge."""
    return np.clip(inside_px + 0.5, 0, 1)


def blur(mask: Image.Image, sigma_px: float) -> Field:
    """A blurred 8-bit mask, as 0..1."""
    return np.asarray(mask.filter(ImageFilter.GaussianBlur(float(sigma_px))), np.float32) / 255


def tint(rgb: Field, colour: Colour | Field, share: Field) -> Field:
    """`rgb` moved towards `colour` by `share` at each pixel."""
    return rgb + (np.asarray(colour, np.float32) - rgb) * share[..., None]


def to_bytes(levels: Field) -> Bytes:
    return np.clip(levels + 0.5, 0, 255).astype(np.uint8)


def random_colour(rng: Rng, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return round(255 * red), round(255 * green), round(255 * blue)
