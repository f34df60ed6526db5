"""A file's picture without where, when, by whom and with what it was taken. Nothing is decoded."""

import re
import struct
import zlib

from pvedge.imaging.formats.exif import ORIENTATION_TAG, orientation_of

_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_JFIF, _EXIF, _ICC, _ADOBE, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xD9
_SCAN = 0xDA
_EXIF_PREFIX = b"Exif\0\0"
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"sRGB", b"gAMA", b"cHRM")


def bare_jpeg(data: bytes) -> bytes:
    """The first picture's coded data, colour profile and orientation. What follows it is often a video."""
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


def bare_png(data: bytes) -> bytes | None:
    """The pixels, colour and orientation. None if it has EXIF as text, which may hold the orientation."""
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
    """EXIF with this one tag."""
    return struct.pack(">4sIHHHIH2xI", b"MM\0*", 8, 1, ORIENTATION_TAG, 3, 1, orientation, 0)
