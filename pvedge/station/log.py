"""`pvedge.InspectionLog`: reading a station's log, and adding a person's decisions to it."""

import getpass
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import chain
from typing import Any, Literal

from pvedge._internal.files import StrPath, check_output
from pvedge._internal.spreadsheet import Cell, write_csv
from pvedge.errors import Cause, PvedgeError
from pvedge.results.decision import WORST_FIRST, Verdict
from pvedge.station.database import (
    log_errors,
    log_files,
    open_log,
    record_columns,
    row_record,
    storable,
    transaction,
)
from pvedge.station.records import Event, Record, timestamp

_WITH_DECISIONS = """inspections LEFT JOIN decisions ON verdict = 'review' AND decisions.id =
    (SELECT max(id) FROM decisions WHERE inspection_id = inspections.id)"""
_SCORE = "json_extract(value, '$.score')"
_CSV_COLUMNS = {
    "tablets": "json_array_length(tablets)",
    "drift": "(SELECT group_concat(value, ' ') FROM json_each(drift))",
    "score": f"(SELECT max({_SCORE}) FROM json_each(tablets))",
    "scores": f"(SELECT group_concat(coalesce({_SCORE}, 'none'), ' ') FROM json_each(tablets))",
    "decision": "decision",
    "decided_by": "person",
    "decided_at": "decisions.time",
    "note": "note",
}

Moment = datetime | str | None

_AGE = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CONDITIONS = {"since": "time >= :since", "until": "time < :until", "lot": "lot = :lot"}


@dataclass(frozen=True)
class ReviewDecision:
    """A person's decision on a `review`. The record itself stays as it was.

    Attributes:
        decision: "accept" or "reject".
        person: Who decided. The name is not authenticated.
        time: UTC, in ISO 8601.
        note: Why.
    """

    decision: Literal["accept", "reject"]
    person: str
    time: str
    note: str | None


@dataclass(frozen=True, kw_only=True)
class LogSummary:
    """The counts of a period or a lot.

    Attributes:
        parts: The number of records.
        first: The time of the earliest; None if there is none.
        last: The time of the latest.
        counts: Parts by verdict.
        causes: Parts that are not normal by cause, the commonest first. Records from schema 1 have none.
        tablets: The number of tablets in all parts.
        skipped: Live frames that were never inspected.
        reviews: How many are `accepted`, `rejected` and `undecided`.
        lots: The lots that occur.
        model_digests: The models that were used.
        events: All but starts and stops, oldest first.
    """

    parts: int
    first: str | None
    last: str | None
    counts: dict[Verdict, int]
    causes: dict[Cause, int]
    tablets: int
    skipped: int
    reviews: dict[str, int]
    lots: tuple[str, ...]
    model_digests: tuple[str, ...]
    events: tuple[Event, ...]

    def to_json(self) -> dict[str, Any]:
        """Convert the summary to plain data.

        Returns:
            What `pvedge log --json` prints.

        Example:
            >>> print(json.dumps(log.summary().to_json()))
        """
        return vars(self) | {"events": [vars(event) for event in self.events]}


@dataclass(frozen=True)
class _Filter:
    """A period or a lot, as an SQL condition and its parameters."""

    values: dict[str, str]

    @classmethod
    def of(cls, since: Moment, until: Moment, lot: str | None) -> "_Filter":
        moments = {"since": since, "until": until}
        values = {name: _timestamp(each) for name, each in moments.items() if each is not None}
        if len(values) == 2 and values["since"] >= values["until"]:
            raise PvedgeError(f"no time lies from {values['since']} to {values['until']}: give a later end")
        return cls(values if lot is None else values | {"lot": storable(lot)})

    def sql(self, table: str) -> str:
        """The condition on a table that has a `time` and a `lot`."""
        return " AND ".join(f"{table}.{_CONDITIONS[name]}" for name in self.values) or "1"


