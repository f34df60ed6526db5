"""TIFF. Pillow turns it upright as it loads."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice

from PIL import Image
from PIL import TiffImagePlugin as tags
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from pvedge.errors import PhotoError
from pvedge.imaging.depth import Decoded, DeepGrey
from pvedge.imaging.formats import MAX_COUNTED_PAGES, damaged, is_preview
from pvedge.imaging.formats.pillow import WholeReads, decode_any_depth, opened
from pvedge.imaging.geometry import Size

_NEW_SUBFILE_TYPE = 254
_REDUCED, _MASK = 1, 4  # Its flags.
_DNG_VERSION = 50706


class _Tiff(WholeReads, TiffImageFile):
    pass


class _WholeTags(BytesIO):
    """Tags often come last in the file. Pillow only warns if one, such as the profile, is cut off."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size and len(data) < size:
            raise damaged("the TIFF ends inside its tags")
        return data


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
    file, header = _WholeTags(data), data[: 16 if data[2] == ord("+") else 8]
    start, visited = ImageFileDirectory_v2(header).next, set()
    while start and start not in visited:
        visited.add(start)
        directory = ImageFileDirectory_v2(header)
        file.seek(start)
        directory.load(file)
        yield directory
        start = directory.next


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
    decoded = decode_any_depth(lambda: opened(_Tiff, data), _load)
    if isinstance(decoded, DeepGrey) and directory.get(tags.BITSPERSAMPLE) == (12,):
        return replace(decoded, stated_bits=12)
    return decoded


def _load(image: _Tiff) -> None:
    width, height = image.tag_v2[tags.IMAGEWIDTH], image.tag_v2[tags.IMAGELENGTH]
    boxes = [tile.extents for tile in image.tile if tile.extents]
    if sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) < width * height:
        raise damaged("the TIFF lacks some of its strips")
    # Left to allocate for itself, Pillow would apply the host program's MAX_IMAGE_PIXELS.
    image.im = Image.new(image.mode, (width, height)).im
    image.load()
