"""The four verdicts, and the rules that give them."""

import math
from collections.abc import Iterable
from typing import Literal

from pvedge.modelfile import Thresholds

Verdict = Literal["defective", "retake", "review", "normal"]

WORST_FIRST: tuple[Verdict, ...] = ("defective", "retake", "review", "normal")


def decide(
    score: float, thresholds: Thresholds, *, retake_reason: str | None = None, fragment: bool = False
) -> tuple[Verdict, str | None]:
    """One tablet's verdict, and the reason for it unless it is `normal`."""
    if retake_reason:
        return "retake", retake_reason
    if not math.isfinite(score):
        return "retake", "the model gave no finite score: take the photo again"
    if score >= thresholds.defective:
        return "defective", f"score {score:.3f} reaches the threshold {thresholds.defective:.3f}"
    if fragment:
        return "review", "its outline is that of a broken piece"
    if score >= thresholds.review:
        return "review", f"score {score:.3f} is just under the threshold {thresholds.defective:.3f}"
    return "normal", None


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of a photo or a batch. With nothing to judge it is `retake`."""
    return min(verdicts, key=WORST_FIRST.index, default="retake")
