"""How good tablets looked and scored when the model was made. A station watches for drift against it."""

import math
from typing import Annotated

from msgspec import Meta, Struct

from pvedge.model.training import Rows


class Spread(Struct, frozen=True, kw_only=True):
    """One measure, over `count` tablets."""

    mean: Annotated[float, Meta(ge=-100, le=100)]
    deviation: Annotated[float, Meta(ge=0, le=100)]
    count: Annotated[int, Meta(ge=1, le=10**9)]


class Baseline(Struct, frozen=True, kw_only=True):
    """All but `score` are of natural logarithms, since light, focus and distance act as factors."""

    brightness: Spread
    sharpness: Spread
    length_px: Spread
    score: Spread

    def rows(self) -> Rows:
        """Names and texts, for a table."""
        brightness, sharpness, length_px = (
            math.exp(each.mean) for each in (self.brightness, self.sharpness, self.length_px)
        )
        looks = f"brightness {brightness:.2f}, sharpness {sharpness:.0f}, {length_px:.0f} px long"
        yield "usual tablet", f"{looks}, score {self.score.mean:.3f}"
