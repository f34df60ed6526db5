"""PNG. Gamma chunks are ignored; an ICC profile is honoured."""

import random
import struct
from collections.abc import Iterator
from itertools import takewhile

from PIL import Image
from PIL.PngImagePlugin import PngImageFile

from pvedge.imaging.depth import Decoded
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.pillow import decode_any_depth, opened
from pvedge.imaging.limits import check_dimensions

_NEEDED_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"iCCP", b"eXIf")
_TEXT_CHUNKS = (b"tEXt", b"zTXt")
_EXIF_KEYWORD = b"Raw profile type exif\0"
_END = b"\0\0\0\0IEND\xaeB`\x82"
_MARK_PX = 64
_MARK = random.Random(_END).randbytes(4 * _MARK_PX)


def count_pages(data: bytes) -> int:
    leading = dict(takewhile(lambda chunk: chunk[0] != b"IDAT", _chunks(data)))
    if b"acTL" not in leading:
        return 1
    # With no frame control before it, the still picture is not among the animation's frames.
    return int.from_bytes(leading[b"acTL"][8:12], "big") + (b"fcTL" not in leading)


def decode(data: bytes) -> Decoded:
    check_dimensions(*struct.unpack_from(">II", data, 16))
    needed = _needed_chunks(data)
    opened(PngImageFile, needed).verify()  # Loading alone skips the checksums of the pixel data.
    return decode_any_depth(lambda: opened(PngImageFile, needed), _load)


def _needed_chunks(data: bytes) -> bytes:
    """The file without its unused chunks, so that a damaged comment does not refuse the photo."""
    kept = (
        chunk
        for kind, chunk in _chunks(data)
        if kind in _NEEDED_CHUNKS
        or (kind in _TEXT_CHUNKS and chunk[8:][: len(_EXIF_KEYWORD)] == _EXIF_KEYWORD)
    )
    return b"".join([data[:8], *kept, _END])


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and its bytes from the length to the checksum."""
    view, start = memoryview(data), 8
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            break
        yield kind, view[start : start + length + 12]
        start += length + 12


def _load(image: PngImageFile) -> None:
    """Pillow leaves rows black, and says nothing, when the stream ends early: so mark the last ones first."""
    # The last row to be written is the bottom one, or in an interlaced file the lowest odd one.
    row = image.height - 1 - (image.height % 2 if image.info.get("interlace") and image.height > 1 else 0)
    size = min(image.width, _MARK_PX), 1
    mark = Image.frombytes(image.mode, size, _MARK)
    canvas = Image.new(image.mode, image.size)
    canvas.paste(mark, (0, row))
    image.im = canvas.im
    image.load()
    found = image.resize(size, Image.Resampling.NEAREST, (0, row, size[0], row + 1))
    if len(mark.tobytes()) >= 8 and found.tobytes() == mark.tobytes():
        raise damaged("the PNG's last rows are missing")
