"""Resampling a raster into small upright sRGB images.

The docs state this arithmetic for ports, and a test holds the two together.
"""

import math
from dataclasses import dataclass

from PIL import Image

from pvedge.imaging.geometry import Box, Size, Window
from pvedge.imaging.raster import BAND_PIXELS, Raster, block_mean

_BILINEAR = Image.Resampling.BILINEAR
_NEAREST = Image.Resampling.NEAREST

# The widest spacings, in source pixels, at which taps at any angle give every pixel a fair weight.
_BILINEAR_SPACING = 1.2
_NEAREST_SPACING = 0.7
_MIN_NEAREST_TAPS = 3

_OVERVIEW_TAPS = 1 << 18


def squash(raster: Raster, box: Box, size: Size) -> Image.Image:
    """Pillow's bilinear resize. Shrinking the rows a band at a time saves a copy of the photo."""
    width, height = box[2] - box[0], box[3] - box[1]
    # For a tall picture Pillow starts with the columns instead, and where "tall" begins differs by version.
    if width * height <= BAND_PIXELS or not 0 <= height - size[1] <= 1.5 * (width - size[0]):
        return raster.in_srgb(raster.crop(box).resize(size, _BILINEAR))
    narrow = _canvas(raster, (size[0], height))
    raster.each_band(
        box, lambda top, band: narrow.paste(band.resize((size[0], band.height), _BILINEAR), (0, top))
    )
    return raster.in_srgb(narrow.resize(size, _BILINEAR))


