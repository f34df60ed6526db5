"""Coordinates in a photo: pixels of the upright picture, pixel edges on integers, y down."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # x0, y0, x1, y1
Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Window:
    """A rotated rectangle, in pixels of the upright photo.

    Args:
        cx: The centre's x.
        cy: The centre's y.
        width: The side that points along (cos a, sin a).
        height: The other side.
        angle_deg: The angle a. As y points down, a positive one is clockwise.

    Example:
        >>> window = Window(320, 240, 150, 60, angle_deg=30)
    """

    cx: float
    cy: float
    width: float
    height: float
    angle_deg: float = 0.0
