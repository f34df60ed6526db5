"""A run's result in plain words."""

import math
from dataclasses import dataclass
from functools import cached_property

from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.statistics import Estimate
from pvedge.model.evidence import Tally

LOT = 10_000
DEFECT_RATE = 0.01
_STRAY_SHARE = 0.1  # Of photos with a second tablet, or something like one, in view.


@dataclass(frozen=True)
class Finding:
    """One kind of error."""

    headline: str
    rate: Estimate
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline}." if self.rate.value is None else f"{self.headline}, or {self.rate}."


@dataclass(frozen=True)
class Answer:
    """The two errors that matter, and what they come to in production."""

    metrics: Metrics

    @property
    def escapes(self) -> Finding:
        metrics, tally = self.metrics, self.metrics.defective_photos
        if not tally.total:
            return Finding("No photo is defective, so nothing is known about escapes", metrics.escape)
        share = f"{metrics.escape_count:,} of {tally.total:,} defective {self._things}"
        return Finding(f"Escapes: {share} came out normal", metrics.escape, _not_normal("Caught", tally))

    @property
    def false_alarms(self) -> Finding:
        metrics, tally = self.metrics, self.metrics.normal_photos
        if not tally.total:
            return Finding("No photo is good, so nothing is known about false alarms", metrics.false_alarm)
        share = f"{metrics.false_alarm_count:,} of {tally.total:,} good {self._things}"
        headline = f"False alarms: {share} did not come out normal"
        return Finding(headline, metrics.false_alarm, _not_normal("Stopped", tally))

    @property
    def in_production(self) -> str:
        escape, false_alarm = self.metrics.escape, self.metrics.false_alarm
        if escape.value is None or false_alarm.value is None:
            return ""
        defects, good = LOT * DEFECT_RATE, LOT * (1 - DEFECT_RATE)
        text = (
            f"If {DEFECT_RATE:.0%} of {LOT:,} {self._things} are defective, expect {_about(escape, defects)} "
            f"of those {defects:.0f} to escape, and {_about(false_alarm, good)} false alarms."
        )
        caught, alarms = defects * (1 - escape.value), good * false_alarm.value
        if caught and alarms:
            text += f" About {caught / (caught + alarms):.0%} of what is stopped would be defective."
        return text

    @cached_property
    def _things(self) -> str:
        """The counts are of photos. They are of tablets too, unless there are trays or several views."""
        photos = self.metrics.observations
        named = [each.sample.tablet for each in photos if each.sample.tablet]
        trays = sum(each.tablets > 1 for each in photos) > _STRAY_SHARE * len(photos)
        return "photos" if trays or len(set(named)) < len(named) else "tablets"


def _not_normal(lead: str, tally: Tally) -> str:
    counts = {"defective": tally.defective, "review": tally.review, "retake": tally.retake}
    verdicts = ", ".join(f"{count:,} as {verdict}" for verdict, count in counts.items() if count)
    return verdicts and f"{lead}: {verdicts}."


def _about(rate: Estimate, count: float) -> str:
    assert rate.value is not None
    most = math.ceil(count * rate.high)  # Rounding could promise "up to 0".
    if not rate.value:
        return f"up to {most:,}"
    return f"about {count * rate.value:,.0f} ({count * rate.low:,.0f} to {most:,})"
