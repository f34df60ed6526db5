"""A JPEG's segments, up to its first scan."""

import re
import struct
from dataclasses import dataclass

from pvedge.imaging.formats import damaged

START, END = b"\xff\xd8", b"\xff\xd9"

_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_SEQUENTIAL = (0xC0, 0xC1, 0xC9)
_FRAMES = (*_SEQUENTIAL, 0xC2, 0xC3, 0xCA, 0xCB)
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_MAX_SEGMENTS = 10_000


@dataclass(frozen=True)
class Header:
    segments: list[tuple[int, bytes]]  # Marker and payload, up to the first scan's.
    scan_start: int
    precision: int
    height: int
    width: int
    channels: int
    has_one_scan: bool
    block_size: tuple[int, int]  # The pixels across and down that are coded together, in all channels.

    def payloads(self, marker: int, prefix: bytes) -> list[bytes]:
        return [
            body[len(prefix) :] for kind, body in self.segments if kind == marker and body.startswith(prefix)
        ]

    def rebuilt(self, height: int) -> bytes:
        """The header of a picture so high, less metadata and the faults that lose no pixel."""
        parts = [START]
        for marker, body in self.segments:  # Rebuilding drops stray bytes between the segments.
            if marker == _JFIF and body.startswith(b"JFIF\0"):
                body = b"JFIF\0\x01\x01" + body[7:]
            elif marker in _FRAMES:
                body = body[:1] + struct.pack(">H", height) + body[3:]
            elif marker == _SCAN and self.has_one_scan:
                body = body[:-3] + b"\x00\x3f\x00"  # Samsung's panoramas leave these three at zero.
            elif marker > _JFIF and marker != _ADOBE:
                continue
            parts.append(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body)
        return b"".join(parts)


def read_header(data: bytes, start: int = 0) -> Header:
    segments, scan_start = _segments(data, start)
    frames = [segment for segment in segments if segment[0] in _FRAMES]
    if len(frames) != 1:
        raise damaged("no single JPEG frame header")
    ((marker, frame),) = frames
    precision, height, width, channels = struct.unpack_from(">BHHB", frame)
    has_one_scan = marker in _SEQUENTIAL and channels == segments[-1][1][0]
    samplings = frame[7::3]
    block_size = 8 * max(each >> 4 for each in samplings), 8 * max(each & 15 for each in samplings)
    return Header(segments, scan_start, precision, height, width, channels, has_one_scan, block_size)


def _segments(data: bytes, start: int) -> tuple[list[tuple[int, bytes]], int]:
    segments: list[tuple[int, bytes]] = []
    position = start + len(START)
    while len(segments) < _MAX_SEGMENTS and (found := _SEGMENT.search(data, position)):
        position = found.start(2) + max(2, int.from_bytes(found[2], "big"))
        segments.append((found[1][0], data[found.end() : position]))
        if segments[-1][0] == _SCAN:
            return segments, position
    raise damaged("no JPEG scan")
