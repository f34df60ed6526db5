"""An opened photo, from which small upright sRGB pictures are taken."""

import math

import numpy as np
from PIL import Image

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import sampling
from pvedge.imaging.geometry import Box, Pixels, Size, Window
from pvedge.imaging.raster import Raster


class Photo:
    """Made by `open_photo`. Every method is thread-safe and returns a new H x W x 3 uint8 sRGB array."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self.width, self.height = raster.size

    def __repr__(self) -> str:
        return f"<Photo {self.width} x {self.height}>"

    def pixels(self) -> Pixels:
        """The whole photo."""
        whole = np.empty((self.height, self.width, 3), np.uint8)
        for top, band in self._raster.bands(self._checked(None)):
            whole[top : top + band.height] = self._in_srgb(band)
        return whole

    def overview(self, size: Size, box: Box | None = None) -> Pixels:
        """A quick shrink for finding things and for thumbnails. It skips pixels, so never score it."""
        image = sampling.overview(self._raster, self._checked(box), _checked_size(size))
        return np.array(self._in_srgb(image, roughly=True))

    def squash(self, size: Size, box: Box | None = None) -> Pixels:
        """Pillow's antialiased bilinear resize of the upright photo, or of its crop to `box`."""
        return np.array(self._in_srgb(sampling.squash(self._raster, self._checked(box), _checked_size(size))))

    def sample(self, window: Window, size: Size) -> Pixels:
        """A turned crop to which every pixel of the window contributes. The photo's edge repeats outwards."""
        return self._sampled(window, size, may_skip=False)

    def glance(self, window: Window, size: Size) -> Pixels:
        """As `sample`, but it skips pixels of a large window, so never score it."""
        return self._sampled(window, size, may_skip=True)

    def _sampled(self, window: Window, size: Size, *, may_skip: bool) -> Pixels:
        numbers = [float(n) for n in (window.cx, window.cy, window.width, window.height, window.angle_deg)]
        if not all(map(math.isfinite, numbers)) or min(window.width, window.height) <= 0:
            raise PvedgeError(f"{window} has no area: give finite numbers and a positive size")
        image = sampling.sample(self._raster, Window(*numbers), _checked_size(size), may_skip=may_skip)
        return np.array(self._in_srgb(image))

    def _checked(self, box: Box | None) -> Box:
        if box is None:
            return 0, 0, self.width, self.height
        x0, y0, x1, y1 = map(int, box)
        if not (0 <= x0 < x1 <= self.width and 0 <= y0 < y1 <= self.height):
            raise PhotoError(
                f"the box {x0},{y0},{x1},{y1} is empty or leaves the {self.width} x {self.height} photo: "
                "give x0,y0,x1,y1 in pixels of the upright photo"
            )
        return x0, y0, x1, y1

    def _in_srgb(self, image: Image.Image, *, roughly: bool = False) -> Image.Image:
        if conversion := self._raster.conversion:
            return conversion.roughly(image) if roughly else conversion.exactly(image)
        return image if image.mode == "RGB" else image.convert("RGB")


def _checked_size(size: Size) -> Size:
    width, height = map(int, size)
    if width < 1 or height < 1:
        raise PvedgeError(f"cannot make a picture of {width} x {height} pixels: give a positive size")
    return width, height
