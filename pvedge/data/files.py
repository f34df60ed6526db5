"""The files of a dataset, in a folder or in a zip. A zip is read in place."""

import os
import re
import threading
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Protocol

from pvedge._internal.zips import BOUNDED_METHODS, DAMAGE, read_member, unpacked_bytes
from pvedge.errors import DatasetError, PhotoError, PvedgeError, first_line
from pvedge.imaging import MAX_FILE_BYTES, find_photos, is_photo_name

Parts = tuple[str, ...]

MAX_DEPTH = 40

# Photos barely compress; flat bitmaps do, so any zip may inflate to the first limit.
FREE_INFLATION_BYTES = 1 << 29
MAX_INFLATION_RATIO = 100

_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_CONTROL = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")  # These would break a one-line message.
_UNPACK = "unpack it and give the folder"


class DatasetFile(Protocol):
    """A photo or a CSV of a dataset, on disk or in a zip."""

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
class DiskFile:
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
    photos: Sequence[DatasetFile]
    tables: Sequence[DatasetFile]
    folders: Sequence[Parts]


def is_table(parts: Parts) -> bool:
    stem, _, suffix = "/".join(parts).rpartition(".")
    return suffix.lower() in ("csv", "tsv") and is_photo_name(stem)  # Not __MACOSX/._labels.csv.


def list_folder(top: Path) -> Listing:
    def file(path: Path) -> DiskFile:
        return DiskFile(str(path), path.parts[len(top.parts) :], path.absolute())

    tables, folders = [], []
    for folder, _, names in os.walk(top):
        folders.append(Path(folder).parts[len(top.parts) :])
        if len(folders[-1]) > MAX_DEPTH:
            raise DatasetError(f"{top} nests folders over {MAX_DEPTH} deep: give the dataset's own folder")
        tables += [file(Path(folder, name)) for name in names if is_table((*folders[-1], name))]
    try:
        photos = list(map(file, find_photos([top])))
    except PvedgeError as error:
        raise DatasetError(str(error)) from error
    return Listing(str(top), photos, sorted(tables, key=lambda table: table.parts), sorted(folders))


@dataclass(frozen=True)
class ZipMember:
    name: str
    parts: Parts
    member: zipfile.ZipInfo = field(compare=False, repr=False)
    archive: zipfile.ZipFile = field(compare=False, repr=False)
    lock: threading.Lock = field(compare=False, repr=False)

    def size(self) -> int:
        return self.member.file_size

    def excerpt(self) -> bytes:
        return self.member.CRC.to_bytes(4, "little")

    def read(self) -> bytes:
        try:
            with self.lock:
                return read_member(self.archive, self.member)
        except DAMAGE as error:
            raise PhotoError(f"cannot read {self.name}: {first_line(error)}; copy the zip again") from error


def list_zip(path: Path, resources: ExitStack) -> Listing:
    """The zip's contents. It stays open until `resources` closes."""
    try:
        archive = resources.enter_context(zipfile.ZipFile(path))
    except DAMAGE as error:
        raise DatasetError(
            f"cannot open {path} as a dataset ({first_line(error)}): give a folder, a whole zip or a CSV file"
        ) from error
    _check_members(path, archive)

    lock = threading.Lock()
    files: dict[Parts, ZipMember] = {}
    folders: list[Parts] = []
    for member in archive.infolist():
        parts = _parts(path, member)
        if member.filename.endswith(("/", "\\")) or not parts:
            folders.append(parts)
        elif parts in files:
            raise DatasetError(f"{path} holds {'/'.join(parts)!r} twice: make the zip afresh")
        else:
            name = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], "/".join((str(path), *parts)))
            files[parts] = ZipMember(name, parts, member, archive, lock)
            folders.append(parts[:-1])
    photos = [files[parts] for parts in sorted(files) if is_photo_name("/".join(parts))]
    tables = [files[parts] for parts in sorted(files) if is_table(parts)]
    return Listing(str(path), photos, tables, sorted(set(folders)))


def _check_members(path: Path, archive: zipfile.ZipFile) -> None:
    limit = max(FREE_INFLATION_BYTES, MAX_INFLATION_RATIO * path.stat().st_size)
    if unpacked_bytes(archive) > limit:
        raise DatasetError(
            f"{path} inflates past the limit of {limit >> 20} MiB for a zip of its size: "
            f"if you trust it, {_UNPACK}"
        )
    for member in archive.infolist():
        if member.file_size > MAX_FILE_BYTES and is_photo_name(member.filename):
            raise DatasetError(
                f"{member.filename!r} in {path} is over the limit of {MAX_FILE_BYTES >> 20} MiB: take it out"
            )
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise DatasetError(f"{path} needs a password: {_UNPACK}")
        if member.compress_type not in BOUNDED_METHODS:
            raise DatasetError(f"{path} is not compressed with Deflate: {_UNPACK}")


def _parts(path: Path, member: zipfile.ZipInfo) -> Parts:
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    inner = PureWindowsPath(name)  # Some Windows tools separate with backslashes.
    if inner.anchor or ".." in inner.parts:
        raise DatasetError(f"{path} holds {name!r}, which escapes its folder: make the zip afresh")
    if len(inner.parts) > MAX_DEPTH:
        raise DatasetError(f"{path} nests folders over {MAX_DEPTH} deep: make the zip afresh")
    return inner.parts
