"""The system's news of a folder, which comes at once but not from every kind of disk."""

import os
import time
from collections import Counter
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from pvedge.station.sources.arrivals import SETTLE_S, Arrival, Arrivals
from pvedge.station.sources.tree import Tree, grace_s, stamp_of

MOST_RENAMES = 2000

_AFTER_CLOSE_S = 0.02  # Long enough for a rename that follows at once.
_WHILE_OPEN_S = 30.0  # A file that is kept open is whole, or given up, once it has been still for so long.


class Notices(FileSystemEventHandler):
    """Raises `OSError` if the system has no room for another watch."""

    def __init__(self, tree: Tree, arrivals: Arrivals) -> None:
        self._tree, self._arrivals = tree, arrivals
        self._open: Counter[str] = Counter()  # A reader may come and go while the writer is still at work.
        self._written: set[str] = set()
        self._renames = 0
        self._doubled_until = 0.0
        self._observer = self._observe()

    @property
    def alive(self) -> bool:
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def renew_if_worn(self) -> None:
        """watchdog 6, the last for Python 3.10, remembers every rename for as long as it watches."""
        if self._renames >= MOST_RENAMES:
            self._doubled_until = time.monotonic() + 4 * SETTLE_S
            worn, self._observer, self._renames = self._observer, self._observe(), 0
            time.sleep(SETTLE_S)  # It still holds news from before the new one began.
            _stop(worn)

    def close(self) -> None:
        _stop(self._observer)

    def dispatch(self, event: FileSystemEvent) -> None:
        if event.is_directory:
            return
        kind, source = event.event_type, os.fsdecode(event.src_path)
        path = os.fsdecode(event.dest_path) or source
        self._renames += kind == "moved"
        was_open = source in self._open
        if kind == "closed_no_write" and self._open[source] > 1:
            self._open[source] -= 1
            return
        if kind in ("closed", "closed_no_write", "deleted", "moved"):
            del self._open[source]
        writes = int(source in self._written)  # A file may be opened for writing, and closed as it was.
        if kind in ("closed", "deleted", "moved"):
            self._written.discard(source)
        if kind == "moved":
            renamed = self._arrivals.drop(source)
            writes = max(renamed.writes if renamed else 0, 1)
        if time.monotonic() < self._doubled_until:  # Two observers tell of each write.
            writes = 0
        if kind == "deleted" or not self._tree.wants(path):
            return
        if kind == "opened":
            self._open[path] += 1
            if self._arrivals.get(path) and _is_empty(path):  # A camera may open it long before it writes.
                self._expect(path, _WHILE_OPEN_S)
        elif kind == "moved" and was_open:
            self._open[path] = 1
            self._expect(path, _WHILE_OPEN_S)
        elif kind in ("closed", "moved"):
            now = time.monotonic()
            self._arrivals.put(Arrival(path, now + max(_AFTER_CLOSE_S, grace_s(path)), now, writes=writes))
        elif kind == "modified" and was_open:
            self._written.add(path)
            self._expect(path, _WHILE_OPEN_S)
        elif kind == "closed_no_write":
            self._shorten(path)
        elif not self._arrivals.get(path):
            self._expect(path, SETTLE_S)

    def _observe(self) -> BaseObserver:
        observer = Observer()
        observer.schedule(self, str(Path(self._tree.root)), recursive=True)
        observer.start()
        return observer

    def _expect(self, path: str, wait_s: float) -> None:
        now, held = time.monotonic(), self._arrivals.get(path)
        if not (held and held.due > now + wait_s / 2):  # One entry serves a thousand writes.
            self._arrivals.put(
                Arrival(
                    path, now + max(wait_s, grace_s(path)), now, None if wait_s > SETTLE_S else stamp_of(path)
                )
            )

    def _shorten(self, path: str) -> None:
        """It was open only to be read, so no writer's close will end its wait."""
        now, held = time.monotonic(), self._arrivals.get(path)
        if held and held.stamp is None and held.due > now + SETTLE_S:
            self._arrivals.put(Arrival(path, now + max(SETTLE_S, grace_s(path)), now, stamp_of(path)))


def _is_empty(path: str) -> bool:
    try:
        return not Path(path).stat().st_size
    except OSError:
        return False


def _stop(observer: BaseObserver) -> None:
    observer.stop()
    observer.join()
