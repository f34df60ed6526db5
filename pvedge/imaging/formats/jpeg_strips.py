"""Decoding one JPEG on several cores, to the very pixels that one core gives.

Many phones write restart markers, at which decoding can begin afresh. So a run of the picture's rows can be
made into a JPEG of its own. Without such markers the scan can only be read from its start.
"""

import math
import struct
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pvedge._internal.parallel import spare_cores, spread
from pvedge.imaging.formats.jpeg_header import END, Header
from pvedge.imaging.geometry import Pixels

_INTERVAL, _FIRST_RESTART, _RESTART_CYCLE = 0xDD, 0xD0, 8
_PIXELS_A_CORE = 1 << 20  # With fewer, starting a thread costs about what it saves.
_FEWEST_STRIPS_A_CORE = 8  # Each seam decodes two strips again.


@dataclass(frozen=True)
class _Strips:
    """A scan, cut wherever a restart marker begins a row of blocks."""

    data: bytes
    header: Header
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
        jpeg = b"".join([self.header.rebuilt(height), scan.data, END])
        pixels: Pixels = simplejpeg.decode_jpeg(jpeg, "RGBX", buffer=into)
        return pixels


def decode_in_strips(data: bytes, header: Header) -> Pixels | None:
    """RGBX pixels; None if the picture cannot be shared out, or has a fault to be judged as a whole."""
    cores = min(spare_cores(), header.width * header.height // _PIXELS_A_CORE)
    strips = _cut(data, header) if cores > 1 else None
    if strips is None or (cores := min(cores, len(strips) // _FEWEST_STRIPS_A_CORE)) < 2:
        return None
    pixels, rows = np.empty((header.height, header.width, 4), np.uint8), strips.rows_each
    seams = [len(strips) * core // cores for core in range(cores + 1)]

    def decode(span: tuple[int, int]) -> Pixels:
        first, stop = span
        strips.decoded(first, stop, pixels[first * rows : stop * rows])
        # Colour is smoothed between rows, so the two rows at a seam need the strips on both sides.
        return strips.decoded(first - 1, first + 1)[rows - 1 : rows + 1] if first else pixels[:0]

    try:
        mends = spread(decode, list(pairwise(seams)))
    except ValueError:
        return None
    for seam, mend in zip(seams[1:-1], mends[1:], strict=True):
        pixels[seam * rows - 1 : seam * rows + 1] = mend
    return pixels


def _cut(data: bytes, header: Header) -> _Strips | None:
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
    """The bounds of the scan's intervals, if its markers are exactly the ones that are due."""
    content = np.frombuffer(data, np.uint8)
    escapes = np.flatnonzero(content[scan_start:-1] == 0xFF) + scan_start
    found = escapes[content[escapes + 1] != 0][:intervals]
    due = np.append(_restart_codes(intervals - 1), END[1])
    return np.append(scan_start - 2, found) if np.array_equal(content[found + 1], due) else None


def _restart_codes(count: int) -> NDArray[np.intp]:
    return _FIRST_RESTART + np.arange(count) % _RESTART_CYCLE
