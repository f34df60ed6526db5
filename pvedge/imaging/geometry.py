"""Places in a photo: pixels of the upright picture, pixel edges on integers, y down."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # x0, y0, x1, y1
Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Window:
    """A turned rectangle. Its width axis points along (cos a, sin a), so a positive angle is clockwise."""

    cx: float
    cy: float
    width: float
    height: float
    angle_deg: float = 0.0
