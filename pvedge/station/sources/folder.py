"""A folder that files are dropped into. Each version of each file is submitted once."""

import os
import time
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from pvedge.station.file_index import FileIndex, FileStat, IndexedFile
from pvedge.station.parts import Content, Part, file_content, file_sha256, sha256_of
from pvedge.station.pipeline import IncompleteFileError
from pvedge.station.records import Record
from pvedge.station.sources.context import TICK_S, SourceContext
from pvedge.station.sources.pending import SETTLE_S, WRITE_TIMEOUT_S, PendingFile, PendingFiles
from pvedge.station.sources.scanner import FolderScanner, IgnoredFiles, stat_of


def watch_folder(name: str, context: SourceContext) -> None:
    place = Path(name).absolute()
    with closing(FileIndex(context.log)) as index:
        while not context.pipeline.stopping:
            folder = _FolderSource(name, FolderScanner.at(place, context.log), index, context)
            if context.once:
                return folder.drain()
            folder.follow()
            folder.drain()
    return None


class _FolderSource:
    def __init__(self, name: str, scanner: FolderScanner, index: FileIndex, context: SourceContext) -> None:
        self._name, self._scanner, self._index, self._context = name, scanner, index, context
        self._pipeline = context.pipeline
        # Only a one-off run with no deadline waits for an incomplete file. Otherwise later parts go ahead.
        self._keeps_order = context.once and not context.pipeline.deadline_s
        self._pending = PendingFiles()
        self._ignored = IgnoredFiles(context.warn)
        self._in_flight: dict[str, IndexedFile] = {}
        self._incomplete: dict[str, PendingFile] = {}
        self._futures: list[tuple[Future[Record], IndexedFile, PendingFile]] = []

    def drain(self) -> None:
        """Scan and submit, until a scan finds nothing new."""
        while not self._pipeline.stopping:
            self._pending.add(self._scanner.scan(self._index, self._refuse, self._ignored, live=False))
            if not self._pending:
                self._ignored.flush()
                return
            while self._pending and not self._pipeline.stopping:
                self._step()
            self._pipeline.drain()
            self._collect()

    def follow(self) -> None:
        """Submit new files until the station stops, or the folder is a symlink that gets a new target."""
        from pvedge.station.sources.watcher import FolderWatcher

        with closing(
            FolderWatcher(self._name, self._scanner, self._pending, self._ignored, self._context)
        ) as watcher:
            watcher.scanned.wait()
            while self._scanner.is_current() and not (self._pipeline.stopping or watcher.failure):
                self._step()
        if watcher.failure:
            raise watcher.failure

    def _refuse(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError) or error.filename == self._scanner.root:
            self._context.lost(
                f"cannot read {error.filename} ({error.strerror}): check its disk and permissions"
            )

    def _step(self) -> None:
        file = self._pending.take(TICK_S)
        self._collect()
        if file is None:
            return
        stat, incomplete = stat_of(file.path), self._incomplete.pop(file.path, None)
        if incomplete and incomplete.stat == stat:  # Being found again must not reset its timeout.
            file = replace(file, since=incomplete.since)
        if stat:
            if not incomplete and file.was_overwritten(stat):
                self._context.warn(
                    f"{self._source(file.path)} was written again before it could be inspected, so any "
                    "earlier photo in it has no record: give each photo its own name"
                )
            self._admit(replace(file, writes=0, first=None, settled=False), stat)
        elif not (os.path.lexists(file.path) or self._indexed_at(file.path)):
            self._context.warn(f"{self._source(file.path)} was deleted or moved before it could be inspected")

    def _indexed_at(self, path: str) -> IndexedFile | None:
        return self._in_flight.get(path) or self._index.lookup([path]).get(path)

    def _source(self, path: str) -> str:
        return str(Path(self._name, path[len(self._scanner.root) :]))

    def _admit(self, file: PendingFile, stat: FileStat) -> None:
        path = file.path
        if file.stat not in (None, stat):
            return self._postpone(file, stat)
        before = self._indexed_at(path)
        # A write within one clock tick can leave `stat` unchanged, so a closed file is always read.
        if before and before.stat == file.stat:
            return None
        content = file_content(path)
        entry = IndexedFile(path, stat, sha256_of(content) or file_sha256(path))
        if stat_of(path) != stat:
            return self._postpone(file, stat)
        same = before if before and before.same_content(entry) else self._former_name(entry)
        if same is None:
            return self._submit(file, content, entry)
        if same.path in self._in_flight:  # It may yet turn out incomplete.
            wait([future for future, _, _ in self._futures])
            self._collect()
            return self._admit(file, stat)
        return self._index.move(same, entry)

    def _former_name(self, entry: IndexedFile) -> IndexedFile | None:
        """The entry of this file before a rename, if any. A copy or a hard link counts as a new part."""
        for other in (*self._in_flight.values(), *self._index.with_identity(entry.stat)):
            if (other.stat.identity, other.sha256) == (entry.stat.identity, entry.sha256):
                there = stat_of(other.path)
                if there is None or there.identity != entry.stat.identity:
                    return other
        return None

    def _postpone(self, file: PendingFile, stat: FileStat) -> None:
        now = time.monotonic()
        self._pending.add([replace(file, due=now + SETTLE_S, since=now, stat=stat)])

    def _submit(self, file: PendingFile, content: Content, entry: IndexedFile) -> None:
        file = replace(file, stat=entry.stat)
        part = Part(
            self._source(entry.path), content, index_entry=entry, unfinished=partial(self._unfinished, file)
        )
        future = self._pipeline.put(part, file.due if file.live else None)
        self._in_flight[entry.path] = entry
        self._futures.append((future, entry, file))

    def _unfinished(self, file: PendingFile) -> bool:
        while time.monotonic() < file.since + WRITE_TIMEOUT_S:
            if not self._keeps_order or self._pipeline.stopping or stat_of(file.path) != file.stat:
                return True
            time.sleep(TICK_S)
        return False

    def _collect(self) -> None:
        """Drop the files that are in the log by now, and queue the incomplete ones for a retry."""
        while self._futures and self._futures[0][0].done():
            future, entry, file = self._futures.pop(0)
            if self._in_flight.get(entry.path) is entry:
                del self._in_flight[entry.path]
            if isinstance(future.exception(), IncompleteFileError) and not self._keeps_order:
                self._incomplete[file.path] = file
                self._pending.add([replace(file, due=file.since + WRITE_TIMEOUT_S)])
