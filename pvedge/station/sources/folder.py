"""A folder that files are dropped into. Each version of each file is submitted once."""

import os
import time
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from pvedge.station.conveyor import WithdrawnError
from pvedge.station.known_files import FileMark, KnownFiles, Stamp
from pvedge.station.parts import Content, Part, file_content, file_sha256, sha256_of
from pvedge.station.records import Record
from pvedge.station.sources.arrivals import PATIENCE_S, SETTLE_S, Arrival, Arrivals
from pvedge.station.sources.feed import TICK_S, Feed
from pvedge.station.sources.ignored import IgnoredFiles
from pvedge.station.sources.tree import Tree, stamp_of


def watch_folder(name: str, feed: Feed) -> None:
    place = Path(name).absolute()
    with closing(KnownFiles(feed.log)) as known:
        while not feed.conveyor.stopping:
            folder = _Folder(name, Tree.at(place, feed.log), known, feed)
            if feed.once:
                return folder.drain()
            folder.follow()
            folder.drain()
    return None


class _Folder:
    def __init__(self, name: str, tree: Tree, known: KnownFiles, feed: Feed) -> None:
        self._name, self._tree, self._known, self._feed = name, tree, known, feed
        self._conveyor = feed.conveyor
        # On a line, the next parts go ahead of a file in doubt; and a deadline would answer one that waited.
        self._keeps_order = feed.once and not feed.conveyor.deadline_s
        self._arrivals = Arrivals()
        self._ignored = IgnoredFiles(feed.warn)
        self._in_flight: dict[str, FileMark] = {}
        self._withdrawn: dict[str, Arrival] = {}
        self._answers: list[tuple[Future[Record], FileMark, Arrival]] = []

    def drain(self) -> None:
        """Until a scan finds nothing new."""
        while not self._conveyor.stopping:
            self._arrivals.add(self._tree.unknown(self._known, self._refuse, self._ignored, live=False))
            if not self._arrivals:
                self._ignored.flush()
                return
            while self._arrivals and not self._conveyor.stopping:
                self._step()
            self._conveyor.drain()
            self._collect()

    def follow(self) -> None:
        """Until the station stops, or the folder is a link that now leads to another."""
        from pvedge.station.sources.lookout import Lookout

        with closing(Lookout(self._name, self._tree, self._arrivals, self._ignored, self._feed)) as lookout:
            lookout.scanned.wait()
            while self._tree.is_current() and not (self._conveyor.stopping or lookout.failure):
                self._step()
        if lookout.failure:
            raise lookout.failure

    def _refuse(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError) or error.filename == self._tree.root:
            self._feed.lost(
                f"cannot read {error.filename} ({error.strerror}): check its disk and permissions"
            )

    def _step(self) -> None:
        arrival = self._arrivals.take(TICK_S)
        self._collect()
        if arrival is None:
            return
        stamp, withdrawn = stamp_of(arrival.path), self._withdrawn.pop(arrival.path, None)
        if withdrawn and withdrawn.stamp == stamp:  # Being found again must not renew its time of grace.
            arrival = replace(arrival, since=withdrawn.since)
        if stamp:
            if not withdrawn and arrival.was_overwritten(stamp):
                self._feed.warn(
                    f"{self._source(arrival.path)} was written again before it could be inspected, so any "
                    "earlier photo in it has no record: give each photo its own name"
                )
            self._admit(replace(arrival, writes=0, first=None, settled=False), stamp)
        elif not (os.path.lexists(arrival.path) or self._mark_of(arrival.path)):
            self._feed.warn(f"{self._source(arrival.path)} was deleted or moved before it could be inspected")

    def _mark_of(self, path: str) -> FileMark | None:
        return self._in_flight.get(path) or self._known.at([path]).get(path)

    def _source(self, path: str) -> str:
        return str(Path(self._name, path[len(self._tree.root) :]))

    def _admit(self, arrival: Arrival, stamp: Stamp) -> None:
        path = arrival.path
        if arrival.stamp not in (None, stamp):
            return self._postpone(arrival, stamp)
        before = self._mark_of(path)
        # A write within one tick of the clock can leave the stamp as it was, so a closed file is always read.
        if before and before.stamp == arrival.stamp:
            return None
        content = file_content(path)
        mark = FileMark(path, stamp, sha256_of(content) or file_sha256(path))
        if stamp_of(path) != stamp:
            return self._postpone(arrival, stamp)
        same = before if before and before.holds_same(mark) else self._former_name(mark)
        if same is None:
            return self._submit(arrival, content, mark)
        if same.path in self._in_flight:  # It may yet be withdrawn.
            wait([answer for answer, _, _ in self._answers])
            self._collect()
            return self._admit(arrival, stamp)
        return self._known.move(same, mark)

    def _former_name(self, mark: FileMark) -> FileMark | None:
        """A renamed file is the same part. A copy, or a second link, is another."""
        for other in (*self._in_flight.values(), *self._known.alike(mark.stamp)):
            if (other.stamp.identity, other.sha256) == (mark.stamp.identity, mark.sha256):
                there = stamp_of(other.path)
                if there is None or there.identity != mark.stamp.identity:
                    return other
        return None

    def _postpone(self, arrival: Arrival, stamp: Stamp) -> None:
        now = time.monotonic()
        self._arrivals.add([replace(arrival, due=now + SETTLE_S, since=now, stamp=stamp)])

    def _submit(self, arrival: Arrival, content: Content, mark: FileMark) -> None:
        arrival = replace(arrival, stamp=mark.stamp)
        part = Part(
            self._source(mark.path), content, mark=mark, unfinished=partial(self._unfinished, arrival)
        )
        answer = self._conveyor.put(part, arrival.due if arrival.live else None)
        self._in_flight[mark.path] = mark
        self._answers.append((answer, mark, arrival))

    def _unfinished(self, arrival: Arrival) -> bool:
        while time.monotonic() < arrival.since + PATIENCE_S:
            if not self._keeps_order or self._conveyor.stopping or stamp_of(arrival.path) != arrival.stamp:
                return True
            time.sleep(TICK_S)
        return False

    def _collect(self) -> None:
        """Forget what is in the log by now, and hold what was withdrawn for another try."""
        while self._answers and self._answers[0][0].done():
            answer, mark, arrival = self._answers.pop(0)
            if self._in_flight.get(mark.path) is mark:
                del self._in_flight[mark.path]
            if isinstance(answer.exception(), WithdrawnError) and not self._keeps_order:
                self._withdrawn[arrival.path] = arrival
                self._arrivals.add([replace(arrival, due=arrival.since + PATIENCE_S)])
