"""A source's view of its station: the pipeline to submit to, and reporting outages."""

import time
from dataclasses import dataclass
from pathlib import Path

from pvedge.errors import PvedgeError
from pvedge.station.pipeline import InspectionPipeline
from pvedge.station.records import Event

TICK_S = 0.1
"""The longest that a source sleeps before it checks whether to stop."""


@dataclass
class SourceContext:
    pipeline: InspectionPipeline
    log: Path
    once: bool
    _lost: bool = False

    def pause(self, seconds: float) -> None:
        """Sleep, unless the station stops."""
        until = time.monotonic() + seconds
        while not self.pipeline.stopping and (left_s := until - time.monotonic()) > 0:
            time.sleep(min(left_s, TICK_S))

    def warn(self, message: str) -> None:
        self.pipeline.report(Event("warning", message))

    def lost(self, what: str) -> None:
        """Report a lost source, once per outage. With `once`, raise instead of retrying."""
        if self.once:
            raise PvedgeError(what)
        if not self._lost:
            self.pipeline.report(Event("source_lost", f"{what}; trying again"))
        self._lost = True

    def found(self, name: str) -> None:
        if self._lost:
            self.pipeline.report(Event("source_back", f"{name} is back"))
        self._lost = False
