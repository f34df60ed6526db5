"""Pictures of what was not normal, under a size cap."""

import io
import os
import re
import stat
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import simplejpeg
from PIL import Image

from pvedge._internal.files import StrPath
from pvedge.errors import PhotoError
from pvedge.imaging import formats
from pvedge.locating.options import PhotoOptions
from pvedge.results.decision import Verdict
from pvedge.station.metadata import bare_jpeg, bare_png
from pvedge.station.parts import Content, Unreadable

PICTURE_NAME = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}-(defective|review|retake)\.\w+")
_LEAST_BYTES = 16_384  # What a tiny picture counts as, so that the cap bounds their number too.


def picture_folder(log: StrPath) -> Path:
    return Path(f"{os.fspath(log)}.pictures")


def picture_of(content: Content, options: PhotoOptions) -> bytes | None:
    """What was judged, with no private metadata. A file of a lossless format loses no pixel."""
    if isinstance(content, Unreadable):
        return None
    kind = None
    if isinstance(content, bytes):
        kind = formats.format_of(content[: formats.SIGNATURE_BYTES])
        if kind == "jpeg":
            return bare_jpeg(content)
        if kind == "png" and (bare := bare_png(content)):
            return bare
    try:
        pixels = options.open(content).pixels()
        if kind not in ("png", "tiff", "bmp"):
            return bytes(simplejpeg.encode_jpeg(pixels, quality=95))
    except (PhotoError, ValueError):  # It is no picture, as its record says.
        return None
    file = io.BytesIO()
    # Compressing would take longer than the inspection.
    Image.fromarray(pixels).save(file, "BMP" if kind == "bmp" else "TIFF")
    return file.getvalue()


def _make_private(folder: Path) -> None:
    """Close a folder that anyone may enter. Of one that holds other things too, close only the pictures."""
    if folder.stat().st_mode & stat.S_IRWXO:
        paths = list(folder.iterdir())
        pictures = [path for path in paths if PICTURE_NAME.fullmatch(path.name)]
        modes = dict.fromkeys(pictures, 0o600) | ({folder: 0o700} if pictures == paths else {})
        for path, mode in modes.items():
            with suppress(OSError):  # It is another user's, or the disk has no permissions.
                path.chmod(mode)


class _Shelf:
    """Names and sizes, oldest first."""

    def __init__(self) -> None:
        self.pictures: deque[tuple[str, int]] = deque()
        self.size_bytes = 0


class Pictures:
    """Retakes are shelved apart and the fuller shelf gives way, so an empty belt cannot flush out defects."""

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self._folder, self._cap_bytes = folder, cap_bytes
        self._retakes, self._others = _Shelf(), _Shelf()
        if folder.is_dir():
            _make_private(folder)
        if cap_bytes and folder.is_dir():
            for path in sorted(each for each in folder.iterdir() if PICTURE_NAME.fullmatch(each.name)):
                self._shelve(path.name, path.stat().st_size)
            self._make_room(0)

    def keep(self, picture: bytes, verdict: Verdict, time: str) -> str | None:
        """The picture's name, or None if it alone is over the cap. Raises `OSError`."""
        size_bytes = max(len(picture), _LEAST_BYTES)
        if size_bytes > self._cap_bytes:
            return None
        kind = formats.format_of(picture[: formats.SIGNATURE_BYTES]) or "bin"
        name = f"{re.sub('[-:]', '', time)}-{os.urandom(4).hex()}-{verdict}.{kind.replace('jpeg', 'jpg')}"
        self._make_room(size_bytes)
        self._folder.mkdir(0o700, exist_ok=True)
        # A folder that has been given to a group on purpose shares its pictures with it.
        folder_mode = self._folder.stat().st_mode
        mode = 0o600 if folder_mode & stat.S_IRWXO else 0o600 | folder_mode & stat.S_IRGRP
        try:
            with open(self._folder / name, "xb", opener=partial(os.open, mode=mode)) as file:
                file.write(picture)
        except OSError:
            (self._folder / name).unlink(missing_ok=True)
            raise
        self._shelve(name, size_bytes)
        return name

    def _shelve(self, name: str, size_bytes: int) -> None:
        shelf = self._retakes if "-retake." in name else self._others
        shelf.pictures.append((name, max(size_bytes, _LEAST_BYTES)))
        shelf.size_bytes += shelf.pictures[-1][1]

    def _make_room(self, size_bytes: int) -> None:
        while self._retakes.size_bytes + self._others.size_bytes + size_bytes > self._cap_bytes:
            shelf = max(self._retakes, self._others, key=lambda each: each.size_bytes)
            (self._folder / shelf.pictures[0][0]).unlink(missing_ok=True)
            shelf.size_bytes -= shelf.pictures.popleft()[1]
