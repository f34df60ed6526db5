"""Checks on the container that HEIC and AVIF share.

A phone's picture is a grid of tiles, each a separate item. libheif leaves a lost tile blank and reports
success, and neither codec notices a stretch of zeros, so the items are checked before they are decoded.
"""

import struct
from collections.abc import Iterator
from io import BytesIO

from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.heif_boxes import child, children, items
from pvedge.imaging.limits import check_dimensions

_BLANK_SECTOR = bytes(512)


def check_items(data: bytes) -> None:
    meta = child(data, b"meta")[4:]
    for size in children(child(meta, b"iprp", b"ipco"), b"ispe"):
        check_dimensions(*struct.unpack_from(">II", size, 4))
    coded = {item for item, kind, _ in items(meta) if kind in (b"hvc1", b"av01")}
    checked = 0
    for start, stop in sorted(span for item, span in _spans(child(meta, b"iloc")) if item in coded):
        if stop > len(data):
            raise damaged("the file ends inside its pixels")
        if data.find(_BLANK_SECTOR, max(start, checked), stop) >= 0:
            raise damaged("a stretch of its pixels is blank")
        checked = max(checked, stop)


def _spans(iloc: bytes) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each item's number, with the start and stop of each piece of the file that it is made of."""
    file = BytesIO(iloc)

    def number(size_bytes: int) -> int:
        return int.from_bytes(file.read(size_bytes), "big")

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(number(1), 16), divmod(number(1), 16)
    item_size = 4 if version == 2 else 2
    number(item_size)
    while length_size and file.tell() < len(iloc):
        item, in_the_file = number(item_size), version == 0 or number(2) & 15 == 0
        number(2)
        base = number(base_size)
        for _ in range(number(2)):
            number(index_size if version else 0)
            start, length = base + number(offset_size), number(length_size)
            if in_the_file:
                yield item, (start, start + length)
