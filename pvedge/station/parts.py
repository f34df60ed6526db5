"""A picture on its way through a station. It owns its bytes, so the hash is of what was inspected."""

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
from pvedge.station.known_files import FileMark


@dataclass(frozen=True)
class Unreadable:
    """Stands for a picture that could not be had. It is answered too, with `retake`."""

    reason: str


Content = bytes | Frame | Unreadable


@dataclass(frozen=True, eq=False)
class Part:
    source: str
    content: Content
    part_id: str | None = None
    mark: FileMark | None = None
    unfinished: Callable[[], bool] | None = None
    """Asked if the content does not decode. True takes the part back, with no record, to come again."""

    @property
    def size_bytes(self) -> int:
        content = self.content
        return content.pixels.nbytes if isinstance(content, Frame) else sys.getsizeof(content)

    def sha256(self) -> str | None:
        if self.mark and not self.mark.frames:
            return self.mark.sha256
        return sha256_of(self.content)


def sha256_of(content: Content) -> str | None:
    """None for what holds no picture's bytes."""
    if isinstance(content, Frame) and content.pixels.dtype.kind == "u":
        return hashlib.sha256(np.ascontiguousarray(content.pixels).data).hexdigest()
    return hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else None


def owned(source: Source, options: PhotoOptions) -> Content:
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
    """For a file that is not held in memory. None if it cannot be read."""
    digest = hashlib.sha256()
    try:
        with Path(path).open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()
