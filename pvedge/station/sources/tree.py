"""Which files below a folder are parts, and which of them a log does not know."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pvedge.errors import PvedgeError
from pvedge.imaging import is_photo_name
from pvedge.station.database import log_files
from pvedge.station.known_files import KnownFiles, Stamp
from pvedge.station.pictures import PICTURE_NAME, picture_folder
from pvedge.station.sources.arrivals import PATIENCE_S, SETTLE_S, Arrival
from pvedge.station.sources.ignored import IgnoredFiles

# What rsync, Syncthing, Android, browsers and FTP servers call a file until it is whole.
_TEMPORARY = re.compile(
    r"(^|/)[.~]|(~|\.(tmp|temp|part|partial|filepart|crdownload|download|!sync|swp))(/|$)",
    re.IGNORECASE,
)
# Some writers keep the extension last; but `lot7.part.jpg` may as well be a photo's name for good.
_MAYBE_TEMPORARY = re.compile(r"\.(tmp|part)\.\w+$", re.IGNORECASE)
# Of any log: two stations would pass each other's pictures back and forth for ever.
_KEPT_PICTURE = re.compile(f"/{PICTURE_NAME.pattern}$")
_LOOKUPS = 500
_DIGITS = re.compile(r"[0-9]+")


def stamp_of(path: str) -> Stamp | None:
    """None for what is gone, or is not a file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - A `Path` for each would double the time of a scan.
    except OSError:
        return None
    return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None


def grace_s(path: str) -> float:
    """How long a file that is whole is left, for its writer to rename it."""
    return PATIENCE_S if _MAYBE_TEMPORARY.search(path) else 0.0


@dataclass(frozen=True)
class Tree:
    place: Path
    root: str
    """Without links, and ending in a separator."""
    log_files: frozenset[str]
    """The log may lie inside. To read it would end SQLite's locks on it, and each record would change it."""

    @classmethod
    def at(cls, place: Path, log: Path) -> "Tree":
        if _resolved(place) == _resolved(picture_folder(log)):
            raise PvedgeError(f"{place} holds this log's own pictures: give another log")
        return cls(place, _resolved(place), frozenset(log_files(log)))

    def is_current(self) -> bool:
        return _resolved(self.place) == self.root

    def wants(self, path: str) -> bool:
        name = self._name(path)
        return is_photo_name(name) and not (_TEMPORARY.search(name) or self._is_own(path))

    def unknown(
        self, known: KnownFiles, on_error: Callable[[OSError], None], ignored: IgnoredFiles, *, live: bool
    ) -> list[Arrival]:
        """The files that are new or have changed, by name, with 9 before 10."""
        found, passed_over = [], []
        paths = self._paths(on_error)
        while chunk := list(islice(paths, _LOOKUPS)):
            marks = known.at(chunk)
            for path in chunk:
                stamp, mark = stamp_of(path), marks.get(path)
                if mark and mark.stamp == stamp:
                    continue
                if stamp and self.wants(path):
                    found.append((path, stamp))
                elif not (self._is_own(path) or _is_system_name(self._name(path))):
                    passed_over.append((path, stamp))
        ignored.review(passed_over)
        found.sort(key=lambda each: _DIGITS.sub(lambda number: number[0].zfill(20), each[0]))
        now, now_ns = time.monotonic(), time.time_ns()
        # A share's clock may be wrong, so its times are believed only for what came before the start.
        ages_s = [0 if live else max((now_ns - stamp.changed_ns) / 1e9, 0) for _, stamp in found]
        due = now + max(SETTLE_S - min(ages_s, default=0), 0)  # One for all, which keeps their order.
        return [
            Arrival(
                path,
                max(due, now + grace_s(path) - age_s),
                now - age_s,
                stamp,
                live,
                settled=age_s > SETTLE_S,
            )
            for (path, stamp), age_s in zip(found, ages_s, strict=True)
        ]

    def _name(self, path: str) -> str:
        return path[len(self.root) :].replace(os.sep, "/")

    def _is_own(self, path: str) -> bool:
        return path in self.log_files or bool(_KEPT_PICTURE.search(path.replace(os.sep, "/")))

    def _paths(self, on_error: Callable[[OSError], None]) -> Iterator[str]:
        """As in `inspect`, links are followed, and a folder is entered once: by its own name if it can."""
        folders, links, seen = [(self.root, self.root)], list[str](), set()
        while folders or links:
            if not folders:
                link = min(links)  # A file is known by its path, so each scan must reach it by the same one.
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
