"""Noticing a clock that is set back, which puts the log's times out of order."""

import time
from datetime import datetime

from pvedge.station.records import Event

_LEAST_STEP_S = 0.1


class ClockWatch:
    """Compares the wall clock with the monotonic one; at first, with `last_time`, the latest in the log."""

    def __init__(self, last_time: str | None) -> None:
        last_s = datetime.fromisoformat(last_time.replace("Z", "+00:00")).timestamp() if last_time else 0.0
        self._offset_s = last_s - time.monotonic()

    def observe(self) -> list[Event]:
        """A warning for each step."""
        # Read on both sides, so that a thread that is held up between two readings sees no step.
        before, wall, after = time.monotonic(), time.time(), time.monotonic()
        step_s, self._offset_s = self._offset_s - (wall - before), wall - after
        if step_s < _LEAST_STEP_S:
            return []
        cure = "check NTP, and order records by id"
        return [Event("warning", f"the clock went back by {step_s:,.1f} s: {cure}")]
