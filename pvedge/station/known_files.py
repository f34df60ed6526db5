"""Which files a log has recorded. It is all on disk, so memory does not grow with a folder."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pvedge._internal.files import StrPath
from pvedge.station.database import log_errors, open_log, transaction


class Stamp(NamedTuple):
    """While this is the same, a file need not be read again."""

    identity: str
    """What a rename leaves as it was."""
    changed_ns: int

    @property
    def inode(self) -> str:
        return self.identity.partition(":")[0]

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_ctime_ns)


@dataclass(frozen=True)
class FileMark:
    """What a path held. It is committed with the record, so neither can exist without the other."""

    path: str
    stamp: Stamp
    sha256: str | None
    frames: int = 0
    """Of a video: how many have a record."""

    def holds_same(self, other: "FileMark") -> bool:
        """Of two files that could not be read, only the stamps can tell."""
        return self.sha256 == other.sha256 and bool(
            self.sha256 or self.stamp.identity == other.stamp.identity
        )

    def write(self, connection: sqlite3.Connection) -> None:
        row = (os.fsencode(self.path), *self.stamp, self.sha256, self.frames)
        connection.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)


class KnownFiles:
    """A connection for one thread."""

    def __init__(self, log: StrPath) -> None:
        self._log = log
        self._connection = open_log(log)
        # What is written here only spares a second reading, so it need not wait for the disk.
        self._connection.execute("PRAGMA synchronous = NORMAL")

    def at(self, paths: Sequence[str]) -> dict[str, FileMark]:
        """The marks of those `paths` that have one."""
        marks = self._select(f"path IN ({','.join('?' * len(paths))})", [*map(os.fsencode, paths)])
        return {mark.path: mark for mark in marks}

    def alike(self, stamp: Stamp) -> list[FileMark]:
        """The marks of what may be the same file under another name."""
        return self._select("identity = ?", [stamp.identity])

    def move(self, old: FileMark, new: FileMark) -> None:
        """Note that a recorded file was touched or renamed."""
        with log_errors(self._log, "write"), transaction(self._connection):
            self._connection.execute(
                "DELETE FROM files WHERE path = ? AND identity = ?",
                (os.fsencode(old.path), old.stamp.identity),
            )
            new.write(self._connection)

    def close(self) -> None:
        self._connection.close()

    def _select(self, condition: str, values: Sequence[object]) -> list[FileMark]:
        with log_errors(self._log, "read"):
            rows = self._connection.execute(f"SELECT * FROM files WHERE {condition}", values).fetchall()
        return [
            FileMark(os.fsdecode(path), Stamp(identity, changed_ns), sha256, frames)
            for path, identity, changed_ns, sha256, frames in rows
        ]
