"""TIFF. Pillow turns it upright as it loads."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from PIL import TiffImagePlugin as tags
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from pvedge.errors import PhotoError
from pvedge.imaging.depth import Decoded, DeepGrey
from pvedge.imaging.formats import MAX_COUNTED_PAGES, damaged, is_preview
from pvedge.imaging.formats.exif import byte_order
from pvedge.imaging.formats.isolation import check_host_limit
from pvedge.imaging.formats.pillow import SharedBytes, WholeReads, decode_any_depth, opened
from pvedge.imaging.geometry import Size
from pvedge.imaging.limits import check_dimensions

_NEW_SUBFILE_TYPE = 254
_REDUCED, _MASK = 1, 4  # Its flags.
_DNG_VERSION = 50706
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8}


class _Tiff(WholeReads, TiffImageFile):
    pass


def count_pages(data: bytes) -> int:
    directories = _directories(data)
    first = next(directories)
    if _is_raw(first, data):
        return 1  # `decode` refuses it as RAW.
    others = list(islice(directories, MAX_COUNTED_PAGES))
    if len(others) == MAX_COUNTED_PAGES:
        return MAX_COUNTED_PAGES
    pages = (each for each in others if not each.get(_NEW_SUBFILE_TYPE, 0) & (_REDUCED | _MASK))
    return 1 + sum(not is_preview(_size(each), _size(first)) for each in pages)


def _directories(data: bytes) -> Iterator[ImageFileDirectory_v2]:
    """The tags of each page. Pillow's `n_frames` would fail on a mask, whose pixels it cannot read."""
    file, header = SharedBytes(data), data[: 16 if _is_big(data) else 8]
    start, visited = ImageFileDirectory_v2(header).next, set()
    while start and start not in visited:
        visited.add(start)
        if any(end > len(data) for end in _tag_ends(data, start)):
            # Tags often come last in the file. Pillow only warns if one, such as the profile, is cut off.
            raise damaged("the TIFF ends inside its tags")
        directory = ImageFileDirectory_v2(header)
        file.seek(start)
        directory.load(file)
        yield directory
        start = directory.next


def _is_big(data: bytes) -> bool:
    return b"+" in data[2:4]


def _tag_ends(data: bytes, start: int) -> Iterator[int]:
    """Where each part of the directory at `start` ends, given before that part is read."""
    layouts = ("Q", "2xHQQ", "Q") if _is_big(data) else ("H", "2xHII", "I")
    count, entry, offset = (struct.Struct(byte_order(data) + each) for each in layouts)
    yield (first := start + count.size)
    last = first + entry.size * count.unpack_from(data, start)[0]
    yield last + offset.size
    for kind, length, at in entry.iter_unpack(data[first:last]):
        if (size := length * _TYPE_BYTES.get(kind, 0)) > offset.size:  # Smaller values lie in the entry.
            yield at + size


def _size(directory: ImageFileDirectory_v2) -> Size:
    return directory.get(tags.IMAGEWIDTH, 0), directory.get(tags.IMAGELENGTH, 0)


def _is_raw(first: ImageFileDirectory_v2, data: bytes) -> bool:
    """A RAW file is a TIFF whose first page is a small preview, in which a defect would not show."""
    return bool(_DNG_VERSION in first or first.get(_NEW_SUBFILE_TYPE, 0) & _REDUCED or data[8:10] == b"CR")


def decode(data: bytes) -> Decoded:
    directory = next(_directories(data))
    if _is_raw(directory, data):
        raise PhotoError("this is a camera RAW file or a preview: export it as JPEG, PNG or plain TIFF")
    starts = directory.get(tags.STRIPOFFSETS) or directory.get(tags.TILEOFFSETS, ())
    lengths = directory.get(tags.STRIPBYTECOUNTS) or directory.get(tags.TILEBYTECOUNTS, ())
    if any(start + length > len(data) for start, length in zip(starts, lengths, strict=False)):
        raise damaged("the TIFF ends inside its pixels")
    tile = directory.get(tags.TILEWIDTH, 1), directory.get(tags.TILELENGTH, 1)
    for width, height in _size(directory), tile:
        check_dimensions(width, height)
        check_host_limit(data, width * height)
    decoded = decode_any_depth(lambda: opened(_Tiff, data), _load)
    if isinstance(decoded, DeepGrey) and directory.get(tags.BITSPERSAMPLE) == (12,):
        return replace(decoded, stated_bits=12)
    return decoded


def _load(image: _Tiff) -> None:
    width, height = image.tag_v2[tags.IMAGEWIDTH], image.tag_v2[tags.IMAGELENGTH]
    boxes = [tile.extents for tile in image.tile if tile.extents]
    if sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) < width * height:
        raise damaged("the TIFF lacks some of its strips")
    image.load()
