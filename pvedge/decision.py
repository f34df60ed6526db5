"""The four verdicts, and the rules that give them."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pvedge.causes import Cause, Problem
from pvedge.modelfile import Thresholds

Verdict = Literal["defective", "retake", "review", "normal"]

WORST_FIRST: tuple[Verdict, ...] = ("defective", "retake", "review", "normal")


class Decision(NamedTuple):
    """A verdict. All but `normal` have a cause and a reason."""

    verdict: Verdict
    cause: Cause | None = None
    reason: str | None = None


def decide(
    score: float, thresholds: Thresholds, *, picture: Problem | None = None, fragment: bool = False
) -> Decision:
    """One tablet's verdict."""
    if picture:
        return Decision("retake", *picture)
    if not math.isfinite(score):
        return Decision("retake", "fault", "the model gave no finite score: take the photo again")
    if score >= thresholds.defective:
        return Decision(
            "defective", "damage", f"damage (score {score:.2f}, limit {thresholds.defective:.2f})"
        )
    if fragment:
        return Decision("review", "fragment", "its outline is that of a broken piece")
    if score >= thresholds.review:
        limit = thresholds.defective
        return Decision("review", "damage", f"possible damage (score {score:.2f}, limit {limit:.2f})")
    return Decision("normal")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of a photo or a batch. With nothing to judge it is `retake`."""
    return min(verdicts, key=WORST_FIRST.index, default="retake")
