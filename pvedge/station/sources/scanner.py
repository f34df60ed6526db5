"""Scanning a folder for the photos that a log has not recorded yet."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from stat import S_ISREG

from pvedge.data.samples import first_few
from pvedge.errors import PvedgeError
from pvedge.imaging import formats, is_photo_name
from pvedge.station.database import log_files
from pvedge.station.file_index import FileIndex, FileStat
from pvedge.station.pictures import PICTURE_NAME, picture_folder
from pvedge.station.sources.pending import SETTLE_S, WRITE_TIMEOUT_S, PendingFile

# May be another station's log. Opening and closing it would release this process's POSIX locks on it.
_DATABASE = re.compile(r"(\.(db|sqlite3?|lock)|-wal|-shm)$", re.IGNORECASE)

# What rsync, Syncthing, Android, browsers and FTP servers call a file until it is whole.
_TEMPORARY = re.compile(
    r"(^|/)[.~]|(~|\.(tmp|temp|part|partial|filepart|crdownload|download|!sync|swp))(/|$)", re.IGNORECASE
)
# Some writers keep the extension last, but `lot7.part.jpg` may also be a photo's final name.
_MAYBE_TEMPORARY = re.compile(r"\.(tmp|part)\.\w+$", re.IGNORECASE)
# Pictures saved by any station are skipped, or two stations would inspect each other's for ever.
_KEPT_PICTURE = re.compile(f"/{PICTURE_NAME.pattern}$")
_LOOKUPS = 500
_DIGITS = re.compile(r"[0-9]+")


class IgnoredFiles:
    """Warns of photos that `inspect` would judge and a station skips, such as hidden or temporary files.

    Each is reported once, after it has stayed unchanged too long to be waiting for a rename.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._waiting: dict[tuple[str, FileStat | None], float] = {}
        self._reported: set[int] = set()  # Hashes, as there may be a text file beside every photo.

    def review(self, files: Iterable[tuple[str, FileStat | None]]) -> None:
        """Update with all the files that one scan skipped."""
        now, reported, waiting = time.monotonic(), set(), {}
        for file in files:
            if hash(file) in self._reported:
                reported.add(hash(file))
            else:
                waiting[file] = self._waiting.get(file, now)
        self._reported, self._waiting = reported, waiting
        self.flush(WRITE_TIMEOUT_S)

    def flush(self, least_age_s: float = 0) -> None:
        """Warn of the photos that were first seen at least `least_age_s` ago."""
        due = [file for file, since in self._waiting.items() if time.monotonic() >= since + least_age_s]
        for file in due:
            del self._waiting[file]
            self._reported.add(hash(file))
        if photos := sorted(path for path, stat in due if _may_be_photo(path, stat)):
            self._warn(
                f"no record for {first_few(photos)}: a photo must be a file, "
                "with a photo's name that is neither hidden nor temporary"
            )


def _may_be_photo(path: str, stat: FileStat | None) -> bool:
    if stat is None:  # A pipe, or a link to nothing.
        return os.path.lexists(path)
    if _DATABASE.search(path):
        return False
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return formats.format_of(file.read(formats.SIGNATURE_BYTES)) is not None
    except OSError:
        return False


def stat_of(path: str) -> FileStat | None:
    """None if `path` is missing, or is not a regular file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - A `Path` for each would double the time of a scan.
    except OSError:
        return None
    return FileStat.of(status) if S_ISREG(status.st_mode) else None


def grace_s(path: str) -> float:
    """How long to leave a complete file with a possibly temporary name, for its writer to rename it."""
    return WRITE_TIMEOUT_S if _MAYBE_TEMPORARY.search(path) else 0.0


@dataclass(frozen=True)
class FolderScanner:
    place: Path
    root: str
    """`place` with symlinks resolved, ending in a separator."""
    log_files: frozenset[str]
    """Never scanned: opening them would release SQLite's POSIX locks, and each record changes them."""

    @classmethod
    def at(cls, place: Path, log: Path) -> "FolderScanner":
        if _resolved(place) == _resolved(picture_folder(log)):
            raise PvedgeError(f"{place} holds this log's own pictures: give another log")
        return cls(place, _resolved(place), frozenset(log_files(log)))

    def is_current(self) -> bool:
        return _resolved(self.place) == self.root

    def wants(self, path: str) -> bool:
        name = self._name(path)
        return is_photo_name(name) and not (_TEMPORARY.search(name) or self._is_own(path))

    def scan(
        self, index: FileIndex, on_error: Callable[[OSError], None], ignored: IgnoredFiles, *, live: bool
    ) -> list[PendingFile]:
        """The new or changed files, in natural order (9 before 10)."""
        found, skipped = [], []
        paths = self._paths(on_error)
        while chunk := list(islice(paths, _LOOKUPS)):
            entries = index.lookup(chunk)
            for path in chunk:
                stat, index_entry = stat_of(path), entries.get(path)
                if index_entry and index_entry.stat == stat:
                    continue
                if stat and self.wants(path):
                    found.append((path, stat))
                elif not (self._is_own(path) or _is_system_name(self._name(path))):
                    skipped.append((path, stat))
        ignored.review(skipped)
        found.sort(key=lambda each: _DIGITS.sub(lambda number: number[0].zfill(20), each[0]))
        now, now_ns = time.monotonic(), time.time_ns()
        # A network share's clock may be wrong, so its times are trusted only for the initial backlog.
        ages_s = [0 if live else max((now_ns - stat.changed_ns) / 1e9, 0) for _, stat in found]
        due = now + max(SETTLE_S - min(ages_s, default=0), 0)  # The same for all, to keep their order.
        return [
            PendingFile(
                path, max(due, now + grace_s(path) - age_s), now - age_s, stat, live, settled=age_s > SETTLE_S
            )
            for (path, stat), age_s in zip(found, ages_s, strict=True)
        ]

    def _name(self, path: str) -> str:
        return path[len(self.root) :].replace(os.sep, "/")

    def _is_own(self, path: str) -> bool:
        return path in self.log_files or bool(_KEPT_PICTURE.search(path.replace(os.sep, "/")))

    def _paths(self, on_error: Callable[[OSError], None]) -> Iterator[str]:
        """Walk as `inspect` does: follow symlinks, and enter a folder once, by its real path if it can."""
        folders, links, seen = [(self.root, self.root)], list[str](), set()
        while folders or links:
            if not folders:
                link = min(links)  # The index is keyed by path, so every scan must choose the same link.
                links.remove(link)
                folders.append((link, _resolved(link)))
            folder, real = folders.pop()
            if real in seen or (real != self.root and self.root.startswith(real)):
                continue
            seen.add(real)
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        target = os.path.realpath(entry) if entry.is_symlink() else real + entry.name
                        if not (os.path.isdir(target) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112
                            if target not in self.log_files:
                                yield entry.path
                        elif _is_system_name(entry.name):
                            continue
                        elif entry.is_symlink():
                            links.append(entry.path)
                        else:
                            folders.append((entry.path, target + os.sep))
            except OSError as error:
                on_error(error)


def _is_system_name(name: str) -> bool:
    """Whether it is a thumbnail or the like, which `inspect` passes over whatever it holds."""
    return not is_photo_name(f"{name}/photo")


def _resolved(folder: Path | str) -> str:
    return os.path.realpath(folder).rstrip(os.sep) + os.sep
