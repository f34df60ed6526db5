"""Files that may be new, each held until its writer seems to have finished."""

import heapq
import itertools
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pvedge.station.file_index import FileStat

SETTLE_S = 0.25
"""How long a file must stay unchanged when no close event says that it is complete."""
WRITE_TIMEOUT_S = 5.0
"""How long a file that does not decode must stay unchanged before it is a retake."""


@dataclass
class PendingFile:
    path: str
    due: float
    since: float
    """When it was last known to change."""
    stat: FileStat | None = None
    """If the file differs from this when due, it waits again. None once its writer has closed it."""
    live: bool = True
    """False for a file from before the start, whose deadline cannot be counted from its arrival."""
    writes: int = 0
    """How often a writer was seen to finish it."""
    first: FileStat | None = None
    """Its `stat` when it was first seen."""
    settled: bool = False
    """Whether it stayed as `first` long enough to count as complete."""

    def was_overwritten(self, stat: FileStat) -> bool:
        """Whether the file, which now has `stat`, held another photo while it waited."""
        first = self.first or stat
        return (
            self.writes > 1 or first.inode != stat.inode or (self.settled and first.identity != stat.identity)
        )


class PendingFiles:
    """A thread-safe debounce queue of paths.

    A path is in it once: a later event replaces its entry, but keeps its history.
    """

    def __init__(self) -> None:
        self._by_path: dict[str, PendingFile] = {}
        self._heap: list[tuple[float, int, PendingFile]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._by_path)

    def get(self, path: str) -> PendingFile | None:
        return self._by_path.get(path)

    def put(self, file: PendingFile) -> None:
        with self._changed:
            if held := self._by_path.get(file.path):
                writes = held.writes + file.writes
                file = replace(file, writes=writes, first=held.first, settled=held.settled)
            self._by_path[file.path] = file = replace(file, first=file.first or file.stat)
            heapq.heappush(self._heap, (file.due, next(self._numbers), file))
            self._changed.notify()

    def add(self, pending: Sequence[PendingFile]) -> None:
        """As `put`, but an existing entry stays unless the file has changed since."""
        with self._changed:
            for file in pending:
                held = self._by_path.get(file.path)
                if held is None or held.stat not in (None, file.stat):
                    self.put(file)
                elif held.first == file.stat and held.due <= time.monotonic():
                    held.settled = True

    def drop(self, path: str) -> PendingFile | None:
        with self._changed:
            return self._by_path.pop(path, None)

    def take(self, timeout_s: float) -> PendingFile | None:
        """Remove and return the most overdue file; None after `timeout_s`."""
        until = time.monotonic() + timeout_s
        with self._changed:
            while True:
                now = time.monotonic()
                while self._heap and self._heap[0][0] <= now:
                    file = heapq.heappop(self._heap)[2]
                    if self._by_path.get(file.path) is file:
                        return self._by_path.pop(file.path)
                if now >= until:
                    return None
                self._changed.wait(min(until, self._heap[0][0] if self._heap else until) - now)
