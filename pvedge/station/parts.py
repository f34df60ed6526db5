"""A part: one picture in a station. It owns a copy of its bytes, so the hash is of what was inspected."""

import hashlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pvedge._internal.files import StrPath
from pvedge.errors import PhotoError
from pvedge.imaging import Frame, Source
from pvedge.imaging.reading import file_bytes
from pvedge.locating.options import PhotoOptions
from pvedge.station.file_index import IndexedFile


@dataclass(frozen=True)
class Unreadable:
    """Stands in for a picture that could not be read. It gets a `retake` record."""

    reason: str


Content = bytes | Frame | Unreadable


@dataclass(frozen=True, eq=False)
class Part:
    source: str
    content: Content
    part_id: str | None = None
    index_entry: IndexedFile | None = None
    unfinished: Callable[[], bool] | None = None
    """Called if the content does not decode. True means still being written: no record, and a retry later."""

    @property
    def size_bytes(self) -> int:
        content = self.content
        return content.pixels.nbytes if isinstance(content, Frame) else sys.getsizeof(content)

    def sha256(self) -> str | None:
        if self.index_entry and not self.index_entry.frames:
            return self.index_entry.sha256
        return sha256_of(self.content)


def sha256_of(content: Content) -> str | None:
    """The hash of a file's bytes or a frame's pixels; None for anything else."""
    if isinstance(content, Frame) and content.pixels.dtype.kind == "u":
        return hashlib.sha256(np.ascontiguousarray(content.pixels).data).hexdigest()
    return hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else None


def snapshot(source: Source, options: PhotoOptions) -> Content:
    """A copy of `source` as it is now: a camera refills its buffer, and overwrites its file."""
    if isinstance(source, str | os.PathLike):
        return file_content(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, np.ndarray):
        source = Frame(source)
    if isinstance(source, Frame):
        return replace(source, pixels=np.array(source.pixels, order="C"))
    try:
        return Frame(options.open(source).pixels(), bit_depth=8)
    except PhotoError as error:
        return Unreadable(str(error))


def file_content(path: StrPath) -> bytes | Unreadable:
    try:
        return file_bytes(Path(path))
    except PhotoError as error:
        return Unreadable(str(error))


def file_sha256(path: StrPath) -> str | None:
    """Hash a file in blocks. None if it cannot be read."""
    digest = hashlib.sha256()
    try:
        with Path(path).open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()