class InspectionLog:
    """Reads a station's log, and adds decisions to it. The station may be running.

    Args:
        path: The log that a `Station` or `pvedge watch` wrote.

    Raises:
        LogError: The file is missing, damaged, from a newer pvedge, or not a pvedge log.

    Example:
        >>> with pvedge.InspectionLog("line.db") as log:
        ...     print(log.summary(lot="L42").counts["defective"])
    """

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self._connection = open_log(path)

    def summary(self, *, since: Moment = None, until: Moment = None, lot: str | None = None) -> LogSummary:
        """Count the records and events of a period or a lot.

        Args:
            since: The start: a datetime, an ISO date or time (UTC by default), or an age such as "8h".
            until: The first moment that is left out, in the same forms.
            lot: Only this lot.

        Returns:
            The counts, from one consistent snapshot of the log.

        Raises:
            LogError: The log cannot be read.
            PvedgeError: A time is malformed, or `since` is not before `until`.

        Example:
            >>> print(log.summary(since="8h").causes)
        """
        selection = _Filter.of(since, until, lot)
        self._connection.execute("BEGIN")
        with log_errors(self.path, "read"), self._connection:
            return self._summary(selection)

    def records(
        self, *, since: Moment = None, until: Moment = None, lot: str | None = None, undecided: bool = False
    ) -> Iterator[tuple[Record, ReviewDecision | None]]:
        """Read the records of a period or a lot, oldest first.

        Args:
            since: The start: a datetime, an ISO date or time (UTC by default), or an age such as "8h".
            until: The first moment that is left out, in the same forms.
            lot: Only this lot.
            undecided: Only the reviews that wait for a decision.

        Yields:
            Each record, with its latest decision or None.

        Raises:
            LogError: The log cannot be read.
            PvedgeError: A time is malformed, or `since` is not before `until`.

        Example:
            >>> for record, _ in log.records(undecided=True):
            ...     print(record.id, record.picture)
        """
        selected = [*self._columns().values(), "decision", "person", "decisions.time", "note"]
        rows = self._rows(selected, _Filter.of(since, until, lot), undecided)
        with log_errors(self.path, "read"):
            for row in rows:
                yield row_record(row), ReviewDecision(*row[-4:]) if row[-4] else None

    def write_csv(
        self,
        output: StrPath,
        *,
        since: Moment = None,
        until: Moment = None,
        lot: str | None = None,
        undecided: bool = False,
    ) -> None:
        """Write a CSV with one row for each record and its latest decision.

        Args:
            output: The file to write.
            since: The start: a datetime, an ISO date or time (UTC by default), or an age such as "8h".
            until: The first moment that is left out, in the same forms.
            lot: Only this lot.
            undecided: Only the reviews that wait for a decision.

        Raises:
            LogError: The log cannot be read.
            PvedgeError: A time is malformed, or `since` is not before `until`, or `output` is the log itself.

        Example:
            >>> log.write_csv("L42.csv", lot="L42")
        """
        check_output(output, *log_files(self.path))
        columns = self._columns() | _CSV_COLUMNS
        columns["cause"] = columns.pop("cause")  # Last, for spreadsheets that read the others by position.
        rows = self._rows(columns.values(), _Filter.of(since, until, lot), undecided)
        header: list[list[Cell]] = [[*columns]]
        with log_errors(self.path, "read"):
            write_csv(chain(header, rows), output)

    def decide(
        self,
        record_id: int,
        decision: Literal["accept", "reject"],
        *,
        person: str | None = None,
        note: str | None = None,
    ) -> ReviewDecision:
        """Add a person's decision on a `review`. The latest one counts, and earlier ones are kept.

        Args:
            record_id: The record's `id`.
            decision: "accept" or "reject".
            person: Who decides. By default, the logged-in user.
            note: Why.

        Returns:
            The decision as it was stored.

        Raises:
            LogError: The log cannot be written.
            PvedgeError: There is no such record, it is not a `review`, or `decision` is another word.

        Example:
            >>> log.decide(17, "reject", note="chipped edge")
        """
        if decision not in ("accept", "reject"):
            raise PvedgeError(f"{decision!r} is no decision: give accept or reject")
        made = ReviewDecision(decision, (person or "").strip() or _user(), timestamp(), note)
        with log_errors(self.path, "write"), transaction(self._connection):
            query = "SELECT verdict FROM inspections WHERE id = ?"
            row = self._connection.execute(query, (str(record_id),)).fetchone()
            if row != ("review",):
                found = f"record {record_id} is {row[0]}" if row else f"there is no record {record_id}"
                raise PvedgeError(f"{found}, and only a review takes a decision: `--undecided` lists them")
            values = map(storable, (record_id, made.time, decision, made.person, note))
            self._connection.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)", tuple(values))
        return made

    def close(self) -> None:
        """Close the log. Leaving a `with` block calls this.

        Example:
            >>> log.close()
        """
        self._connection.close()

    def __enter__(self) -> "InspectionLog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _columns(self) -> dict[str, str]:
        with log_errors(self.path, "read"):
            return record_columns(self._connection)

    def _rows(self, columns: Iterable[str], selection: _Filter, undecided: bool) -> Iterator[Any]:
        only = "AND verdict = 'review' AND decision IS NULL" if undecided else ""
        selected, where = ", ".join(columns), selection.sql("inspections")
        query = f"SELECT {selected} FROM {_WITH_DECISIONS} WHERE {where} {only} ORDER BY inspections.id"
        with log_errors(self.path, "read"):
            return self._connection.execute(query, selection.values)

    def _summary(self, selection: _Filter) -> LogSummary:
        def ask(query: str, table: str) -> list[Any]:
            return self._connection.execute(query.format(selection.sql(table)), selection.values).fetchall()

        tallies = ", ".join(f"total(verdict = '{verdict}')" for verdict in WORST_FIRST)
        ((first, last, tablets, skipped, lots, digests, *counts),) = ask(
            "SELECT min(time), max(time), total(json_array_length(tablets)), total(skipped), "
            "json_group_array(DISTINCT lot), json_group_array(DISTINCT model_digest), "
            f"{tallies} FROM inspections WHERE {{}}",
            "inspections",
        )
        query = (
            f"SELECT decision, count(*) FROM {_WITH_DECISIONS} WHERE verdict = 'review' AND {{}} GROUP BY 1"
        )
        decided = dict(ask(query, "inspections"))
        cause = self._columns()["cause"]
        query = f"SELECT {cause}, count(*) FROM inspections WHERE {cause} NOTNULL AND {{}} GROUP BY 1"
        causes = dict(ask(f"{query} ORDER BY 2 DESC, 1", "inspections"))
        query = "SELECT kind, message, time, skipped FROM events WHERE {} ORDER BY id"
        events = [Event(*row) for row in ask(query, "events")]
        words = {"accepted": "accept", "rejected": "reject", "undecided": None}
        return LogSummary(
            parts=int(sum(counts)),
            first=first,
            last=last,
            counts=dict(zip(WORST_FIRST, map(int, counts), strict=True)),
            causes=causes,
            tablets=int(tablets),
            skipped=int(skipped) + sum(event.skipped for event in events),
            reviews={word: decided.get(decision, 0) for word, decision in words.items()},
            lots=tuple(each for each in json.loads(lots) if each is not None),
            model_digests=tuple(json.loads(digests)),
            events=tuple(event for event in events if event.kind not in ("started", "stopped")),
        )


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:  # As in a container that is run under a bare user id.
        raise PvedgeError("the logged-in user has no name: say who decides, with --by") from error


def _timestamp(moment: datetime | str) -> str:
    try:
        if isinstance(moment, str):
            if age := _AGE.fullmatch(moment):
                return timestamp(datetime.now(timezone.utc) - timedelta(**{_UNITS[age[2]]: float(age[1])}))
            moment = datetime.fromisoformat(moment.replace("Z", "+00:00"))
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc))
    except (ValueError, OverflowError):
        raise PvedgeError(
            f"{moment!r} is not a time: give one such as 2027-01-31, 2027-01-31T06:00+01:00 or 8h"
        ) from None
