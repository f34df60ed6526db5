"""The files that may be new, each held until its writer seems to have finished."""

import heapq
import itertools
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pvedge.station.known_files import Stamp

SETTLE_S = 0.25
"""How long a file must stay unchanged, where nothing tells that it was closed."""
PATIENCE_S = 5.0
"""How long one that does not decode must stay unchanged before it is a retake."""


@dataclass
class Arrival:
    path: str
    due: float
    since: float
    """When it was last known to change."""
    stamp: Stamp | None = None
    """It waits again if it differs from this when it is due. None for a file whose writer has closed it."""
    live: bool = True
    """False for a file from before the start, whose deadline cannot be counted from its arrival."""
    writes: int = 0
    """How often a writer was seen to finish it."""
    first: Stamp | None = None
    """As it was when it was first seen."""
    settled: bool = False
    """Whether it stayed as `first` for so long that it was whole."""

    def was_overwritten(self, stamp: Stamp) -> bool:
        """Whether the file, which now has `stamp`, held another photo while it waited."""
        first = self.first or stamp
        return (
            self.writes > 1
            or first.inode != stamp.inode
            or (self.settled and first.identity != stamp.identity)
        )


class Arrivals:
    """Thread-safe. A path is held once: later news of it replaces the earlier, but keeps its history."""

    def __init__(self) -> None:
        self._by_path: dict[str, Arrival] = {}
        self._heap: list[tuple[float, int, Arrival]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._by_path)

    def get(self, path: str) -> Arrival | None:
        return self._by_path.get(path)

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if held := self._by_path.get(arrival.path):
                writes = held.writes + arrival.writes
                arrival = replace(arrival, writes=writes, first=held.first, settled=held.settled)
            self._by_path[arrival.path] = arrival = replace(arrival, first=arrival.first or arrival.stamp)
            heapq.heappush(self._heap, (arrival.due, next(self._numbers), arrival))
            self._changed.notify()

    def add(self, arrivals: Sequence[Arrival]) -> None:
        """As `put`, but news that is held already stands, unless the file has changed since."""
        with self._changed:
            for arrival in arrivals:
                held = self._by_path.get(arrival.path)
                if held is None or held.stamp not in (None, arrival.stamp):
                    self.put(arrival)
                elif held.first == arrival.stamp and held.due <= time.monotonic():
                    held.settled = True

    def drop(self, path: str) -> Arrival | None:
        with self._changed:
            return self._by_path.pop(path, None)

    def take(self, timeout_s: float) -> Arrival | None:
        """The one that has been due for longest."""
        until = time.monotonic() + timeout_s
        with self._changed:
            while True:
                now = time.monotonic()
                while self._heap and self._heap[0][0] <= now:
                    arrival = heapq.heappop(self._heap)[2]
                    if self._by_path.get(arrival.path) is arrival:
                        return self._by_path.pop(arrival.path)
                if now >= until:
                    return None
                self._changed.wait(min(until, self._heap[0][0] if self._heap else until) - now)
