"""The boxes of the container that HEIC and AVIF share (ISO/IEC 23008-12)."""

import struct
from collections.abc import Iterator


def boxes(run: bytes) -> Iterator[tuple[bytes, slice]]:
    """Each box's type, and where its body lies in a run of boxes."""
    start = 0
    while start + 8 <= len(run):
        size, kind = struct.unpack_from(">I4s", run, start)
        header = 16 if size == 1 else 8
        size = int.from_bytes(run[start + 8 : start + 16], "big") if size == 1 else size or len(run) - start
        yield kind, slice(start + header, start + size)
        start += max(size, header)


def children(run: bytes, wanted: bytes) -> Iterator[bytes]:
    """The bodies of the boxes of one type."""
    return (run[body] for kind, body in boxes(run) if kind == wanted)


def child(run: bytes, *path: bytes) -> bytes:
    """The body of the first box at that path, or nothing."""
    for wanted in path:
        run = next(children(run, wanted), b"")
    return run


def items(meta: bytes) -> Iterator[tuple[int, bytes, bool]]:
    """Each item's number and type, and whether it is hidden."""
    iinf = child(meta, b"iinf")
    for entry in children(iinf[8 if any(iinf[:1]) else 6 :], b"infe"):
        if entry[0] >= 2:
            item, kind = struct.unpack_from(">4xI2x4s" if entry[0] > 2 else ">4xH2x4s", entry)
            yield item, kind, bool(entry[3] & 1)
