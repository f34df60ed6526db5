"""JPEG, decoded strictly: libjpeg would otherwise fill what is missing with grey and only warn."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from pvedge._internal.parallel import parallel_map, spare_cores
from pvedge.errors import PhotoError
from pvedge.imaging.colour import srgb_transform
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats import MAX_COUNTED_PAGES, damaged, is_preview
from pvedge.imaging.formats.exif import byte_order, find_tag, orientation_of
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_SOI, _EOI = b"\xff\xd8", b"\xff\xd9"

_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_SEQUENTIAL = (0xC0, 0xC1, 0xC9)
_FRAMES = (*_SEQUENTIAL, 0xC2, 0xC3, 0xCA, 0xCB)
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_MAX_SEGMENTS = 10_000

_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_HARMLESS_LEFT_OVER_BYTES = 8  # More than this is the sign of a scan that lost its place.

_APP1, _APP2 = 0xE1, 0xE2
_INDEX = b"MPF\0"
_ENTRIES_TAG, _ENTRY_BYTES = 0xB002, 16
_UNDEFINED, _PANORAMA, _DISPARITY, _MULTI_ANGLE, _PRIMARY = 0, 0x020001, 0x020002, 0x020003, 0x030000
_MAP = re.compile(rb"hdr-gain-map|HDRGainMap|AuxiliaryImageType|urn:iso:std:iso:ts:21496")
_XMP = b"http://ns.adobe.com/x"

_INTERVAL, _FIRST_RESTART, _RESTART_CYCLE = 0xDD, 0xD0, 8
_PIXELS_PER_CORE = 1 << 20  # With fewer, starting a thread costs about what it saves.
_MIN_STRIPS_PER_CORE = 8  # Each seam decodes two strips again.


@dataclass(frozen=True)
class JpegHeader:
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
        """The header with a new height, without metadata and harmless faults."""
        parts = [_SOI]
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


def read_header(data: bytes, start: int = 0) -> JpegHeader:
    segments, scan_start = _segments(data, start)
    frames = [segment for segment in segments if segment[0] in _FRAMES]
    if len(frames) != 1:
        raise damaged("no single JPEG frame header")
    ((marker, frame),) = frames
    precision, height, width, channels = struct.unpack_from(">BHHB", frame)
    has_one_scan = marker in _SEQUENTIAL and channels == segments[-1][1][0]
    samplings = frame[7::3]
    block_size = 8 * max(each >> 4 for each in samplings), 8 * max(each & 15 for each in samplings)
    return JpegHeader(segments, scan_start, precision, height, width, channels, has_one_scan, block_size)


def _segments(data: bytes, start: int) -> tuple[list[tuple[int, bytes]], int]:
    segments: list[tuple[int, bytes]] = []
    position = start + len(_SOI)
    while len(segments) < _MAX_SEGMENTS and (found := _SEGMENT.search(data, position)):
        position = found.start(2) + max(2, int.from_bytes(found[2], "big"))
        segments.append((found[1][0], data[found.end() : position]))
        if segments[-1][0] == _SCAN:
            return segments, position
    raise damaged("no JPEG scan")


def decode(data: bytes) -> Raster:
    header = read_header(data)
    precision, width, height, channels = header.precision, header.width, header.height, header.channels
    check_dimensions(width, height)
    if precision != 8:
        raise PhotoError(f"{precision}-bit JPEG is not supported: save the photo as PNG, TIFF or 8-bit JPEG")
    orientation = orientation_of(b"".join(header.payloads(_APP1, b"Exif\0\0")[:1]))
    profile = b"".join(part[2:] for part in sorted(header.payloads(_APP2, b"ICC_PROFILE\0")))
    if channels == 4:
        inks = Image.frombytes("CMYK", (width, height), _pixels(data, header, "CMYK").data, "raw", "CMYK;I")
        inks.info["icc_profile"] = profile
        return flattened(inks, orientation)
    if channels == 1:
        return Raster(_pixels(data, header, "GRAY"), "L", orientation, srgb_transform(profile, "L"))
    # Four bytes a pixel decode as fast as three, and Pillow reads them without a copy.
    pixels = decode_in_strips(data, header)
    if pixels is None:
        pixels = _pixels(data, header, "RGBX")
    return Raster(pixels, "RGBX", orientation, srgb_transform(profile, "RGB"))


def _pixels(data: bytes, header: JpegHeader, colorspace: str) -> Pixels:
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
            # libjpeg's first warning came at the end marker, so the scan before it is intact.
            pixels = simplejpeg.decode_jpeg(data, colorspace, strict=False)
    return pixels


def _without_quirks(data: bytes, header: JpegHeader) -> bytes:
    """The same picture, less the faults that cameras write and that lose no pixel."""
    scan = data[header.scan_start :]
    # With several scans, a missing end marker may mean that whole scans are missing.
    return header.rebuilt(header.height) + (_properly_ended(scan) if header.has_one_scan else scan)


def _properly_ended(scan: bytes) -> bytes:
    """The scan with an end marker, and without most of the zeros that some cameras pad it with."""
    coded = scan.partition(_EOI)[0]
    return coded[: len(coded.rstrip(b"\0")) + _HARMLESS_LEFT_OVER_BYTES // 2] + _EOI


def count_pages(data: bytes) -> int:
    """The pictures in an MPO's index (CIPA DC-007), or Motion JPEG's frames.

    Phones append previews, gain maps and depth maps in the same ways, and those do not count.
    """
    first = read_header(data)
    if indexes := first.payloads(_APP2, _INDEX):
        return 1 + _count_indexed(data, first, indexes[0])
    if first.payloads(_APP1, _XMP):
        return 1  # Not Motion JPEG. A portrait-mode photo may have its unblurred original appended.
    starts = islice(_appended(data, first.scan_start), MAX_COUNTED_PAGES)
    return 1 + sum(_is_page(data, start, first) for start in starts)


def _count_indexed(data: bytes, first: JpegHeader, index: bytes) -> int:
    order, base = byte_order(index), data.index(_INDEX + index) + len(_INDEX)
    _, length, field = find_tag(index, _ENTRIES_TAG)
    entries = index[struct.unpack(order + "I", field)[0] :][:length]
    kinds, pages = [], 0
    for at in range(_ENTRY_BYTES, len(entries) - _ENTRY_BYTES + 1, _ENTRY_BYTES):
        attributes, _, offset = struct.unpack_from(order + "III", entries, at)
        kinds.append(kind := attributes & 0xFFFFFF)
        if kind in (_UNDEFINED, _PRIMARY):
            pages += _is_page(data, base + offset, first)
    # The other half of a stereo pair shows the same tablets at the same instant.
    views = 0 if kinds.count(_DISPARITY) == 1 else kinds.count(_DISPARITY)
    return pages + views + kinds.count(_PANORAMA) + kinds.count(_MULTI_ANGLE)


def _appended(data: bytes, start: int) -> Iterator[int]:
    """Where each picture starts that directly follows another."""
    while (end := data.find(_EOI + _SOI + b"\xff", start)) >= 0:
        yield (start := end + len(_EOI))


def _is_page(data: bytes, start: int, first: JpegHeader) -> bool:
    if not data.startswith(_SOI, start):  # Editors drop the appended pictures and leave the index.
        return False
    try:
        other = read_header(data, start)
    except (PhotoError, struct.error, ValueError):
        return True  # Nothing shows that it is only a preview.
    is_map = other.channels < first.channels or any(_MAP.search(body) for _, body in other.segments)
    return not is_map and not is_preview((other.width, other.height), (first.width, first.height))


@dataclass(frozen=True)
class _Strips:
    """A scan, cut wherever a restart marker begins a row of blocks."""

    data: bytes
    header: JpegHeader
    markers: NDArray[np.intp]  # Where each interval begins, less two bytes; then where the scan ends.
    intervals_each: int
    rows_each: int

    def __len__(self) -> int:
        return math.ceil(self.header.height / self.rows_each)

    def decoded(self, first: int, stop: int, into: Pixels | None = None) -> Pixels:
        markers = self.markers[first * self.intervals_each : stop * self.intervals_each + 1]
        scan = np.frombuffer(self.data, np.uint8)[markers[0] + 2 : markers[-1]].copy()
        scan[markers[1:-1] - markers[0] - 1] = _restart_codes(len(markers) - 2)
        height = min(stop * self.rows_each, self.header.height) - first * self.rows_each
        jpeg = b"".join([self.header.rebuilt(height), scan.data, _EOI])
        pixels: Pixels = simplejpeg.decode_jpeg(jpeg, "RGBX", buffer=into)
        return pixels


def decode_in_strips(data: bytes, header: JpegHeader) -> Pixels | None:
    """RGBX pixels decoded on several cores, identical to those of a single decode.

    Many phones write restart markers, at which decoding can begin afresh, so a run of rows can be made into
    a JPEG of its own. Returns None if there are no such markers, the picture is small, or a strip is damaged.
    """
    cores = min(spare_cores(), header.width * header.height // _PIXELS_PER_CORE)
    strips = _find_strips(data, header) if cores > 1 else None
    if strips is None or (cores := min(cores, len(strips) // _MIN_STRIPS_PER_CORE)) < 2:
        return None
    pixels, rows = np.empty((header.height, header.width, 4), np.uint8), strips.rows_each
    seams = [len(strips) * core // cores for core in range(cores + 1)]

    def decode(span: tuple[int, int]) -> Pixels:
        first, stop = span
        strips.decoded(first, stop, pixels[first * rows : stop * rows])
        # Colour is smoothed between rows, so the two rows at a seam need the strips on both sides.
        return strips.decoded(first - 1, first + 1)[rows - 1 : rows + 1] if first else pixels[:0]

    try:
        seam_rows = parallel_map(decode, list(pairwise(seams)))
    except ValueError:
        return None
    for seam, fixed in zip(seams[1:-1], seam_rows[1:], strict=True):
        pixels[seam * rows - 1 : seam * rows + 1] = fixed
    return pixels


def _find_strips(data: bytes, header: JpegHeader) -> _Strips | None:
    intervals = header.payloads(_INTERVAL, b"")
    blocks_each = struct.unpack(">H", intervals[-1])[0] if intervals else 0
    if not blocks_each or not header.has_one_scan:
        return None
    block_width, block_height = header.block_size
    across, down = math.ceil(header.width / block_width), math.ceil(header.height / block_height)
    markers = _markers(data, header.scan_start, math.ceil(across * down / blocks_each))
    if markers is None:
        return None
    blocks = math.lcm(across, blocks_each)
    return _Strips(data, header, markers, blocks // blocks_each, blocks // across * block_height)


def _markers(data: bytes, scan_start: int, intervals: int) -> NDArray[np.intp] | None:
    """The bounds of the scan's intervals, if its markers are exactly the ones expected."""
    content = np.frombuffer(data, np.uint8)
    escapes = np.flatnonzero(content[scan_start:-1] == 0xFF) + scan_start
    found = escapes[content[escapes + 1] != 0][:intervals]
    expected = np.append(_restart_codes(intervals - 1), _EOI[1])
    return np.append(scan_start - 2, found) if np.array_equal(content[found + 1], expected) else None


def _restart_codes(count: int) -> NDArray[np.intp]:
    return _FIRST_RESTART + np.arange(count) % _RESTART_CYCLE
