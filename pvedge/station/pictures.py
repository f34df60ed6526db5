"""Saving pictures of the parts that were not normal, without private metadata and under a size cap."""

import io
import os
import re
import stat
import struct
import zlib
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import simplejpeg
from PIL import Image

from pvedge._internal.files import StrPath
from pvedge.errors import PhotoError
from pvedge.imaging import formats
from pvedge.imaging.formats.exif import ORIENTATION_TAG, orientation_of
from pvedge.locating.options import PhotoOptions
from pvedge.results.decision import Verdict
from pvedge.station.parts import Content, Unreadable

PICTURE_NAME = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}-(defective|review|retake)\.\w+")
_MIN_BYTES = 16_384  # The least that a picture counts for, so the cap limits their number too.

_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_JFIF, _EXIF, _ICC, _ADOBE, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xD9
_SCAN = 0xDA
_EXIF_PREFIX = b"Exif\0\0"
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"sRGB", b"gAMA", b"cHRM")


def picture_folder(log: StrPath) -> Path:
    return Path(f"{os.fspath(log)}.pictures")


def picture_of(content: Content, options: PhotoOptions) -> bytes | None:
    """The picture to save, without private metadata. A lossless file stays lossless."""
    if isinstance(content, Unreadable):
        return None
    kind = None
    if isinstance(content, bytes):
        kind = formats.format_of(content[: formats.SIGNATURE_BYTES])
        if kind == "jpeg":
            return strip_jpeg(content)
        if kind == "png" and (stripped := strip_png(content)):
            return stripped
    try:
        pixels = options.open(content).pixels()
        if kind not in ("png", "tiff", "bmp"):
            return bytes(simplejpeg.encode_jpeg(pixels, quality=95))
    except (PhotoError, ValueError):  # It does not decode, as its record says.
        return None
    file = io.BytesIO()
    # Compressing would take longer than the inspection.
    Image.fromarray(pixels).save(file, "BMP" if kind == "bmp" else "TIFF")
    return file.getvalue()


def _make_private(folder: Path) -> None:
    """Restrict a world-accessible folder to its owner; only the pictures, if it holds other files too."""
    if folder.stat().st_mode & stat.S_IRWXO:
        paths = list(folder.iterdir())
        pictures = [path for path in paths if PICTURE_NAME.fullmatch(path.name)]
        modes = dict.fromkeys(pictures, 0o600) | ({folder: 0o700} if pictures == paths else {})
        for path, mode in modes.items():
            with suppress(OSError):  # It is another user's, or the disk has no permissions.
                path.chmod(mode)


class _Fifo:
    """Names and sizes, oldest first."""

    def __init__(self) -> None:
        self.pictures: deque[tuple[str, int]] = deque()
        self.size_bytes = 0


class PictureStore:
    """A folder of pictures under a size cap, evicting the oldest first.

    Retakes have their own queue, and the larger queue is evicted from, so an empty belt cannot push out the
    pictures of defects.
    """

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self._folder, self._cap_bytes = folder, cap_bytes
        self._retakes, self._others = _Fifo(), _Fifo()
        if folder.is_dir():
            _make_private(folder)
        if cap_bytes and folder.is_dir():
            for path in sorted(each for each in folder.iterdir() if PICTURE_NAME.fullmatch(each.name)):
                self._track(path.name, path.stat().st_size)
            self._evict(0)

    def save(self, picture: bytes, verdict: Verdict, time: str) -> str | None:
        """Save a picture and return its name; None if it alone is over the cap. Raises `OSError`."""
        size_bytes = max(len(picture), _MIN_BYTES)
        if size_bytes > self._cap_bytes:
            return None
        kind = formats.format_of(picture[: formats.SIGNATURE_BYTES]) or "bin"
        name = f"{re.sub('[-:]', '', time)}-{os.urandom(4).hex()}-{verdict}.{kind.replace('jpeg', 'jpg')}"
        self._evict(size_bytes)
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
        self._track(name, size_bytes)
        return name

    def _track(self, name: str, size_bytes: int) -> None:
        fifo = self._retakes if "-retake." in name else self._others
        fifo.pictures.append((name, max(size_bytes, _MIN_BYTES)))
        fifo.size_bytes += fifo.pictures[-1][1]

    def _evict(self, size_bytes: int) -> None:
        while self._retakes.size_bytes + self._others.size_bytes + size_bytes > self._cap_bytes:
            fifo = max(self._retakes, self._others, key=lambda each: each.size_bytes)
            (self._folder / fifo.pictures[0][0]).unlink(missing_ok=True)
            fifo.size_bytes -= fifo.pictures.popleft()[1]


def strip_jpeg(data: bytes) -> bytes:
    """Keep the first image's coded data, profile and orientation, without decoding. Drop the rest."""
    kept, position = [data[:2]], 2
    found = _JPEG_MARKER.search(data, position)
    while found and found[0][1] != _END:
        marker, start = found[0][1], found.end()
        position = start + max(2, int.from_bytes(data[start : start + 2], "big"))
        body, whole = data[start + 2 : position], data[found.start() : position]
        found = _JPEG_MARKER.search(data, position)
        if marker == _SCAN:
            kept += [whole, data[position : found.start() if found else None]]
        elif marker < _JFIF or (marker, body[:12]) == (_ICC, b"ICC_PROFILE\0"):
            kept.append(whole)
        elif (marker, body[:5]) == (_JFIF, b"JFIF\0"):  # This and Adobe's say how colour is coded.
            kept.append(_segment(marker, body[:12] + bytes(2)))
        elif (marker, body[:5]) == (_ADOBE, b"Adobe"):
            kept.append(_segment(marker, body[:12]))
        elif marker == _EXIF and body.startswith(_EXIF_PREFIX):
            kept.append(_segment(marker, _EXIF_PREFIX + _exif(orientation_of(body))))
    return b"".join([*kept, found[0] if found else b""])


def strip_png(data: bytes) -> bytes | None:
    """Keep pixels, colour and orientation. None if the EXIF, and so the orientation, is in a text chunk."""
    kept, start = [data[:8]], 8
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind in _PNG_CHUNKS:
            kept.append(data[start : start + length + 12])
        elif kind == b"eXIf":
            body = kind + _exif(orientation_of(data[start + 8 : start + 8 + length]))
            kept.append(struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)))
        elif data.startswith(b"Raw profile type exif\0", start + 8):
            return None
        if kind == b"IEND":
            break
        start += length + 12
    return b"".join(kept)


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def _exif(orientation: int) -> bytes:
    """An EXIF block that holds only the orientation."""
    return struct.pack(">4sIHHHIH2xI", b"MM\0*", 8, 1, ORIENTATION_TAG, 3, 1, orientation, 0)
