"""The index of the files that a log has recorded. It is on disk, so memory does not grow with a folder."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pvedge._internal.files import StrPath
from pvedge.station.database import log_errors, open_log, transaction


class FileStat(NamedTuple):
    """A file's `stat` signature. While it is unchanged, the file need not be read again."""

    identity: str
    """Inode, size and mtime, which a rename does not change."""
    changed_ns: int

    @property
    def inode(self) -> str:
        return self.identity.partition(":")[0]

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStat":
        return cls(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_ctime_ns)


@dataclass(frozen=True)
class IndexedFile:
    """A row of the table `files`, committed in the same transaction as the file's record."""

    path: str
    stat: FileStat
    sha256: str | None
    frames: int = 0
    """For a video, the number of frames that have a record."""

    def same_content(self, other: "IndexedFile") -> bool:
        """Whether the content is the same: by hash, or by `stat` if neither file could be read."""
        return self.sha256 == other.sha256 and bool(self.sha256 or self.stat.identity == other.stat.identity)

    def write(self, connection: sqlite3.Connection) -> None:
        row = (os.fsencode(self.path), *self.stat, self.sha256, self.frames)
        connection.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)


class FileIndex:
    """Looks up and updates the table `files`. Each thread needs its own."""

    def __init__(self, log: StrPath) -> None:
        self._log = log
        self._connection = open_log(log)
        # Losing these writes only costs a re-read, so they need not wait for fsync.
        self._connection.execute("PRAGMA synchronous = NORMAL")

    def lookup(self, paths: Sequence[str]) -> dict[str, IndexedFile]:
        """The entries of those `paths` that are in the index."""
        entries = self._select(f"path IN ({','.join('?' * len(paths))})", [*map(os.fsencode, paths)])
        return {entry.path: entry for entry in entries}

    def with_identity(self, stat: FileStat) -> list[IndexedFile]:
        """The entries that may be the same file under another name."""
        return self._select("identity = ?", [stat.identity])

    def move(self, old: IndexedFile, new: IndexedFile) -> None:
        """Note that a recorded file was touched or renamed."""
        with log_errors(self._log, "write"), transaction(self._connection):
            self._connection.execute(
                "DELETE FROM files WHERE path = ? AND identity = ?",
                (os.fsencode(old.path), old.stat.identity),
            )
            new.write(self._connection)

    def close(self) -> None:
        self._connection.close()

    def _select(self, condition: str, values: Sequence[object]) -> list[IndexedFile]:
        with log_errors(self._log, "read"):
            rows = self._connection.execute(f"SELECT * FROM files WHERE {condition}", values).fetchall()
        return [
            IndexedFile(os.fsdecode(path), FileStat(identity, changed_ns), sha256, frames)
            for path, identity, changed_ns, sha256, frames in rows
        ]
