"""Decoded pixels, kept as they were stored, and read in upright coordinates.

Rotating or converting a whole photo costs more than decoding it, so only the parts asked for are rotated.
Only steps that give the same bytes in any orientation (subsampling, block means) come before the rotation.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pvedge._internal.parallel import parallel_map
from pvedge.imaging.colour import SrgbTransform
from pvedge.imaging.geometry import Box, Pixels, Size

BAND_PIXELS = 1 << 20

# Before 13.1, `reduce` rounds a mean of six that ends in .5 down. Later versions round it up.
_PILLOW_ROUNDS_DOWN = Image.frombytes("L", (6, 1), bytes([0, 1] * 3)).reduce((6, 1)).tobytes() == b"\0"
_BLOCKS_ROUNDED_ALIKE = {(1, 2), (2, 1), (2, 2), (3, 3), (4, 4), (5, 5), (8, 8)}


@dataclass(frozen=True)
class _Orientation:
    """What an EXIF orientation does. The flips are along the upright axes."""

    method: Image.Transpose | None = None
    swaps: bool = False
    flips_x: bool = False
    flips_y: bool = False


_ORIENTATIONS = {
    1: _Orientation(),
    2: _Orientation(Image.Transpose.FLIP_LEFT_RIGHT, flips_x=True),
    3: _Orientation(Image.Transpose.ROTATE_180, flips_x=True, flips_y=True),
    4: _Orientation(Image.Transpose.FLIP_TOP_BOTTOM, flips_y=True),
    5: _Orientation(Image.Transpose.TRANSPOSE, swaps=True),
    6: _Orientation(Image.Transpose.ROTATE_270, swaps=True, flips_x=True),
    7: _Orientation(Image.Transpose.TRANSVERSE, swaps=True, flips_x=True, flips_y=True),
    8: _Orientation(Image.Transpose.ROTATE_90, swaps=True, flips_y=True),
}


@dataclass(frozen=True)
class _Taps:
    """Along one stored axis, tap i reads the pixel under `start + (i + 0.5) * step`."""

    start: float
    step: float
    count: int

    @classmethod
    def over(cls, low: int, high: int, count: int, flipped_in: int | None) -> "_Taps":
        # The nudge moves taps off the pixel edges, where a flipped axis would round the other way.
        start, step = low + 0.25 / count, (high - low) / count
        return cls(start, step, count) if flipped_in is None else cls(flipped_in - start, -step, count)

    def indices(self) -> NDArray[np.intp]:
        return (self.start + (np.arange(self.count) + 0.5) * self.step).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: Pixels  # rows x columns x len(layout)
    layout: str  # Pillow's name for the channel order: L, RGB, BGR, RGBX or BGRX
    orientation: int = 1
    conversion: SrgbTransform | None = None  # None for sRGB
    filled_bits: int | None = None  # As `Photo.filled_bits`.

    @property
    def size(self) -> Size:
        rows, columns = self.pixels.shape[:2]
        return (rows, columns) if _ORIENTATIONS[self.orientation].swaps else (columns, rows)

    def crop(self, box: Box) -> Image.Image:
        """The upright pixels of a box that lies inside the photo, as an L or RGB image."""
        exif, (width, height), (x0, y0, x1, y1) = _ORIENTATIONS[self.orientation], self.size, box
        xs = slice(width - x1, width - x0) if exif.flips_x else slice(x0, x1)
        ys = slice(height - y1, height - y0) if exif.flips_y else slice(y0, y1)
        image = as_image(self.pixels[xs, ys] if exif.swaps else self.pixels[ys, xs], self.layout)
        return image if exif.method is None else image.transpose(exif.method)

    def each_band(self, box: Box, work: Callable[[int, Image.Image], None], multiple: int = 1) -> None:
        """Give `work` each cache-sized strip of `crop(box)` and its first row's number, on spare cores."""
        x0, y0, x1, y1 = box
        rows = _band_rows(x1 - x0, multiple)
        parallel_map(
            lambda top: work(top - y0, self.crop((x0, top, x1, min(top + rows, y1)))), range(y0, y1, rows)
        )

    def subsample(self, box: Box, size: Size, block: Size = (1, 1)) -> Image.Image:
        """An upright image, each pixel the mean of `block` pixels from an even grid over `box`."""
        exif, (width, height), (x0, y0, x1, y1) = _ORIENTATIONS[self.orientation], self.size, box
        xs = _Taps.over(x0, x1, size[0] * block[0], width if exif.flips_x else None)
        ys = _Taps.over(y0, y1, size[1] * block[1], height if exif.flips_y else None)
        if exif.swaps:
            image = block_mean(self._picked(ys, xs), block[::-1]).transpose(Image.Transpose.TRANSPOSE)
        else:
            image = block_mean(self._picked(xs, ys), block)
        return image.convert("RGB") if image.mode == "RGBX" else image

    def _picked(self, columns: _Taps, rows: _Taps) -> Image.Image:
        if self.layout in ("L", "RGBX") and self.pixels.flags.c_contiguous:  # Pillow can read these in place.
            size = self.pixels.shape[1], self.pixels.shape[0]
            image = Image.frombuffer(self.layout, size, self.pixels, "raw", self.layout, 0, 1)
            affine = columns.step, 0, columns.start, 0, rows.step, rows.start
        else:
            touched = columns.indices()
            left, right = int(touched.min()), int(touched.max()) + 1
            image = as_image(self.pixels[rows.indices(), left:right], self.layout)
            affine = columns.step, 0, columns.start - left, 0, 1, 0
        return image.transform((columns.count, rows.count), Image.Transform.AFFINE, affine)

    def in_srgb(self, image: Image.Image, *, fast: bool = False) -> Image.Image:
        """A picture made from these pixels, as RGB in sRGB."""
        if self.conversion:
            return self.conversion.apply_fast(image) if fast else self.conversion.apply(image)
        return image if image.mode == "RGB" else image.convert("RGB")


