"""The SQLite file that is a log: opening it, and turning records into rows and back."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from pvedge._internal.files import StrPath, check_writable
from pvedge.errors import LogError, first_line
from pvedge.station.records import RECORD_COLUMNS, LoggedTablet, Record

SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"pved", "big")

_BUSY_S = 30
# A station has four connections, and the default caches of each would go on growing by megabytes.
_CACHE_KIB = 256
_CACHED_STATEMENTS = 16
_JSON_COLUMNS: dict[str, msgspec.json.Decoder[Any]] = {
    "tablets": msgspec.json.Decoder(tuple[LoggedTablet, ...]),
    "drift": msgspec.json.Decoder(tuple[str, ...]),
}


@contextmanager
def log_errors(path: StrPath, action: str) -> Iterator[None]:
    """Turn SQLite's exceptions into a one-line `LogError`."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise LogError(
            f"cannot {action} the log {path} ({first_line(error)}): check the disk's free space, "
            "and the permissions of the file and its folder"
        ) from error
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise LogError(
            f"{path} is damaged or not a pvedge log ({first_line(error)}): give another file"
        ) from error


def log_files(path: StrPath) -> list[str]:
    """The log, with its WAL, shared-memory and lock files."""
    return [os.path.realpath(path) + ending for ending in ("", "-wal", "-shm", ".lock")]


def open_log(path: StrPath) -> sqlite3.Connection:
    """A connection to an existing log. Any other file is refused untouched."""
    if not Path(path).is_file() or _is_blank(path):
        raise LogError(f"no log at {path}: `pvedge watch --log` makes one")
    with log_errors(path, "open"):
        connection = _connect(path, "rw")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    return connection


@contextmanager
def locked_log(path: StrPath) -> Iterator[None]:
    """Create or migrate the log, and lock other stations out of it."""
    check_writable(path)
    _is_blank(path)  # Another program's file gets no lock beside it.
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # SQLite's own lock works on every system, and a killed process cannot leave it behind.
    with log_errors(path, "open"):
        lock = sqlite3.connect(f"{os.path.realpath(path)}.lock", timeout=1, check_same_thread=False)
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise LogError(
                f"{path} is in use by another station ({first_line(error)}): give each its own log"
            ) from error
        _migrate(path)
        yield


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """A write transaction, rolled back on an exception."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def storable(value: Any) -> Any:
    """Escape what SQLite's text cannot hold: a file name that is not UTF-8, or a NUL in a barcode."""
    if not isinstance(value, str):
        return value
    return value.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def record_columns(connection: sqlite3.Connection) -> dict[str, str]:
    """The SQL for each of `RECORD_COLUMNS`. Reading does not migrate a log, so some may be missing."""
    present = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('inspections')")}
    return {name: f"inspections.{name}" if name in present else "NULL" for name in RECORD_COLUMNS}


def record_row(record: Record) -> dict[str, Any]:
    """The values of `RECORD_COLUMNS`."""
    row = {name: storable(getattr(record, name)) for name in RECORD_COLUMNS}
    return row | {name: msgspec.json.encode(row[name]).decode() for name in _JSON_COLUMNS}


def row_record(row: Sequence[Any]) -> Record:
    """The record in a row that starts with `RECORD_COLUMNS`."""
    values = dict(zip(RECORD_COLUMNS, row, strict=False))
    for name, decoder in _JSON_COLUMNS.items():
        values[name] = decoder.decode(values[name])
    return Record(**values)


def _connect(path: StrPath, mode: str) -> sqlite3.Connection:
    file = Path(os.path.realpath(path))
    # SQLite creates files to read a WAL database. A read-only log without a WAL is complete as it is.
    if not (Path(f"{file}-wal").exists() or (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK))):
        mode = "ro&immutable=1"
    address = f"{file.as_uri()}?mode={mode}"
    return sqlite3.connect(
        address,
        timeout=_BUSY_S,
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=_CACHED_STATEMENTS,
    )


def _is_blank(path: StrPath) -> bool:
    """Whether there is nothing at `path` yet. Raises unless it is that, or a log that this pvedge reads."""
    if not Path(path).exists():
        return True
    # Leave the file untouched: "rw" would checkpoint an existing WAL, and "ro" would leave a new one.
    mode = "ro" if Path(f"{os.path.realpath(path)}-wal").exists() else "rw"
    with log_errors(path, "open"), closing(_connect(path, mode)) as connection:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    # SQLite takes any file of one byte for an empty database.
    if not (application or version or tables or Path(path).stat().st_size == 1):
        return True
    if application != APPLICATION_ID:
        raise LogError(f"{path} is another program's file, not a pvedge log: give another file")
    if version > SCHEMA_VERSION:
        raise LogError(
            f"{path} has schema version {version}, and this pvedge reads up to {SCHEMA_VERSION}: upgrade it"
        )
    return False


def _migrate(path: StrPath) -> None:
    """Apply the missing schema steps in one transaction, so that a failure leaves the log as it was."""
    with suppress(FileExistsError):  # SQLite gives the journal the same permissions.
        Path(os.path.realpath(path)).touch(0o600, exist_ok=False)
    action = "make" if _is_blank(path) else "upgrade"
    with log_errors(path, action), closing(_connect(path, "rw")) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        steps = [
            (files("pvedge.station") / "schema" / f"{number}.sql").read_text(encoding="utf-8")
            for number in range(version + 1, SCHEMA_VERSION + 1)
        ]
        if steps:
            pragmas = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
            connection.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {''.join(steps)} {pragmas} COMMIT;"
            )
