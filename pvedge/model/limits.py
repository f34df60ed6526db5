"""The picture quality that a tablet needs before its score is trusted."""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0)]


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on the locator's measures. A model stores its own, so new defaults cannot move its verdicts."""

    min_confidence: Share = 0.5
    min_length_px: Amount = 12.0
    min_sharpness: Amount = 40.0
    max_blur_px: Amount = 1.5
    """Blur of this deviation passes whatever the sharpness."""
    min_brightness: Share = 0.15
    max_blown_out: Share = 0.85
    max_fragment: Share = 0.4