def map_bands(image: Image.Image, convert: Callable[[Image.Image], Pixels], channels: int) -> Pixels:
    """Convert an image a band of rows at a time, so that a 200 MP picture is never held more than twice."""
    pixels = np.empty((image.height, image.width, channels), np.uint8)
    rows = _band_rows(image.width)

    def fill(top: int) -> None:
        bottom = min(top + rows, image.height)
        # Not crop(), which obeys the host program's MAX_IMAGE_PIXELS.
        band = image.resize(
            (image.width, bottom - top), Image.Resampling.NEAREST, (0, top, image.width, bottom)
        )
        pixels[top:bottom] = convert(band)

    parallel_map(fill, range(0, image.height, rows))
    return pixels


def _band_rows(width: int, multiple: int = 1) -> int:
    return max(1, BAND_PIXELS // (width * multiple)) * multiple


def block_mean(image: Image.Image, block: Size) -> Image.Image:
    """Pillow's `reduce`, rounded as before 13.1 on every version, so that a model's crops stay the same."""
    if block == (1, 1):  # Pillow would crop, which obeys the host program's MAX_IMAGE_PIXELS.
        return image
    whole = image.width % block[0] == image.height % block[1] == 0
    if _PILLOW_ROUNDS_DOWN or (whole and block in _BLOCKS_ROUNDED_ALIKE):
        return image.reduce(block)
    return Image.frombytes(image.mode, *_fixed_point_means(as_pixels(image), block))


def _fixed_point_means(pixels: Pixels, block: Size) -> tuple[Size, bytes]:
    """Each block's sum, plus half its count, times the count's reciprocal truncated to 24 bits."""
    (height, width, _), (across, down) = pixels.shape, block
    rows: NDArray[np.uint16 | np.uint32] = pixels[::down].astype(np.uint16 if down <= 256 else np.uint32)
    for offset in range(1, min(down, height)):
        rows[: len(pixels[offset::down])] += pixels[offset::down]
    lefts, tops = np.arange(0, width, across), np.arange(0, height, down)
    sums = np.add.reduceat(rows, lefts, axis=1, dtype=np.uint32)
    counts = np.outer(np.diff(tops, append=height), np.diff(lefts, append=width))[..., None].astype(np.uint32)
    sums += counts // 2
    sums *= (np.float32(1 << 24) / counts.astype(np.float32)).astype(np.uint32)
    return (len(lefts), len(tops)), (sums >> 24).astype(np.uint8).tobytes()


def as_image(pixels: Pixels, layout: str) -> Image.Image:
    size = pixels.shape[1], pixels.shape[0]
    return Image.frombytes(
        "L" if layout == "L" else "RGB", size, np.ascontiguousarray(pixels).data, "raw", layout
    )


def as_pixels(image: Image.Image) -> Pixels:
    """A read-only rows x columns x channels copy."""
    return np.asarray(image).reshape(image.height, image.width, -1)
