"""What a station logs and announces: records, events and its status."""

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

State = Literal["running", "source_lost", "stopped", "failed"]


def timestamp(moment: datetime | None = None) -> str:
    """UTC to the millisecond, in a form that sorts as text. Now, by default."""
    utc = (moment or datetime.now(timezone.utc)).astimezone(timezone.utc)
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class LoggedTablet(msgspec.Struct, frozen=True, omit_defaults=True):
    """One tablet, as the log holds it.

    Attributes:
        box: (x0, y0, x1, y1), in pixels of the upright photo.
        score: The defect score; None if it was not finite.
        verdict: "normal", "review", "retake" or "defective".
        reason: Why it is not normal, for people.
        probabilities: A classifier's probability of each class.
        cause: Why it is not normal, for programs.
        length_mm: On a rig that was taught with `length_mm`, unless the tablet is cut or unclear.
        width_mm: Likewise.
    """

    box: Box
    score: float | None
    verdict: Verdict
    reason: str | None
    probabilities: dict[str, float] | None = None
    cause: Cause | None = None
    length_mm: float | None = None
    width_mm: float | None = None

    @classmethod
    def of(cls, tablet: Tablet) -> "LoggedTablet":
        return cls(
            tablet.box,
            tablet.score,
            tablet.verdict,
            tablet.reason,
            tablet.probabilities,
            tablet.cause,
            tablet.length_mm,
            tablet.width_mm,
        )

    def to_json(self) -> dict[str, Any]:
        """The tablet as `--json` prints it."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields | {"cause": self.cause}


@dataclass(frozen=True, kw_only=True)
class Record:
    """One part's result, and its row of the log's table `inspections`. Only `normal` passes.

    Attributes:
        id: The row's number, which rises in the order of arrival.
        time: When it was logged: UTC, in ISO 8601.
        station: The station's name.
        lot: The station's lot when the part arrived.
        part_id: What was given to `submit`.
        source: The file's path, a video's or camera's name and frame number, or the type of what held it.
        verdict: "normal", "review", "retake" or "defective".
        cause: Why it is not normal, for programs. None in a record from a log's schema 1.
        reason: The same, for people.
        tablets: In reading order.
        image_sha256: The hash of the file's or array's bytes; None if there were none to read.
        model: The model's path.
        model_digest: The SHA-256 of all in the model that decides a verdict.
        backend: What ran the model.
        device: Where it ran.
        threshold: The score from which a tablet is defective.
        review_threshold: The score at which the review band starts.
        elapsed_ms: The inspection alone.
        latency_ms: From the part's arrival to the writing of its row.
        skipped: Live frames that were left uninspected since the record before.
        drift: The measures that are in alarm.
        picture: Its name in the log's picture folder, until newer pictures push it out.
        result: The full `Result`, with outlines and heat maps. None in a record read from the log.

    Example:
        >>> record = station.submit(frame).result()
        >>> print(record.id, record.verdict, record.reason)
    """

    id: int
    time: str
    station: str
    lot: str | None
    part_id: str | None
    source: str
    verdict: Verdict
    cause: Cause | None
    reason: str | None
    tablets: tuple[LoggedTablet, ...]
    image_sha256: str | None
    model: str
    model_digest: str
    backend: str
    device: str
    threshold: float
    review_threshold: float
    elapsed_ms: float
    latency_ms: float
    skipped: int
    drift: tuple[str, ...]
    picture: str | None
    result: Result | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """Convert the record to plain data.

        Returns:
            What `--json` prints and MQTT sends: every field but `result`.

        Example:
            >>> print(json.dumps(record.to_json()))
        """
        lists = {"tablets": [each.to_json() for each in self.tablets], "drift": list(self.drift)}
        return {name: getattr(self, name) for name in RECORD_COLUMNS} | lists


RECORD_COLUMNS = tuple(each.name for each in fields(Record) if each.name != "result")


@dataclass(frozen=True)
class Event:
    """Something that happened to the station, and its row of the log's table `events`.

    Attributes:
        kind: One of `EventKind`, such as "source_lost", "drift" or "warning".
        message: What happened, for people.
        time: UTC, in ISO 8601.
        skipped: For `stopped`: the live frames that were skipped after the last record.
    """

    kind: EventKind
    message: str
    time: str = field(default_factory=timestamp)
    skipped: int = 0


@dataclass(frozen=True, kw_only=True)
class StationStatus:
    """A station's state, and its counts since it was opened.

    Attributes:
        station: Its name.
        state: "running", "source_lost", "stopped" or "failed".
        lot: The current lot.
        model_digest: The digest of its model.
        counts: Parts by verdict.
        skipped: Live frames that were never inspected.
        waiting: Entries in the queue.
        last_id: The id of the latest record.
        drift: The measures that are in alarm.
        time: UTC, in ISO 8601.
    """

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
        """Convert the status to plain data.

        Returns:
            What the MQTT heartbeat sends.

        Example:
            >>> print(json.dumps(station.status().to_json()))
        """
        return vars(self) | {"drift": list(self.drift)}
