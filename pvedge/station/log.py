"""`pvedge.InspectionLog`: reading a station's log, and adding a person's decisions to it."""

import getpass
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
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
from pvedge.station.selection import Selection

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


@dataclass(frozen=True)
class Decision:
    """What a person made of a `review`. The record itself stays as it was."""

    decision: Literal["accept", "reject"]
    person: str
    time: str
    note: str | None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A period or a lot, in numbers."""

    parts: int
    first: str | None
    last: str | None
    counts: dict[Verdict, int]
    causes: dict[Cause, int]
    """Of the parts that are not normal, the commonest first. Records from schema 1 have none."""
    tablets: int
    skipped: int
    """Live frames that were never inspected."""
    reviews: dict[str, int]
    """How many are `accepted`, `rejected` and `undecided`."""
    lots: tuple[str, ...]
    model_digests: tuple[str, ...]
    events: tuple[Event, ...]
    """All but starts and stops, oldest first."""

    def to_json(self) -> dict[str, Any]:
        """The summary as `--json` prints it."""
        return vars(self) | {"events": [vars(event) for event in self.events]}


class InspectionLog:
    """A log, which a station may be writing at the same time.

    >>> with InspectionLog("line.db") as log:  # doctest: +SKIP
    ...     log.summary(lot="L42").counts["defective"]

    `since` and `until` are datetimes, ISO dates or times (UTC by default), or ages such as "8h".
    `until` is the first moment that is left out.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self._connection = open_log(path)

    def summary(self, *, since: Moment = None, until: Moment = None, lot: str | None = None) -> Summary:
        """Counts, as of one moment."""
        selection = Selection.of(since, until, lot)
        self._connection.execute("BEGIN")
        with log_errors(self.path, "read"), self._connection:
            return self._summary(selection)

    def records(
        self, *, since: Moment = None, until: Moment = None, lot: str | None = None, undecided: bool = False
    ) -> Iterator[tuple[Record, Decision | None]]:
        """Each record with the decision that stands, in order. `undecided` gives only the open reviews."""
        selected = [*self._columns().values(), "decision", "person", "decisions.time", "note"]
        rows = self._rows(selected, Selection.of(since, until, lot), undecided)
        with log_errors(self.path, "read"):
            for row in rows:
                yield row_record(row), Decision(*row[-4:]) if row[-4] else None

    def write_csv(
        self,
        output: StrPath,
        *,
        since: Moment = None,
        until: Moment = None,
        lot: str | None = None,
        undecided: bool = False,
    ) -> None:
        """One line for each record, with its decision."""
        check_output(output, *log_files(self.path))
        columns = self._columns() | _CSV_COLUMNS
        columns["cause"] = columns.pop("cause")  # Last, for spreadsheets that read the others by position.
        rows = self._rows(columns.values(), Selection.of(since, until, lot), undecided)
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
    ) -> Decision:
        """Add a decision on a `review`, by the logged-in user unless `person` is given. The latest stands."""
        if decision not in ("accept", "reject"):
            raise PvedgeError(f"{decision!r} is no decision: give accept or reject")
        made = Decision(decision, (person or "").strip() or _user(), timestamp(), note)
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
        self._connection.close()

    def __enter__(self) -> "InspectionLog":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _columns(self) -> dict[str, str]:
        with log_errors(self.path, "read"):
            return record_columns(self._connection)

    def _rows(self, columns: Iterable[str], selection: Selection, undecided: bool) -> Iterator[Any]:
        only = "AND verdict = 'review' AND decision IS NULL" if undecided else ""
        selected, where = ", ".join(columns), selection.sql("inspections")
        query = f"SELECT {selected} FROM {_WITH_DECISIONS} WHERE {where} {only} ORDER BY inspections.id"
        with log_errors(self.path, "read"):
            return self._connection.execute(query, selection.values)

    def _summary(self, selection: Selection) -> Summary:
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
        return Summary(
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
