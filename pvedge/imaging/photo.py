"""An opened photo, from which small upright sRGB pictures are taken."""

import math

import numpy as np
from PIL import Image

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import sampling
from pvedge.imaging.geometry import Box, Pixels, Size, Window
from pvedge.imaging.raster import Raster

# A window may be this many photos wide, or away. The bound keeps a wrong one from exhausting memory.
_REACH_SIDES = 8
_SMALLEST_SIDE_PX = 256


class Photo:
    """Made by `open_photo`. Every method is thread-safe and returns a new H x W x 3 uint8 sRGB array.

    Attributes:
        width, height: Of the upright photo, in pixels.
        filled_bits: 8, 10, 12 or 14, the fewest that hold the highest value, if the pixels have 16 bits and
            no depth was declared; otherwise None. It explains a dark photo, and never changes the scale.
    """

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self.width, self.height = raster.size
        self.filled_bits = raster.filled_bits

    def __repr__(self) -> str:
        return f"<Photo {self.width} x {self.height}>"

    def pixels(self) -> Pixels:
        """The whole photo."""
        whole = np.empty((self.height, self.width, 3), np.uint8)

        def fill(top: int, band: Image.Image) -> None:
            whole[top : top + band.height] = np.asarray(self._raster.in_srgb(band))

        self._raster.each_band(self._checked(None), fill)
        return whole

    def overview(self, size: Size, box: Box | None = None) -> Pixels:
        """A quick shrink for finding things and for thumbnails. It skips pixels, so never score it."""
        return np.array(sampling.overview(self._raster, self._checked(box), _checked_size(size)))

    def squash(self, size: Size, box: Box | None = None) -> Pixels:
        """Pillow's antialiased bilinear resize of the upright photo, or of its crop to `box`."""
        return np.array(sampling.squash(self._raster, self._checked(box), _checked_size(size)))

    def sample(self, window: Window, size: Size) -> Pixels:
        """A turned crop to which every pixel of the window contributes. The photo's edge repeats outwards."""
        return np.array(
            sampling.sample(self._raster, self._near(window), _checked_size(size), may_skip=False)
        )

    def sample_fast(self, window: Window, size: Size) -> Pixels:
        """As `sample`, but it skips pixels of a large window, so never score it."""
        return np.array(sampling.sample(self._raster, self._near(window), _checked_size(size), may_skip=True))

    def _near(self, window: Window) -> Window:
        """The window in Python floats: float32, as a graph gives, would round the taps differently."""
        cx, cy, width, height, angle = map(
            float, (window.cx, window.cy, window.width, window.height, window.angle_deg)
        )
        reach = _REACH_SIDES * max(self.width, self.height, _SMALLEST_SIDE_PX)
        if not (
            0 < width <= reach
            and 0 < height <= reach
            and math.hypot(cx, cy) <= reach
            and math.isfinite(angle)
        ):
            raise PhotoError(
                f"{window} is empty or far outside the {self.width} x {self.height} photo: correct it"
            )
        return Window(cx, cy, width, height, angle)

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


def _checked_size(size: Size) -> Size:
    width, height = map(int, size)
    if width < 1 or height < 1:
        raise PvedgeError(f"cannot make a picture of {width} x {height} pixels: give a positive size")
    return width, height
