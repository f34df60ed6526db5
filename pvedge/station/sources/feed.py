"""What a source knows of its station."""

import time
from dataclasses import dataclass
from pathlib import Path

from pvedge.errors import PvedgeError
from pvedge.station.conveyor import Conveyor
from pvedge.station.records import Event

TICK_S = 0.1
"""The longest that a source sleeps before it looks whether to stop."""


@dataclass
class Feed:
    conveyor: Conveyor
    log: Path
    once: bool
    _lost: bool = False

    def pause(self, seconds: float) -> None:
        """Sleep, unless the station stops."""
        until = time.monotonic() + seconds
        while not self.conveyor.stopping and (left_s := until - time.monotonic()) > 0:
            time.sleep(min(left_s, TICK_S))

    def warn(self, message: str) -> None:
        self.conveyor.report(Event("warning", message))

    def lost(self, what: str) -> None:
        """Said once, however many retries it takes. A run that is meant to end has no time for them."""
        if self.once:
            raise PvedgeError(what)
        if not self._lost:
            self.conveyor.report(Event("source_lost", f"{what}; trying again"))
        self._lost = True

    def found(self, name: str) -> None:
        if self._lost:
            self.conveyor.report(Event("source_back", f"{name} is back"))
        self._lost = False
