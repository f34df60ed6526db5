"""Scaling deep pixels to 8 bits. The type or the declared depth decides the scale, never the values.

Decoders return deep pixels unscaled, so that only this module needs the depth that the user declared.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging.colour import SrgbTransform
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.raster import Raster, map_bands


@dataclass(frozen=True, eq=False)
class DeepGrey:
    """A Pillow image of 16-bit or 32-bit integers."""

    image: Image.Image
    orientation: int
    conversion: SrgbTransform | None
    stated_bits: int | None = None  # The file's own depth, where it is under 16.


@dataclass(frozen=True, eq=False)
class DeepColour:
    """16-bit colour, which Pillow decodes one byte at a time. Only a depth under 16 needs the low bytes."""

    high_bytes: Raster
    highest_byte: int
    decode_low_bytes: Callable[[], Pixels]


Decoded = Raster | DeepGrey | DeepColour


def scaled(decoded: Decoded, bit_depth: int | None = None) -> Raster:
    """The pixels in 8 bits. Those that already have 8 are returned as they are."""
    if isinstance(decoded, Raster):
        return decoded
    if isinstance(decoded, DeepGrey):
        return _scaled_grey(decoded, bit_depth or decoded.stated_bits)
    high = decoded.high_bytes
    if bit_depth is None:
        return replace(high, filled_bits=filled_bits(decoded.highest_byte << 8))
    if bit_depth == 16:
        return high
    low = decoded.decode_low_bytes()
    return replace(high, pixels=to_8_bits(high.pixels.astype(np.uint16) << 8 | low, bit_depth))


def _scaled_grey(grey: DeepGrey, bit_depth: int | None) -> Raster:
    highest_values: list[int] = []

    def scale(band: Image.Image) -> Pixels:
        values = np.asarray(band)
        highest_values.append(int(values.max()))
        levels = to_8_bits(values, bit_depth or 16)
        if "transparency" in band.info:
            levels[values == band.info["transparency"]] = 255
        return levels[..., None]

    pixels = map_bands(grey.image, scale, channels=1)
    filled = None if bit_depth else filled_bits(max(highest_values))
    return Raster(pixels, "L", grey.orientation, grey.conversion, filled)


def check_bit_depth(bit_depth: int | None) -> None:
    if bit_depth is not None and bit_depth not in range(8, 17):
        raise PhotoError(f"a bit depth of {bit_depth!r} is not supported: give a whole number from 8 to 16")


def filled_bits(highest: int) -> int | None:
    """The smallest usual camera depth below 16 that holds this value."""
    return next((bits for bits in (8, 10, 12, 14) if highest < 1 << bits), None)


def to_8_bits(values: NDArray[np.integer], bit_depth: int) -> Pixels:
    table = _table(int(bit_depth))
    low, high = int(values.min()), int(values.max())
    if low < 0 or high >= len(table):
        raise PhotoError(
            f"the pixel value {low if low < 0 else high} does not fit in {bit_depth} bits: "
            "declare the camera's real bit depth, or none if it fills all 16"
        )
    levels: Pixels = table[values]
    return levels


@cache
def _table(bit_depth: int) -> Pixels:
    return np.linspace(0, 255, 1 << bit_depth).round().astype(np.uint8)
