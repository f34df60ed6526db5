"""Watching a folder: file system events where there are any, and periodic scans for what they miss."""

import os
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from pvedge.station.file_index import FileIndex
from pvedge.station.sources.context import SourceContext
from pvedge.station.sources.pending import SETTLE_S, PendingFile, PendingFiles
from pvedge.station.sources.scanner import FolderScanner, IgnoredFiles, grace_s, stat_of

MAX_RENAMES = 2000

_AFTER_CLOSE_S = 0.02  # Long enough for a rename that follows at once.
_WHILE_OPEN_S = 30.0  # A file that stays open is read once it has been unchanged for this long.

_CHECK_S = 0.5
_SCAN_SHARE = 0.01  # Of one core: the more files there are, the rarer the scans.


class FileEventHandler(FileSystemEventHandler):
    """Turns watchdog's events into pending files. Raises `OSError` at the system's limit of watches."""

    def __init__(self, scanner: FolderScanner, pending: PendingFiles) -> None:
        self._scanner, self._pending = scanner, pending
        self._open: Counter[str] = Counter()  # A reader may come and go while the writer is still at work.
        self._written: set[str] = set()
        self._renames = 0
        self._doubled_until = 0.0
        self._observer = self._observe()

    @property
    def alive(self) -> bool:
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def restart_if_leaking(self) -> None:
        """Replace the observer after many renames: watchdog 6, the last for Python 3.10, leaks on each."""
        if self._renames >= MAX_RENAMES:
            self._doubled_until = time.monotonic() + 4 * SETTLE_S
            old, self._observer, self._renames = self._observer, self._observe(), 0
            time.sleep(SETTLE_S)  # Let it deliver the events from before the new one started.
            _stop(old)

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
            renamed = self._pending.drop(source)
            writes = max(renamed.writes if renamed else 0, 1)
        if time.monotonic() < self._doubled_until:  # Both observers report each write.
            writes = 0
        if kind == "deleted" or not self._scanner.wants(path):
            return
        if kind == "opened":
            self._open[path] += 1
            if self._pending.get(path) and _is_empty(path):  # A camera may open it long before it writes.
                self._expect(path, _WHILE_OPEN_S)
        elif kind == "moved" and was_open:
            self._open[path] = 1
            self._expect(path, _WHILE_OPEN_S)
        elif kind in ("closed", "moved"):
            now = time.monotonic()
            self._pending.put(PendingFile(path, now + max(_AFTER_CLOSE_S, grace_s(path)), now, writes=writes))
        elif kind == "modified" and was_open:
            self._written.add(path)
            self._expect(path, _WHILE_OPEN_S)
        elif kind == "closed_no_write":
            self._shorten(path)
        elif not self._pending.get(path):
            self._expect(path, SETTLE_S)

    def _observe(self) -> BaseObserver:
        observer = Observer()
        observer.schedule(self, str(Path(self._scanner.root)), recursive=True)
        observer.start()
        return observer

    def _expect(self, path: str, wait_s: float) -> None:
        now, held = time.monotonic(), self._pending.get(path)
        if not (held and held.due > now + wait_s / 2):  # One entry serves a thousand writes.
            self._pending.put(
                PendingFile(
                    path, now + max(wait_s, grace_s(path)), now, None if wait_s > SETTLE_S else stat_of(path)
                )
            )

    def _shorten(self, path: str) -> None:
        """Shorten the wait of a file that was only opened for reading, as no writer's close will come."""
        now, held = time.monotonic(), self._pending.get(path)
        if held and held.stat is None and held.due > now + SETTLE_S:
            self._pending.put(PendingFile(path, now + max(SETTLE_S, grace_s(path)), now, stat_of(path)))


def _is_empty(path: str) -> bool:
    try:
        return not Path(path).stat().st_size
    except OSError:
        return False


def _stop(observer: BaseObserver) -> None:
    observer.stop()
    observer.join()


class FolderWatcher:
    """Fills `pending` from its own thread, starting with the files that are already there."""

    def __init__(
        self,
        name: str,
        scanner: FolderScanner,
        pending: PendingFiles,
        ignored: IgnoredFiles,
        context: SourceContext,
    ) -> None:
        self.failure: BaseException | None = None
        self._name, self._scanner, self._pending, self._context = name, scanner, pending, context
        self._ignored = ignored
        self._events: FileEventHandler | None = None
        self._identity: tuple[int, int] | None = None
        self._next_scan = 0.0
        self._warned: set[str] = set()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pvedge-watcher", daemon=True)
        self.scanned = threading.Event()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with closing(FileIndex(self._context.log)) as index:
                self._poll(index)
                self.scanned.set()
                while not self._closing.wait(_CHECK_S):
                    self._poll(index)
        except BaseException as error:  # It is raised again in the thread that watches.
            self.failure = error
        finally:
            self.scanned.set()
            self._unsubscribe()

    def _poll(self, index: FileIndex) -> None:
        try:
            os.scandir(self._scanner.root).close()
            status = os.stat(self._scanner.root)  # noqa: PTH116
        except OSError as error:
            self._unsubscribe()
            self._context.lost(f"cannot read {self._name} ({error.strerror}): check that it is mounted")
            return
        identity = (status.st_dev, status.st_ino)
        fresh = identity != self._identity or bool(self._events and not self._events.alive)
        if fresh:
            if self._identity:
                self._warn(f"{self._name} is another folder than before: check that its disk is mounted")
            self._subscribe()
            self._identity = identity
            self._context.found(self._name)
        elif self._events:
            with suppress(OSError):  # At the system's limit of watches: the old observer carries on.
                self._events.restart_if_leaking()
        if fresh or time.monotonic() >= self._next_scan:
            started_s = time.thread_time()
            self._pending.add(self._scanner.scan(index, self._unreadable, self._ignored, live=not fresh))
            self._next_scan = time.monotonic() + (time.thread_time() - started_s) / _SCAN_SHARE

    def _subscribe(self) -> None:
        self._unsubscribe()
        try:
            self._events = FileEventHandler(self._scanner, self._pending)
        except OSError as error:
            self._warn(f"new files are found only by scanning, which is slower ({error.strerror})")

    def _unsubscribe(self) -> None:
        if self._events:
            self._events.close()
        self._events = self._identity = None

    def _unreadable(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warn(f"cannot read {error.filename} ({error.strerror}): its photos get no record")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._context.warn(message)
