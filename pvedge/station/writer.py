"""The connection through which a running station writes its log."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from pvedge._internal.files import StrPath
from pvedge.errors import LogError
from pvedge.model.baseline import Baseline
from pvedge.station.database import log_errors, log_files, open_log, record_row, storable, transaction
from pvedge.station.file_index import IndexedFile
from pvedge.station.monitors import FrameSignature
from pvedge.station.records import RECORD_COLUMNS, Event, Record

_WRITE_RECORD = (
    f"INSERT OR REPLACE INTO inspections ({', '.join(RECORD_COLUMNS)}) "
    f"VALUES ({', '.join(f':{name}' for name in RECORD_COLUMNS)})"
)


class LogWriter:
    """Everything is written inside `committing`, by one thread."""

    def __init__(self, path: StrPath) -> None:
        self._path = path
        self._connection = open_log(path)
        with log_errors(path, "open"):
            self._connection.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        # The log by the name that it was given, which may be a link, and its journal.
        names = [Path(path).absolute(), *map(Path, log_files(path)[1:3])]
        self._files = {name: name.stat() for name in names if name.exists()}
        self._size_bytes = 0
        self._displaced = False

    def check(self) -> None:
        """Raise if the log was deleted, moved or replaced. SQLite would go on writing regardless."""
        try:
            statuses = [name.stat() for name in self._files]
        except OSError:
            statuses = []
        if not (statuses and all(map(os.path.samestat, statuses, self._files.values()))):
            self._displaced = True
        elif statuses[0].st_size >= self._size_bytes:
            self._size_bytes = statuses[0].st_size
            return
        raise LogError(
            f"the log {self._path} was deleted, moved or replaced while in use: start the station again"
        )

    @contextmanager
    def committing(self) -> Iterator[None]:
        """A durable transaction: once it ends, its rows survive a power cut."""
        self.check()
        with log_errors(self._path, "write"), transaction(self._connection):
            yield

    def record(self, record: Record, entry: IndexedFile | None = None) -> Record:
        """Insert a record whose id is 0 under the next id. Any other replaces its own row."""
        cursor = self._connection.execute(_WRITE_RECORD, record_row(record) | {"id": record.id or None})
        if entry:
            entry.write(self._connection)
        return replace(record, id=cursor.lastrowid or 0)

    def event(self, event: Event, lot: str | None) -> None:
        row = map(storable, (event.time, lot, event.kind, event.message, event.skipped))
        self._connection.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", tuple(row))

    def save_baseline(self, digest: str, baseline: Baseline) -> None:
        row = (digest, msgspec.json.encode(baseline).decode())
        self._connection.execute("INSERT INTO baselines VALUES (?, ?)", row)

    def load_baseline(self, digest: str) -> Baseline | None:
        with log_errors(self._path, "read"):
            query = "SELECT baseline FROM baselines WHERE model_digest = ?"
            row = self._connection.execute(query, (digest,)).fetchone()
            return msgspec.json.decode(row[0], type=Baseline) if row else None

    def last_id(self) -> int:
        with log_errors(self._path, "read"):
            return int(self._connection.execute("SELECT max(id) FROM inspections").fetchone()[0] or 0)

    def last_time(self) -> str | None:
        """The time of the latest record or event."""
        latest = [
            f"SELECT * FROM (SELECT time FROM {table} ORDER BY id DESC LIMIT 1)"
            for table in ("inspections", "events")
        ]
        with log_errors(self._path, "read"):
            return max((time for (time,) in self._connection.execute(" UNION ".join(latest))), default=None)

    def last_picture(self) -> FrameSignature:
        with log_errors(self._path, "read"):
            return FrameSignature(*self._connection.execute("SELECT * FROM last_picture").fetchone())

    def save_last_picture(self, signature: FrameSignature) -> None:
        self._connection.execute("UPDATE last_picture SET sha256 = ?, tablets_digest = ?", signature)

    def close(self) -> None:
        if self._displaced:
            # SQLite would leave its journal behind: a moved log would lack the latest records, and
            # whichever file took the log's name would be given them.
            with suppress(sqlite3.Error):
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._connection.close()
