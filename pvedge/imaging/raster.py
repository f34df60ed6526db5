"""Decoded pixels, kept as they were stored, and read in upright coordinates.

Turning or converting a whole photo costs more than decoding it, so only the parts asked for are turned.
Only steps that give the same bytes in any orientation (copying, picking) happen before the turn.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge.imaging.colour import Conversion
from pvedge.imaging.geometry import Box, Pixels, Size

Indices = NDArray[np.intp]

_BAND_PIXELS = 1 << 20


@dataclass(frozen=True)
class _Turn:
    """What an EXIF orientation does. The flips are along the upright axes."""

    method: Image.Transpose | None = None
    swaps: bool = False
    flips_x: bool = False
    flips_y: bool = False


_TURNS = {
    1: _Turn(),
    2: _Turn(Image.Transpose.FLIP_LEFT_RIGHT, flips_x=True),
    3: _Turn(Image.Transpose.ROTATE_180, flips_x=True, flips_y=True),
    4: _Turn(Image.Transpose.FLIP_TOP_BOTTOM, flips_y=True),
    5: _Turn(Image.Transpose.TRANSPOSE, swaps=True),
    6: _Turn(Image.Transpose.ROTATE_270, swaps=True, flips_x=True),
    7: _Turn(Image.Transpose.TRANSVERSE, swaps=True, flips_x=True, flips_y=True),
    8: _Turn(Image.Transpose.ROTATE_90, swaps=True, flips_y=True),
}


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: Pixels  # rows x columns x len(layout)
    layout: str  # Pillow's name for the channel order: L, RGB, BGR or RGBX
    orientation: int = 1
    conversion: Conversion | None = None  # None for sRGB

    @property
    def size(self) -> Size:
        rows, columns = self.pixels.shape[:2]
        return (rows, columns) if _TURNS[self.orientation].swaps else (columns, rows)

    def cut(self, box: Box) -> Image.Image:
        """The upright pixels of a box that lies inside the photo, as an L or RGB image."""
        turn, (width, height), (x0, y0, x1, y1) = _TURNS[self.orientation], self.size, box
        xs = slice(width - x1, width - x0) if turn.flips_x else slice(x0, x1)
        ys = slice(height - y1, height - y0) if turn.flips_y else slice(y0, y1)
        image = as_image(self.pixels[xs, ys] if turn.swaps else self.pixels[ys, xs], self.layout)
        return image if turn.method is None else image.transpose(turn.method)

    def bands(self, box: Box, multiple: int = 1) -> Iterator[tuple[int, Image.Image]]:
        """`cut(box)` in strips that fit the cache, each with its first row's distance from the box's top."""
        x0, y0, x1, y1 = box
        rows = band_rows(x1 - x0, multiple)
        for top in range(y0, y1, rows):
            yield top - y0, self.cut((x0, top, x1, min(top + rows, y1)))

    def pick(self, xs: Indices, ys: Indices, block: Size = (1, 1)) -> Image.Image:
        """The upright pixels at each pair of these columns and rows, averaged in whole blocks."""
        turn, (width, height) = _TURNS[self.orientation], self.size
        xs = width - 1 - xs if turn.flips_x else xs
        ys = height - 1 - ys if turn.flips_y else ys
        rows, columns, block = (xs, ys, block[::-1]) if turn.swaps else (ys, xs, block)
        left, right = columns.min(), columns.max() + 1
        image = as_image(self.pixels[rows, left:right].take(columns - left, axis=1), self.layout)
        image = averaged(image, block)
        return image.transpose(Image.Transpose.TRANSPOSE) if turn.swaps else image


def band_rows(width: int, multiple: int = 1) -> int:
    return max(1, _BAND_PIXELS // (width * multiple)) * multiple


def averaged(image: Image.Image, block: Size) -> Image.Image:
    # Pillow turns reduce(1) into a crop, which obeys the host program's MAX_IMAGE_PIXELS.
    return image if block == (1, 1) else image.reduce(block)


def as_image(pixels: Pixels, layout: str) -> Image.Image:
    size = pixels.shape[1], pixels.shape[0]
    return Image.frombytes(
        "L" if layout == "L" else "RGB", size, np.ascontiguousarray(pixels).data, "raw", layout
    )


def as_pixels(image: Image.Image) -> Pixels:
    """A read-only rows x columns x channels copy."""
    return np.asarray(image).reshape(image.height, image.width, -1)
