"""The picture quality that a tablet needs before its score is trusted."""

from msgspec import Struct


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on the locator's measures. A model stores its own, so later defaults do not move its verdicts."""

    min_confidence: float = 0.5
    min_side_px: float = 24.0
    min_sharpness: float = 0.1
    min_brightness: float = 0.08
    max_blown_out: float = 0.6
    max_fragment: float = 0.5
