"""The files of a dataset, alike whether they lie in a folder or in a zip."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pvedge.errors import DatasetError, PhotoError, PvedgeError
from pvedge.imaging import MAX_FILE_BYTES, find_photos, is_photo_name

Parts = tuple[str, ...]

MAX_DEPTH = 40


class Entry(Protocol):
    @property
    def name(self) -> str:
        """What to call the file in results and messages."""

    @property
    def parts(self) -> Parts:
        """Its path below the dataset's top."""

    def size(self) -> int:
        """In bytes; 0 when the file is out of reach."""

    def excerpt(self) -> bytes:
        """A few bytes, cheap to get, that are equal for equal files."""

    def read(self) -> bytes: ...


@dataclass(frozen=True)
class FileEntry:
    name: str
    parts: Parts
    path: Path  # Absolute, so that it outlives a change of working folder.

    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def excerpt(self) -> bytes:
        return self._read(self.size() // 2, 1024)

    def read(self) -> bytes:
        if self.size() > MAX_FILE_BYTES:
            raise PhotoError(f"{self.name} is over the limit of {MAX_FILE_BYTES >> 20} MiB: save it smaller")
        return self._read(0, self.size())

    def _read(self, start: int, length: int) -> bytes:
        if not self.path.is_file():  # Opening a named pipe would wait for ever.
            raise PhotoError(f"{self.name} is gone or is not a file: put the photo back")
        try:
            with self.path.open("rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise PhotoError(f"cannot read {self.name}: {error.strerror}") from error


@dataclass(frozen=True)
class Listing:
    """What a folder or a zip holds, sorted, without stray files."""

    name: str
    photos: Sequence[Entry]
    tables: Sequence[Entry]
    folders: Sequence[Parts]


def is_table(parts: Parts) -> bool:
    stem, _, suffix = "/".join(parts).rpartition(".")
    return suffix.lower() in ("csv", "tsv") and is_photo_name(stem)  # Not __MACOSX/._labels.csv.


def list_folder(top: Path) -> Listing:
    def entry(path: Path) -> FileEntry:
        return FileEntry(str(path), path.parts[len(top.parts) :], path.absolute())

    tables, folders = [], []
    for folder, _, names in os.walk(top):
        folders.append(Path(folder).parts[len(top.parts) :])
        if len(folders[-1]) > MAX_DEPTH:
            raise DatasetError(f"{top} nests folders over {MAX_DEPTH} deep: give the dataset's own folder")
        tables += [entry(Path(folder, name)) for name in names if is_table((*folders[-1], name))]
    try:
        photos = list(map(entry, find_photos([top])))
    except PvedgeError as error:
        raise DatasetError(str(error)) from error
    return Listing(str(top), photos, sorted(tables, key=lambda table: table.parts), sorted(folders))
