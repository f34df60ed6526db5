"""An opened photo, from which small upright sRGB pictures are taken."""

import math

import numpy as np
from PIL import Image

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import sampling
from pvedge.imaging.geometry import Box, Pixels, Size, Window
from pvedge.imaging.raster import Raster

# The limit on a window's size and offset, in photo sides: a wrong window must not exhaust memory.
_REACH_SIDES = 8
_SMALLEST_SIDE_PX = 256


class Photo:
    """A decoded photo, made by `open_photo`. Threads may share it.

    Attributes:
        width: Of the upright photo, in pixels.
        height: Likewise.
        filled_bits: 8, 10, 12 or 14, the fewest that hold the highest value, if the pixels have 16 bits and
            no depth was declared; otherwise None. It explains a dark photo, and never changes the scale.

    Example:
        >>> photo = open_photo("tray.jpg")
        >>> photo.width, photo.height
    """

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self.width, self.height = raster.size
        self.filled_bits = raster.filled_bits

    def __repr__(self) -> str:
        return f"<Photo {self.width} x {self.height}>"

    def pixels(self) -> Pixels:
        """Convert the whole photo.

        Returns:
            A new H x W x 3 uint8 sRGB array.

        Example:
            >>> pixels = photo.pixels()
        """
        whole = np.empty((self.height, self.width, 3), np.uint8)

        def fill(top: int, band: Image.Image) -> None:
            whole[top : top + band.height] = np.asarray(self._raster.in_srgb(band))

        self._raster.each_band(self._checked_box(None), fill)
        return whole

    def overview(self, size: Size, box: Box | None = None) -> Pixels:
        """Shrink quickly, for locating and thumbnails. It skips pixels, so never score the result.

        Args:
            size: The result's width and height.
            box: x0, y0, x1, y1 in pixels of the upright photo. By default, all of it.

        Returns:
            A new H x W x 3 uint8 sRGB array.

        Raises:
            PvedgeError: The size is not positive, or the box is empty or leaves the photo.

        Example:
            >>> small = photo.overview((512, 384))
        """
        return np.array(sampling.overview(self._raster, self._checked_box(box), _checked_size(size)))

    def squash(self, size: Size, box: Box | None = None) -> Pixels:
        """Resize with Pillow's antialiased bilinear filter, without keeping the aspect ratio.

        Args:
            size: The result's width and height.
            box: x0, y0, x1, y1 in pixels of the upright photo. By default, all of it.

        Returns:
            A new H x W x 3 uint8 sRGB array.

        Raises:
            PvedgeError: The size is not positive, or the box is empty or leaves the photo.

        Example:
            >>> small = photo.squash((224, 224), box=(100, 80, 400, 380))
        """
        return np.array(sampling.squash(self._raster, self._checked_box(box), _checked_size(size)))

    def sample(self, window: Window, size: Size) -> Pixels:
        """Take a rotated, antialiased crop. Beyond the photo, its edge pixels repeat.

        Args:
            window: The rotated rectangle to crop.
            size: The result's width and height.

        Returns:
            A new H x W x 3 uint8 sRGB array.

        Raises:
            PvedgeError: The size is not positive, or the window is empty or far outside the photo.

        Example:
            >>> crop = photo.sample(Window(320, 240, 150, 150, angle_deg=30), (224, 224))
        """
        return np.array(
            sampling.sample(self._raster, self._checked_window(window), _checked_size(size), fast=False)
        )

    def sample_fast(self, window: Window, size: Size) -> Pixels:
        """As `sample`, but it skips pixels of a large window, so never score the result.

        Args:
            window: The rotated rectangle to crop.
            size: The result's width and height.

        Returns:
            A new H x W x 3 uint8 sRGB array.

        Raises:
            PvedgeError: The size is not positive, or the window is empty or far outside the photo.

        Example:
            >>> crop = photo.sample_fast(Window(320, 240, 150, 150, angle_deg=30), (224, 224))
        """
        return np.array(
            sampling.sample(self._raster, self._checked_window(window), _checked_size(size), fast=True)
        )

    glance = sample_fast  # The name that the manual of 0.1.0 gives it.

    def _checked_window(self, window: Window) -> Window:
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

    def _checked_box(self, box: Box | None) -> Box:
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
