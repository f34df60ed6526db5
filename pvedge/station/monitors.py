"""Checks on the station itself: drift, a clock that steps back, and a frozen camera."""

import hashlib
import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pvedge.locating.appearance import Appearance, baseline_of
from pvedge.model.baseline import Baseline, Spread
from pvedge.results.result import Tablet
from pvedge.station.records import Event

WINDOW_PARTS = 64
LEARNING_PARTS = 100

_MIN_PARTS = 32
# In standard errors. The window's margin is wider because it is tested again after every part.
_BASELINE_ERRORS = 3.5
_WINDOW_ERRORS = 4.5
_CLIP_DEVIATIONS = 4  # Offsets are clipped to this many deviations, so a few defects raise no alarm.
_CLEAR_SHARE = 0.6  # Hysteresis: an alarm clears below this share of the tolerance.

_LEAST_STEP_S = 0.1


@dataclass(frozen=True)
class _Measure:
    name: str
    min_shift: float
    """The smallest shift that raises an alarm, however significant. In the baseline's units."""
    advice: str
    logarithmic: bool = True

    def text(self, value: float) -> str:
        return f"{math.exp(value):.3g}" if self.logarithmic else f"{value:.3f}"


# A quarter less light lowers sRGB levels by 12%.
_BRIGHTNESS = _Measure("brightness", 0.07, "check the lamp and the exposure")
_SHARPNESS = _Measure("sharpness", 0.25, "check the focus, and clean the lens")
_SIZE = _Measure("size", 0.08, "check the camera's distance, and the product")
_SCORE = _Measure("score", 0.06, "check the product and the set-up against the model's photos", False)


class _ControlChart:
    """A moving-average control chart of one measure. A median would jump between a tablet's two faces."""

    def __init__(self, measure: _Measure, usual: Spread) -> None:
        self.measure, self._usual = measure, usual
        self.alarm = False
        self._clip = _CLIP_DEVIATIONS * max(usual.deviation, measure.min_shift)
        self._offsets: deque[float] = deque(maxlen=WINDOW_PARTS)
        self._latest: deque[float] = deque(maxlen=_MIN_PARTS // 2)

    def observe(self, value: float) -> Event | None:
        self._offsets.append(max(-self._clip, min(value - self._usual.mean, self._clip)))
        self._latest.append(value)
        if len(self._offsets) < _MIN_PARTS:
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
        # A baseline of few photos can underestimate the deviation, so take the window's if it is larger.
        deviation = max(usual.deviation, math.dist(offsets, [shift] * count) / math.sqrt(count))
        chance = deviation * (_BASELINE_ERRORS / math.sqrt(usual.count) + _WINDOW_ERRORS / math.sqrt(count))
        return abs(shift) / max(self.measure.min_shift, chance)


class DriftMonitor:
    """Detects, without labels, that tablets no longer look or score as they did when the model was made.

    Without a baseline it learns one from the first normal parts, and passes it to `keep`.
    """

    def __init__(self, baseline: Baseline | None, keep: Callable[[Baseline], None]) -> None:
        self._charts = _charts(baseline) if baseline else ()
        self._keep = keep
        self._first: list[tuple[Appearance | None, float]] = []

    @property
    def learning(self) -> bool:
        return not self._charts

    @property
    def alarms(self) -> tuple[str, ...]:
        return tuple(chart.measure.name for chart in self._charts if chart.alarm)

    def observe(self, tablets: Sequence[Tablet]) -> list[Event]:
        """Add one part, and return the events of alarms that it starts or ends."""
        if self.learning:
            self._learn(tablets)
            return []
        # Dark and blurred tablets count, though they are retakes: they are what drift looks like.
        appearances = [each.appearance for each in tablets if each.appearance]
        logs = [
            [math.log(appearance[index]) for appearance in appearances]
            for index in range(len(Appearance._fields))
        ]
        scores = [each.score for each in tablets if each.score is not None and each.verdict != "retake"]
        changes = (
            chart.observe(statistics.fmean(values))
            for chart, values in zip(self._charts, (*logs, scores), strict=True)
            if values
        )
        return [event for event in changes if event]

    def _learn(self, tablets: Sequence[Tablet]) -> None:
        if tablet := next((each for each in tablets if each.verdict == "normal"), None):
            self._first.append((tablet.appearance, tablet.score or 0.0))
        if len(self._first) == LEARNING_PARTS:
            appearances, scores = zip(*self._first, strict=True)
            self._first.clear()
            if baseline := baseline_of(appearances, scores):
                self._keep(baseline)
                self._charts = _charts(baseline)


def _charts(baseline: Baseline) -> tuple[_ControlChart, ...]:
    """In the order of `Appearance`, and then the score."""
    return (
        _ControlChart(_BRIGHTNESS, baseline.brightness),
        _ControlChart(_SHARPNESS, baseline.sharpness),
        _ControlChart(_SIZE, baseline.length_px),
        _ControlChart(_SCORE, baseline.score),
    )


class ClockMonitor:
    """Detects a wall clock that steps back, which puts the log's times out of order.

    It is compared with the monotonic clock; at the start, with `last_time`, the latest in the log.
    """

    def __init__(self, last_time: str | None) -> None:
        last_s = datetime.fromisoformat(last_time.replace("Z", "+00:00")).timestamp() if last_time else 0.0
        self._offset_s = last_s - time.monotonic()

    def observe(self) -> list[Event]:
        """A warning if the clock has stepped back since the last call."""
        # Bracket the wall clock, so that a thread preempted between readings sees no false step.
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        step_s, self._offset_s = self._offset_s - (wall - before), wall - after
        if step_s < _LEAST_STEP_S:
            return []
        cure = "check NTP, and order records by id"
        return [Event("warning", f"the clock went back by {step_s:,.1f} s: {cure}")]


class FrameSignature(NamedTuple):
    """Identifies a picture, to detect a frozen camera: sensor noise never gives the same one twice."""

    sha256: str | None
    tablets_digest: str | None

    def repeats(self, before: "FrameSignature") -> bool:
        return any(mine and mine == theirs for mine, theirs in zip(self, before, strict=True))


def tablets_digest(tablets: Sequence[Tablet]) -> str | None:
    """An exact hash of the results, which recognises the same pixels under new metadata without decoding.

    None if only the scores would go into it, since two parts may share an INT8 model's score.
    """
    if not any(each.appearance or each.heat.min() < each.heat.max() for each in tablets):
        return None
    digest = hashlib.sha256()
    for each in tablets:
        digest.update(repr((each.box, each.score, each.appearance)).encode() + each.heat.tobytes())
    return digest.hexdigest()
