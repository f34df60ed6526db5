"""What a station logs and announces."""

from dataclasses import dataclass, field, fields
from datetime import datetime, timezone
from typing import Any, Literal

import msgspec

from pvedge.errors import Cause
from pvedge.imaging import Box
from pvedge.results.decision import Verdict
from pvedge.results.result import Result, Tablet

EventKind = Literal[
    "started",
    "stopped",
    "source_lost",
    "source_back",
    "broker_lost",
    "broker_back",
    "drift",
    "drift_over",
    "warning",
]


def timestamp(moment: datetime | None = None) -> str:
    """UTC to the millisecond, in a form that sorts as text. Now, by default."""
    utc = (moment or datetime.now(timezone.utc)).astimezone(timezone.utc)
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class LoggedTablet(msgspec.Struct, frozen=True, omit_defaults=True):
    """One tablet, as the log holds it."""

    box: Box
    score: float | None
    verdict: Verdict
    reason: str | None
    probabilities: dict[str, float] | None = None
    cause: Cause | None = None

    @classmethod
    def of(cls, tablet: Tablet) -> "LoggedTablet":
        return cls(
            tablet.box, tablet.score, tablet.verdict, tablet.reason, tablet.probabilities, tablet.cause
        )

    def to_json(self) -> dict[str, Any]:
        """The tablet as `--json` prints it."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields | {"cause": self.cause}


@dataclass(frozen=True, kw_only=True)
class Record:
    """One part's answer, and its row of the table `inspections`. Only `normal` passes."""

    id: int
    time: str
    station: str
    lot: str | None
    part_id: str | None
    source: str
    verdict: Verdict
    cause: Cause | None
    """None for `normal`, and in a record from a log's schema 1."""
    reason: str | None
    tablets: tuple[LoggedTablet, ...]
    image_sha256: str | None
    """Of the bytes that were inspected: a file's, or an array's. None if there were none to read."""
    model: str
    model_digest: str
    backend: str
    device: str
    threshold: float
    review_threshold: float
    elapsed_ms: float
    """The inspection alone."""
    latency_ms: float
    """From the part's arrival to the writing of its row."""
    skipped: int
    """Live frames that were left uninspected since the record before."""
    drift: tuple[str, ...]
    """The measures that are in alarm."""
    picture: str | None
    """Its name in the log's picture folder, until newer ones push it out."""
    result: Result | None = field(default=None, repr=False, compare=False)
    """The same answer with outlines and heat maps. The log does not keep it."""

    def to_json(self) -> dict[str, Any]:
        """The record as `--json` prints it and MQTT sends it."""
        lists = {"tablets": [each.to_json() for each in self.tablets], "drift": list(self.drift)}
        return {name: getattr(self, name) for name in RECORD_COLUMNS} | lists


RECORD_COLUMNS = tuple(each.name for each in fields(Record) if each.name != "result")


@dataclass(frozen=True)
class Event:
    """Something that happened to the station, and its row of the table `events`."""

    kind: EventKind
    message: str
    time: str = field(default_factory=timestamp)
    skipped: int = 0
    """For `stopped`: the live frames that were skipped after the last record."""
