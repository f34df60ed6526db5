"""A run's result in plain words."""

from dataclasses import dataclass

from pvedge.evaluation.metrics import Metrics
from pvedge.statistics import Estimate, wilson

LOT = 10_000
DEFECT_RATE = 0.01


@dataclass(frozen=True)
class Answer:
    """The two errors that matter, and what they come to in production."""

    metrics: Metrics

    @property
    def miss_rate(self) -> Estimate:
        return wilson(self.metrics.counts.fn, self.metrics.counts.positives)

    @property
    def misses(self) -> str:
        counts = self.metrics.counts
        if not counts.positives:
            return "No defective tablet was among these photos, so nothing is known about misses."
        return f"It misses {counts.fn:,} of {counts.positives:,} defects: {self.miss_rate}."

    @property
    def rejects(self) -> str:
        counts = self.metrics.counts
        if not counts.negatives:
            return "No good tablet was among these photos, so nothing is known about false rejects."
        return f"It rejects {counts.fp:,} of {counts.negatives:,} good tablets: {counts.false_reject}."

    @property
    def misses_detail(self) -> str:
        tally = self.metrics.defective_photos
        if not tally.review + tally.retake:
            return ""
        return (
            f"Of those missed, {tally.normal:,} passed as normal, {tally.review:,} went to review "
            f"and {tally.retake:,} to a retake."
        )

    @property
    def rejects_detail(self) -> str:
        tally = self.metrics.normal_photos
        retakes = f"Of those rejected, {tally.retake:,} went to a retake." if tally.retake else ""
        return f"{retakes} Another {tally.review:,} went to review.".strip() if tally.review else retakes

    @property
    def in_production(self) -> str:
        missed, rejected = self.miss_rate, self.metrics.counts.false_reject
        if missed.value is None or rejected.value is None:
            return ""
        defects, good = LOT * DEFECT_RATE, LOT * (1 - DEFECT_RATE)
        text = (
            f"If {DEFECT_RATE:.0%} of {LOT:,} tablets are defective, expect it to miss "
            f"{_about(missed, defects)} of the {defects:.0f} defects and to reject "
            f"{_about(rejected, good)} good tablets."
        )
        caught, alarms = defects * (1 - missed.value), good * rejected.value
        if caught and alarms:
            text += (
                f" Of the tablets that it rejects, about {caught / (caught + alarms):.0%} would be defective."
            )
        return text


def _about(rate: Estimate, tablets: float) -> str:
    assert rate.value is not None
    if not rate.value:
        return f"up to {tablets * rate.high:,.0f}"
    return f"about {tablets * rate.value:,.0f} ({tablets * rate.low:,.0f} to {tablets * rate.high:,.0f})"
