"""The container that HEIC and AVIF share (ISO/IEC 23008-12): its integrity, and its page count."""

import struct
from collections.abc import Iterator
from io import BytesIO

from pvedge.imaging.formats import damaged
from pvedge.imaging.limits import check_dimensions

_BLANK_SECTOR = bytes(512)

_PICTURES = (b"hvc1", b"av01", b"avc1", b"vvc1", b"jpeg", b"j2k1", b"unci")
_DERIVED_PICTURES = (b"grid", b"iden", b"iovl", b"tmap")
_COMPANIONS = (b"thmb", b"auxl")  # References from a thumbnail, or an alpha, depth or gain map.


def check_items(data: bytes) -> None:
    """Refuse a file with a missing or zeroed tile, before it is decoded.

    A phone's picture is a grid of tiles, each a separate item. libheif leaves a lost tile blank and reports
    success, and neither codec notices a stretch of zeros.
    """
    meta = _child(data, b"meta")[4:]
    for size in _children(_child(meta, b"iprp", b"ipco"), b"ispe"):
        check_dimensions(*struct.unpack_from(">II", size, 4))
    coded = {item for item, kind, _ in _items(meta) if kind in (b"hvc1", b"av01")}
    checked = 0
    for start, stop in sorted(span for item, span in _spans(_child(meta, b"iloc")) if item in coded):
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


def count_pages(data: bytes) -> int:
    """How many pictures the file holds, as a collection or as a sequence."""
    return max(1, _count_items(_child(data, b"meta")[4:]), sum(_track_lengths(_child(data, b"moov"))))


def _count_items(meta: bytes) -> int:
    shown = {
        item for item, kind, hidden in _items(meta) if kind in _PICTURES + _DERIVED_PICTURES and not hidden
    }
    for kind, source, targets in _references(_child(meta, b"iref")):
        if kind in _COMPANIONS:
            shown.discard(source)
        elif kind in (b"dimg", b"base"):  # Tiles, and whatever else a picture is made from.
            shown.difference_update(targets)
    groups, stereo_pairs = _child(meta, b"grpl"), 0
    for kind, body in _boxes(groups):
        members = {item for (item,) in struct.iter_unpack(">I", _members(groups[body]))} & shown
        if kind in (b"altr", b"pymd"):  # One picture in several codings or sizes.
            shown.difference_update(sorted(members)[1:])
        elif kind == b"ster":  # An iPhone's spatial photo has the pair beside its ordinary picture.
            shown -= members
            stereo_pairs += 1
    return max(len(shown), stereo_pairs)


def _members(group: bytes) -> bytes:
    return group[12 : 12 + 4 * int.from_bytes(group[8:12], "big")]


def _references(iref: bytes) -> Iterator[tuple[bytes, int, tuple[int, ...]]]:
    number, run = "I" if any(iref[:1]) else "H", iref[4:]
    for kind, body in _boxes(run):
        source, count = struct.unpack_from(f">{number}H", run[body])
        yield kind, source, struct.unpack_from(f">{number}H{count}{number}", run[body])[2:]


def _track_lengths(moov: bytes) -> Iterator[int]:
    """A motion photo's video is not among them: it lies in a box of its own."""
    for track in _children(moov, b"trak"):
        is_companion = any(_child(track, b"tref", kind) for kind in _COMPANIONS)
        if _child(track, b"mdia", b"hdlr")[8:12] in (b"pict", b"vide") and not is_companion:
            table = _child(track, b"mdia", b"minf", b"stbl")
            yield int.from_bytes((_child(table, b"stsz") or _child(table, b"stz2"))[8:12], "big")


def _boxes(run: bytes) -> Iterator[tuple[bytes, slice]]:
    """Each box's type, and where its body lies in a run of boxes."""
    start = 0
    while start + 8 <= len(run):
        size, kind = struct.unpack_from(">I4s", run, start)
        header = 16 if size == 1 else 8
        size = int.from_bytes(run[start + 8 : start + 16], "big") if size == 1 else size or len(run) - start
        yield kind, slice(start + header, start + size)
        start += max(size, header)


def _children(run: bytes, wanted: bytes) -> Iterator[bytes]:
    """The bodies of the boxes of one type."""
    return (run[body] for kind, body in _boxes(run) if kind == wanted)


def _child(run: bytes, *path: bytes) -> bytes:
    """The body of the first box at that path, or nothing."""
    for wanted in path:
        run = next(_children(run, wanted), b"")
    return run


def _items(meta: bytes) -> Iterator[tuple[int, bytes, bool]]:
    """Each item's number and type, and whether it is hidden."""
    iinf = _child(meta, b"iinf")
    for entry in _children(iinf[8 if any(iinf[:1]) else 6 :], b"infe"):
        if entry[0] >= 2:
            item, kind = struct.unpack_from(">4xI2x4s" if entry[0] > 2 else ">4xH2x4s", entry)
            yield item, kind, bool(entry[3] & 1)
