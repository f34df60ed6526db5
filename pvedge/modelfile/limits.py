"""The picture quality that a tablet needs before its score is trusted."""

from msgspec import Struct


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on the locator's measures. A model stores its own, so new defaults cannot move its verdicts."""

    min_confidence: float = 0.5
    min_length_px: float = 12.0
    min_sharpness: float = 40.0
    max_blur_px: float = 1.5
    """Blur of this deviation passes whatever the sharpness."""
    min_brightness: float = 0.15
    max_blown_out: float = 0.85
    max_fragment: float = 0.4
