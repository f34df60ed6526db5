"""The colour space in which a background is subtracted: luma, and two differences of chroma."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BLACK = 16.0
"""Added to every level before a ratio is taken, as the ratios of a black surface are only noise."""
LUMA_CHROMA = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0, -1, 1]], np.float32)


def luma(rgb: Floats) -> Floats:
    return np.asarray(rgb @ LUMA_CHROMA[0])


def tints(rgb: Floats) -> Floats:
    """Chroma over luma, which a shadow does not change."""
    return np.asarray(rgb @ LUMA_CHROMA[1:].T / luma(rgb)[..., None])


def chroma_difference(rgb: Floats, background: Floats) -> Floats:
    """In levels, from the background as it would look at the same luma."""
    difference = np.abs(rgb @ LUMA_CHROMA[1:].T - luma(rgb)[..., None] * tints(background))
    return np.asarray(np.maximum(difference[..., 0], difference[..., 1]))
