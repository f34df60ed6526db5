"""JPEG, decoded strictly: libjpeg would otherwise fill what is missing with grey and only warn.

Of a file with several pictures (MPO, Ultra HDR, motion photo) this reads the first.
"""

import re
import struct
from dataclasses import dataclass

import simplejpeg
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging.colour import conversion_for
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.exif import orientation_of
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_JFIF, _EXIF, _ICC, _ADOBE, _SCAN = 0xE0, 0xE1, 0xE2, 0xEE, 0xDA
_SEQUENTIAL = (0xC0, 0xC1, 0xC9)
_FRAMES = (*_SEQUENTIAL, 0xC2, 0xC3, 0xCA, 0xCB)
_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_MAX_SEGMENTS = 10_000

_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_HARMLESS_LEFT_OVER_BYTES = 8  # More than this is the sign of a scan that lost its place.


@dataclass(frozen=True)
class _Header:
    segments: list[tuple[int, bytes]]  # Marker and payload, up to the first scan's.
    scan_start: int

    def payloads(self, marker: int, prefix: bytes) -> list[bytes]:
        return [
            body[len(prefix) :] for kind, body in self.segments if kind == marker and body.startswith(prefix)
        ]

    @property
    def frame(self) -> tuple[int, bytes]:
        frames = [segment for segment in self.segments if segment[0] in _FRAMES]
        if len(frames) != 1:
            raise damaged("no single JPEG frame header")
        return frames[0]

    @property
    def has_one_scan(self) -> bool:
        marker, frame = self.frame
        return marker in _SEQUENTIAL and frame[5] == self.segments[-1][1][0]


def decode(data: bytes, bit_depth: int | None) -> Raster:
    header = _read_header(data)
    precision, height, width, channels = struct.unpack_from(">BHHB", header.frame[1])
    check_dimensions(width, height)
    if precision != 8:
        raise PhotoError(f"{precision}-bit JPEG is not supported: save the photo as PNG, TIFF or 8-bit JPEG")
    orientation = orientation_of(b"".join(header.payloads(_EXIF, b"Exif\0\0")[:1]))
    profile = b"".join(part[2:] for part in sorted(header.payloads(_ICC, b"ICC_PROFILE\0")))
    if channels == 4:
        inks = Image.frombytes("CMYK", (width, height), _pixels(data, header, "CMYK").data, "raw", "CMYK;I")
        inks.info["icc_profile"] = profile
        return flattened(inks, None, orientation)
    if channels == 1:
        return Raster(_pixels(data, header, "GRAY"), "L", orientation, conversion_for(profile, "L"))
    # Four bytes a pixel decode as fast as three, and Pillow reads them without a copy.
    return Raster(_pixels(data, header, "RGBX"), "RGBX", orientation, conversion_for(profile, "RGB"))


def _read_header(data: bytes) -> _Header:
    segments: list[tuple[int, bytes]] = []
    position = 2
    while len(segments) < _MAX_SEGMENTS and (found := _SEGMENT.search(data, position)):
        position = found.start(2) + max(2, int.from_bytes(found[2], "big"))
        segments.append((found[1][0], data[found.end() : position]))
        if segments[-1][0] == _SCAN:
            return _Header(segments, position)
    raise damaged("no JPEG scan")


def _pixels(data: bytes, header: _Header, colorspace: str) -> Pixels:
    pixels: Pixels
    try:
        pixels = simplejpeg.decode_jpeg(data, colorspace)
    except ValueError:
        data = _without_quirks(data, header)
        try:
            pixels = simplejpeg.decode_jpeg(data, colorspace)
        except ValueError as error:
            if "subsampling" in str(error):
                raise PhotoError("the JPEG's chroma subsampling is not a usual one: save it again") from error
            left_over = _LEFT_OVER.search(str(error))
            if not left_over or int(left_over[1]) > _HARMLESS_LEFT_OVER_BYTES:
                raise
            # That was the first complaint, and it came at the very end: no other can hide behind it.
            pixels = simplejpeg.decode_jpeg(data, colorspace, strict=False)
    return pixels


def _without_quirks(data: bytes, header: _Header) -> bytes:
    """The same picture, less the faults that cameras write and that lose no pixel."""
    parts = [data[:2]]
    for marker, body in header.segments:  # Rebuilding drops stray bytes between the segments.
        if marker == _JFIF and body.startswith(b"JFIF\0"):
            body = b"JFIF\0\x01\x01" + body[7:]
        elif marker == _SCAN and header.has_one_scan:
            body = body[:-3] + b"\x00\x3f\x00"  # Samsung's panoramas leave these three at zero.
        elif marker > _JFIF and marker != _ADOBE:
            continue
        parts.append(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body)
    scan = data[header.scan_start :]
    # With several scans, a missing end marker may mean that whole scans are missing.
    return b"".join([*parts, _properly_ended(scan) if header.has_one_scan else scan])


def _properly_ended(scan: bytes) -> bytes:
    """The scan with an end marker, and without most of the zeros that some cameras pad it with."""
    coded = scan.partition(_END)[0]
    return coded[: len(coded.rstrip(b"\0")) + _HARMLESS_LEFT_OVER_BYTES // 2] + _END
