"""The four verdicts, and the rules that give them."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pvedge.errors import Cause
from pvedge.model import Thresholds

Verdict = Literal["defective", "retake", "review", "normal"]

WORST_FIRST: tuple[Verdict, ...] = ("defective", "retake", "review", "normal")


class Decision(NamedTuple):
    """A verdict. All but `normal` have a cause and a reason."""

    verdict: Verdict
    cause: Cause | None = None
    reason: str | None = None
    held: bool = False
    """Whether no threshold would let it pass."""


def verdict_of(score: float, thresholds: Thresholds) -> Verdict:
    """What the score alone says."""
    if not math.isfinite(score):
        return "retake"
    return (
        "defective" if score >= thresholds.defective else "review" if score >= thresholds.review else "normal"
    )


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of a photo or a batch. With nothing to judge it is `retake`."""
    return min(verdicts, key=WORST_FIRST.index, default="retake")
