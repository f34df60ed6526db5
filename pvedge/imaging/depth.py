"""Scaling deep pixels to 8 bits. The type or the declared depth decides the scale, never the values."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import PhotoError
from pvedge.imaging.geometry import Pixels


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
    scaled: Pixels = table[values]
    return scaled


@cache
def _table(bit_depth: int) -> Pixels:
    return np.linspace(0, 255, 1 << bit_depth).round().astype(np.uint8)
