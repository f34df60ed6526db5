"""Finding the photo that a CSV means, though the CSV was written on another machine."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path, PureWindowsPath

from pvedge.data.entries import MAX_DEPTH, Entry, FileEntry, Listing, Parts
from pvedge.data.names import plain
from pvedge.errors import DatasetError


class PhotoLookup:
    """Looks where a path says, then for the one photo whose path ends the same way, in any letter case.

    `top` is the dataset's folder on disk. It is None for a zip, whose CSV reaches nothing outside it.
    """

    def __init__(self, top: Path | None, listing: Callable[[], Listing]) -> None:
        self._top = top
        self._listing = listing
        self._written: dict[str, Parts] = {}

    def find(self, table: Entry, folder: str, written: str) -> Entry:
        if not written:
            raise DatasetError("the path is blank; fill it in or delete the row")
        written = written.replace("\\", "/")
        paths = [posixpath.join(folder.replace("\\", "/"), written), written] if folder else [written]
        for search in (self._exactly, self._by_ending):
            for path in paths:
                if photo := search(table, path):
                    return photo
        raise DatasetError(f"cannot find {written!r}; give paths from the folder that holds the CSV")

    def _exactly(self, table: Entry, written: str) -> Entry | None:
        inner = posixpath.normpath(posixpath.join(*table.parts[:-1], written))
        if self._top is None:
            return self._by_parts.get(tuple(inner.split("/")))
        inner = inner.removeprefix(f"{self._top.absolute().as_posix()}/")  # One photo, one name.
        path, parts = self._top / inner, tuple(inner.split("/"))
        # Unlike Path.is_file, this answers False for a name that is too long.
        return FileEntry(str(path), parts, path.absolute()) if os.path.isfile(path) else None  # noqa: PTH113

    def _by_ending(self, table: Entry, written: str) -> Entry | None:
        path = PureWindowsPath(written)
        wanted = tuple(plain(part) for part in path.parts if part != "..")[-MAX_DEPTH:]
        beside = _plain(table.parts[:-1])
        # Another machine's leading folders are dropped. A relative path keeps its last one, or a missing
        # defective/1.jpg would be taken for the 1.jpg beside the CSV.
        starts = range(len(wanted) if path.anchor else max(1, len(wanted) - 1))
        whole = (self._endings.get(("/", *beside, *wanted[start:])) for start in starts)
        found = next(whole, None) or self._endings.get(wanted) or next(filter(None, whole), [])
        if len(found) > 1:
            raise DatasetError(
                f"{written!r} could be {found[0].name} or {found[1].name}; give its folder too"
            )
        if found and self._written.setdefault(found[0].name, wanted) != wanted:
            raise DatasetError(f"cannot find {written!r}, and {found[0].name} has its own row; mend the path")
        return found[0] if found else None

    @cached_property
    def _by_parts(self) -> dict[Parts, Entry]:
        return {photo.parts: photo for photo in self._listing().photos}

    @cached_property
    def _endings(self) -> dict[Parts, list[Entry]]:
        endings = defaultdict(list)
        for photo in self._by_parts.values():
            rooted = ("/", *_plain(photo.parts))
            for start in range(len(rooted)):
                endings[rooted[start:]].append(photo)
        return dict(endings)


def _plain(parts: Parts) -> Parts:
    return tuple(map(plain, parts))
