"""What the locator knows about one tablet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.imaging import Box, Window


@dataclass(frozen=True, eq=False)
class Detection:
    """A tablet, a fragment, or something that may be one. Lengths are pixels of the upright photo."""

    box: Box
    outline: NDArray[np.float32]
    """N x 2, clockwise. It passes outside a chip, where the edge would have been."""
    window: Window
    """Tight around the outline, its width along the long axis; not turned when the tablet is round."""
    confidence: float
    fragment: float
    cut: bool
    """Whether it runs past the photo's edge."""
    sharpness: float
    """The tablet's length over the deviation of the blur."""
    brightness: float
    """The brightest level on or beside it, 0 to 1."""
    blown_out: float
    """The share of it that is pure white."""

    @property
    def length_px(self) -> float:
        return max(self.window.width, self.window.height)
