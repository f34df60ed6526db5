"""Noticing, without labels, that tablets no longer look or score as they did when the model was made."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pvedge.locating.appearance import Appearance, baseline_of
from pvedge.model.baseline import Baseline, Spread
from pvedge.results.result import Tablet
from pvedge.station.records import Event

WINDOW_PARTS = 64
LEARNING_PARTS = 100

_FEWEST_PARTS = 32
# In standard errors. The baseline is drawn once, but the window gets a new chance with every part.
_BASELINE_ERRORS = 3.5
_WINDOW_ERRORS = 4.5
_REACH = 4  # In deviations: a part counts as no further off than this, so a few defects move nothing.
_CLEAR_SHARE = 0.6  # Of the tolerance, so that a measure at the limit does not flap.


@dataclass(frozen=True)
class _Measure:
    name: str
    least_shift: float
    """A smaller one is no alarm however certain. In the baseline's units."""
    advice: str
    logarithmic: bool = True

    def text(self, value: float) -> str:
        return f"{math.exp(value):.3g}" if self.logarithmic else f"{value:.3f}"


# A quarter less light lowers sRGB levels by 12%.
_BRIGHTNESS = _Measure("brightness", 0.07, "check the lamp and the exposure")
_SHARPNESS = _Measure("sharpness", 0.25, "check the focus, and clean the lens")
_SIZE = _Measure("size", 0.08, "check the camera's distance, and the product")
_SCORE = _Measure("score", 0.06, "check the product and the set-up against the model's photos", False)


class _Gauge:
    """The mean of the latest parts against the baseline's. A median would jump between a tablet's faces."""

    def __init__(self, measure: _Measure, usual: Spread) -> None:
        self.measure, self._usual = measure, usual
        self.alarm = False
        self._reach = _REACH * max(usual.deviation, measure.least_shift)
        self._offsets: deque[float] = deque(maxlen=WINDOW_PARTS)
        self._latest: deque[float] = deque(maxlen=_FEWEST_PARTS // 2)

    def observe(self, value: float) -> Event | None:
        self._offsets.append(max(-self._reach, min(value - self._usual.mean, self._reach)))
        self._latest.append(value)
        if len(self._offsets) < _FEWEST_PARTS:
            return None
        if self.alarm == (self._share_of_tolerance() > (_CLEAR_SHARE if self.alarm else 1)):
            return None
        self.alarm = not self.alarm
        measure, usual = self.measure, self._usual.mean
        if not self.alarm:
            return Event("drift_over", f"{measure.name} is back near its usual {measure.text(usual)}")
        change = f"from {measure.text(usual)} to {measure.text(statistics.median(self._latest))}"
        return Event("drift", f"{measure.name} has drifted {change}: {measure.advice}")

    def _share_of_tolerance(self) -> float:
        usual, offsets, count = self._usual, self._offsets, len(self._offsets)
        shift = sum(offsets) / count
        # A few photos can understate their own spread by chance; the window cannot.
        deviation = max(usual.deviation, math.dist(offsets, [shift] * count) / math.sqrt(count))
        chance = deviation * (_BASELINE_ERRORS / math.sqrt(usual.count) + _WINDOW_ERRORS / math.sqrt(count))
        return abs(shift) / max(self.measure.least_shift, chance)


class DriftWatch:
    """With no baseline it makes one of the first normal parts, and gives it to `keep`."""

    def __init__(self, baseline: Baseline | None, keep: Callable[[Baseline], None]) -> None:
        self._gauges = _gauges(baseline) if baseline else ()
        self._keep = keep
        self._first: list[tuple[Appearance | None, float]] = []

    @property
    def learning(self) -> bool:
        return not self._gauges

    @property
    def alarms(self) -> tuple[str, ...]:
        return tuple(gauge.measure.name for gauge in self._gauges if gauge.alarm)

    def observe(self, tablets: Sequence[Tablet]) -> list[Event]:
        """The alarms that one more part starts or ends."""
        if self.learning:
            self._learn(tablets)
            return []
        # Dark and blurred tablets count, though they are retakes: they are what drift looks like.
        looks = [each.appearance for each in tablets if each.appearance]
        logs = [[math.log(look[index]) for look in looks] for index in range(len(Appearance._fields))]
        scores = [each.score for each in tablets if each.score is not None and each.verdict != "retake"]
        changes = (
            gauge.observe(statistics.fmean(values))
            for gauge, values in zip(self._gauges, (*logs, scores), strict=True)
            if values
        )
        return [event for event in changes if event]

    def _learn(self, tablets: Sequence[Tablet]) -> None:
        if tablet := next((each for each in tablets if each.verdict == "normal"), None):
            self._first.append((tablet.appearance, tablet.score or 0.0))
        if len(self._first) == LEARNING_PARTS:
            looks, scores = zip(*self._first, strict=True)
            self._first.clear()
            if baseline := baseline_of(looks, scores):
                self._keep(baseline)
                self._gauges = _gauges(baseline)


def _gauges(baseline: Baseline) -> tuple[_Gauge, ...]:
    """In the order of `Appearance`, and then the score."""
    return (
        _Gauge(_BRIGHTNESS, baseline.brightness),
        _Gauge(_SHARPNESS, baseline.sharpness),
        _Gauge(_SIZE, baseline.length_px),
        _Gauge(_SCORE, baseline.score),
    )
