"""How many pictures a JPEG file holds: those of an MPO's index (CIPA DC-007), or Motion JPEG's frames.

Phones append previews, gain maps and depth maps in the same ways, and those do not count.
"""

import re
import struct
from collections.abc import Iterator
from itertools import islice

from pvedge.errors import PhotoError
from pvedge.imaging.formats import MAX_COUNTED_PAGES, is_preview
from pvedge.imaging.formats.exif import byte_order, find_tag
from pvedge.imaging.formats.jpeg_header import END, START, Header, read_header

_APP1, _APP2 = 0xE1, 0xE2
_INDEX = b"MPF\0"
_ENTRIES_TAG, _ENTRY_BYTES = 0xB002, 16
_UNDEFINED, _PANORAMA, _DISPARITY, _MULTI_ANGLE, _PRIMARY = 0, 0x020001, 0x020002, 0x020003, 0x030000
_MAP = re.compile(rb"hdr-gain-map|HDRGainMap|AuxiliaryImageType|urn:iso:std:iso:ts:21496")
_XMP = b"http://ns.adobe.com/x"


def count_pages(data: bytes) -> int:
    first = read_header(data)
    if indexes := first.payloads(_APP2, _INDEX):
        return 1 + _count_indexed(data, first, indexes[0])
    if first.payloads(_APP1, _XMP):
        return 1  # No stream's frame, but perhaps a phone's portrait, followed by its unblurred original.
    starts = islice(_appended(data, first.scan_start), MAX_COUNTED_PAGES)
    return 1 + sum(_is_page(data, start, first) for start in starts)


def _count_indexed(data: bytes, first: Header, index: bytes) -> int:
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
    while (end := data.find(END + START + b"\xff", start)) >= 0:
        yield (start := end + len(END))


def _is_page(data: bytes, start: int, first: Header) -> bool:
    if not data.startswith(START, start):  # Editors drop the appended pictures and leave the index.
        return False
    try:
        other = read_header(data, start)
    except (PhotoError, struct.error, ValueError):
        return True  # Nothing shows that it is only a preview.
    is_map = other.channels < first.channels or any(_MAP.search(body) for _, body in other.segments)
    return not is_map and not is_preview((other.width, other.height), (first.width, first.height))