def overview(raster: Raster, box: Box, size: Size) -> Image.Image:
    """The mean of a few evenly spread pixels for each output pixel."""
    (x0, y0, x1, y1), (width, height) = box, size
    if x1 - x0 <= width and y1 - y0 <= height:
        return squash(raster, box, size)
    most = max(2, math.isqrt(_OVERVIEW_TAPS // (width * height)))
    across, down = min(most, math.ceil((x1 - x0) / width)), min(most, math.ceil((y1 - y0) / height))
    return raster.in_srgb(raster.subsample(box, size, (across, down)), fast=True)


def sample(raster: Raster, window: Window, size: Size, *, fast: bool) -> Image.Image:
    """Supersampling: each output pixel is the mean of a grid of taps (point samples) over its footprint."""
    scale_x, scale_y = window.width / size[0], window.height / size[1]
    block = max(1, int(min(scale_x, scale_y) / 2))
    resample, taps = _taps(scale_x / block, scale_y / block, fast)
    grid = _Grid.over(window, block, (size[0] * taps[0], size[1] * taps[1]))
    source = _blocks(raster, grid.bounds(), block, fast)
    if source.width * source.height < size[0] * size[1]:  # Convert the colours of whichever is smaller.
        return block_mean(grid.read(raster.in_srgb(source), resample), taps)
    return raster.in_srgb(block_mean(grid.read(source, resample), taps))


def _taps(scale_x: float, scale_y: float, fast: bool) -> tuple[Image.Resampling, Size]:
    """How a tap is read, and how many of them an output pixel has across and down."""
    if min(scale_x, scale_y) <= _BILINEAR_SPACING:
        return _BILINEAR, (math.ceil(scale_x / _BILINEAR_SPACING), math.ceil(scale_y / _BILINEAR_SPACING))
    if fast:
        return _NEAREST, (_MIN_NEAREST_TAPS, _MIN_NEAREST_TAPS)
    across, down = math.ceil(scale_x / _NEAREST_SPACING), math.ceil(scale_y / _NEAREST_SPACING)
    return _NEAREST, (max(across, _MIN_NEAREST_TAPS), max(down, _MIN_NEAREST_TAPS))


@dataclass(frozen=True)
class _Grid:
    """Tap (i, j) lies at `corner + (i + 0.5) * u + (j + 0.5) * v`, in blocks."""

    size: Size
    corner: tuple[float, float]
    u: tuple[float, float]
    v: tuple[float, float]

    @classmethod
    def over(cls, window: Window, block: int, size: Size) -> "_Grid":
        angle = math.radians(window.angle_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        across, down = window.width / block / size[0], window.height / block / size[1]
        u = _snapped(across * cos), _snapped(across * sin)
        v = _snapped(-down * sin), _snapped(down * cos)
        x = _snapped(window.cx / block) - (size[0] * u[0] + size[1] * v[0]) / 2
        y = _snapped(window.cy / block) - (size[0] * u[1] + size[1] * v[1]) / 2
        return cls(size, (x, y), u, v)

    def bounds(self) -> Box:
        """Every block that a tap can touch."""
        (x0, x1), (y0, y1) = self._span(0), self._span(1)
        return x0, y0, x1, y1

    def _span(self, axis: int) -> tuple[int, int]:
        start, across, down = self.corner[axis], self.size[0] * self.u[axis], self.size[1] * self.v[axis]
        low, high = start + min(across, 0) + min(down, 0), start + max(across, 0) + max(down, 0)
        return math.floor(low) - 1, math.ceil(high) + 1

    def read(self, source: Image.Image, resample: Image.Resampling) -> Image.Image:
        """Every tap, from a `source` that covers `bounds()`."""
        left, top, _, _ = self.bounds()
        x, y = self.corner[0] - left, self.corner[1] - top
        (ux, uy), (vx, vy) = self.u, self.v
        if resample == _BILINEAR and uy == vx == 0 and 0 < ux <= 1 and 0 < vy <= 1:
            # The same taps, three times as fast, as rows and columns separate.
            return source.resize(self.size, _BILINEAR, (x, y, x + self.size[0] * ux, y + self.size[1] * vy))
        return source.transform(self.size, Image.Transform.AFFINE, (ux, vx, x, uy, vy, y), resample)


def _snapped(value: float) -> float:
    """The nearest multiple of 2**-15. Taps are then exact in 16.16 fixed point, here and in a port."""
    return math.floor(value * 32768 + 0.5) / 32768


def _blocks(raster: Raster, box: Box, block: int, fast: bool) -> Image.Image:
    """The part `box` of the photo shrunk `block` times. Outside the photo the edge blocks repeat."""
    width, height = raster.size
    x0, x1 = _inside(box[0], box[2], math.ceil(width / block))
    y0, y1 = _inside(box[1], box[3], math.ceil(height / block))
    pixel_box = x0 * block, y0 * block, min(x1 * block, width), min(y1 * block, height)
    if block == 1:
        image = raster.crop(pixel_box)
    elif fast:
        image = raster.subsample(pixel_box, (x1 - x0, y1 - y0))
    else:
        image, square = _canvas(raster, (x1 - x0, y1 - y0)), (block, block)
        raster.each_band(
            pixel_box, lambda top, band: image.paste(block_mean(band, square), (0, top // block)), block
        )
    if (x0, y0, x1, y1) == box:
        return image
    padded = Image.new(image.mode, (box[2] - box[0], box[3] - box[1]), None)
    for left, across, *columns in _stretches(box[0], box[2], x0, x1):
        for top, down, *rows in _stretches(box[1], box[3], y0, y1):
            part = image.resize((across, down), _NEAREST, (columns[0], rows[0], columns[1], rows[1]))
            padded.paste(part, (left, top))
    return padded


def _stretches(start: int, stop: int, low: int, high: int) -> list[tuple[int, int, int, int]]:
    """A range in parts before, within and after `low` to `high`: offset, size, and the items that fill it."""
    count = high - low
    parts = (
        (start, min(low, stop), 0, 1),
        (max(low, start), min(high, stop), 0, count),
        (max(high, start), stop, count - 1, count),
    )
    return [(begin - start, end - begin, first, last) for begin, end, first, last in parts if end > begin]


def _inside(start: int, stop: int, count: int) -> tuple[int, int]:
    """The part of a range that lies within `count` items, or else the nearest item."""
    return min(max(start, 0), count - 1), max(min(stop, count), 1)


def _canvas(raster: Raster, size: Size) -> Image.Image:
    return Image.new("L" if raster.layout == "L" else "RGB", size, None)
