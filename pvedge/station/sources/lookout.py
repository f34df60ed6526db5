"""Keeping watch on a folder: notices where the system gives them, and scans for all that they miss."""

import os
import threading
import time
from contextlib import closing, suppress

from pvedge.station.known_files import KnownFiles
from pvedge.station.sources.arrivals import Arrivals
from pvedge.station.sources.feed import Feed
from pvedge.station.sources.ignored import IgnoredFiles
from pvedge.station.sources.notices import Notices
from pvedge.station.sources.tree import Tree

_CHECK_S = 0.5
_SCAN_SHARE = 0.01  # Of one core, so the more files there are, the rarer the scans.


class Lookout:
    """Fills `arrivals` from a thread of its own. What is there already goes in first."""

    def __init__(self, name: str, tree: Tree, arrivals: Arrivals, ignored: IgnoredFiles, feed: Feed) -> None:
        self.failure: BaseException | None = None
        self._name, self._tree, self._arrivals, self._feed = name, tree, arrivals, feed
        self._ignored = ignored
        self._notices: Notices | None = None
        self._identity: tuple[int, int] | None = None
        self._next_scan = 0.0
        self._warned: set[str] = set()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pvedge-lookout", daemon=True)
        self.scanned = threading.Event()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with closing(KnownFiles(self._feed.log)) as known:
                self._look(known)
                self.scanned.set()
                while not self._closing.wait(_CHECK_S):
                    self._look(known)
        except BaseException as error:  # It is raised again in the thread that watches.
            self.failure = error
        finally:
            self.scanned.set()
            self._forget()

    def _look(self, known: KnownFiles) -> None:
        try:
            os.scandir(self._tree.root).close()
            status = os.stat(self._tree.root)  # noqa: PTH116
        except OSError as error:
            self._forget()
            self._feed.lost(f"cannot read {self._name} ({error.strerror}): check that it is mounted")
            return
        identity = (status.st_dev, status.st_ino)
        fresh = identity != self._identity or bool(self._notices and not self._notices.alive)
        if fresh:
            if self._identity:
                self._warn(f"{self._name} is another folder than before: check that its disk is mounted")
            self._listen()
            self._identity = identity
            self._feed.found(self._name)
        elif self._notices:
            with suppress(OSError):  # No room for a second watch: the first goes on.
                self._notices.renew_if_worn()
        if fresh or time.monotonic() >= self._next_scan:
            started_s = time.thread_time()
            self._arrivals.add(self._tree.unknown(known, self._unreadable, self._ignored, live=not fresh))
            self._next_scan = time.monotonic() + (time.thread_time() - started_s) / _SCAN_SHARE

    def _listen(self) -> None:
        self._forget()
        try:
            self._notices = Notices(self._tree, self._arrivals)
        except OSError as error:
            self._warn(f"new files are found only by scanning, which is slower ({error.strerror})")

    def _forget(self) -> None:
        if self._notices:
            self._notices.close()
        self._notices = self._identity = None

    def _unreadable(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self._warn(f"cannot read {error.filename} ({error.strerror}): its photos get no record")

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._feed.warn(message)
