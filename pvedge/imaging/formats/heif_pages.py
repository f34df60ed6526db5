"""How many pictures a HEIC or AVIF holds, as a collection or as a sequence."""

import struct
from collections.abc import Iterator

from pvedge.imaging.formats.heif_boxes import boxes, child, children, items

_PICTURES = (b"hvc1", b"av01", b"avc1", b"vvc1", b"jpeg", b"j2k1", b"unci")
_DERIVED_PICTURES = (b"grid", b"iden", b"iovl", b"tmap")
_COMPANIONS = (b"thmb", b"auxl")  # References from a thumbnail, or an alpha, depth or gain map.


def count_pages(data: bytes) -> int:
    return max(1, _count_items(child(data, b"meta")[4:]), sum(_track_lengths(child(data, b"moov"))))


def _count_items(meta: bytes) -> int:
    shown = {
        item for item, kind, hidden in items(meta) if kind in _PICTURES + _DERIVED_PICTURES and not hidden
    }
    for kind, source, targets in _references(child(meta, b"iref")):
        if kind in _COMPANIONS:
            shown.discard(source)
        elif kind in (b"dimg", b"base"):  # Tiles, and whatever else a picture is made from.
            shown.difference_update(targets)
    groups, stereo_pairs = child(meta, b"grpl"), 0
    for kind, body in boxes(groups):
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
    for kind, body in boxes(run):
        source, count = struct.unpack_from(f">{number}H", run[body])
        yield kind, source, struct.unpack_from(f">{number}H{count}{number}", run[body])[2:]


def _track_lengths(moov: bytes) -> Iterator[int]:
    """A motion photo's video is not among them: it lies in a box of its own."""
    for track in children(moov, b"trak"):
        is_companion = any(child(track, b"tref", kind) for kind in _COMPANIONS)
        if child(track, b"mdia", b"hdlr")[8:12] in (b"pict", b"vide") and not is_companion:
            table = child(track, b"mdia", b"minf", b"stbl")
            yield int.from_bytes((child(table, b"stsz") or child(table, b"stz2"))[8:12], "big")
