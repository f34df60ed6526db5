"""How a station is doing."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pvedge.results.decision import Verdict
from pvedge.station.records import timestamp

State = Literal["running", "source_lost", "stopped", "failed"]


@dataclass(frozen=True, kw_only=True)
class Status:
    """Counts are since the station was opened."""

    station: str
    state: State
    lot: str | None
    model_digest: str
    counts: dict[Verdict, int]
    skipped: int
    waiting: int
    last_id: int
    drift: tuple[str, ...]
    time: str = field(default_factory=timestamp)

    def to_json(self) -> dict[str, Any]:
        """The status as the heartbeat sends it."""
        return vars(self) | {"drift": list(self.drift)}
