"""TIFF: its first page. Pillow turns it upright as it loads."""

from io import BytesIO

from PIL import Image
from PIL import TiffImagePlugin as tags
from PIL.TiffImagePlugin import TiffImageFile

from pvedge.errors import PhotoError
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.pillow import WholeReads, opened, raster_of
from pvedge.imaging.raster import Raster

_NEW_SUBFILE_TYPE = 254
_DNG_VERSION = 50706


class _Tiff(WholeReads, TiffImageFile):
    pass


class _WholeTags(BytesIO):
    """Tags often come last in the file. Of those that are cut off, a profile for one, Pillow only warns."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if size and len(data) < size:
            raise damaged("the TIFF ends inside its tags")
        return data


def decode(data: bytes, bit_depth: int | None) -> Raster:
    directory = TiffImageFile(_WholeTags(data)).tag_v2
    # A RAW file is a TIFF whose first page is a small preview, in which a defect would not show.
    if _DNG_VERSION in directory or directory.get(_NEW_SUBFILE_TYPE, 0) & 1 or data[8:10] == b"CR":
        raise PhotoError("this is a camera RAW file or a preview: export it as JPEG, PNG or plain TIFF")
    starts = directory.get(tags.STRIPOFFSETS) or directory.get(tags.TILEOFFSETS, ())
    lengths = directory.get(tags.STRIPBYTECOUNTS) or directory.get(tags.TILEBYTECOUNTS, ())
    if any(start + length > len(data) for start, length in zip(starts, lengths, strict=False)):
        raise damaged("the TIFF ends inside its pixels")
    if directory.get(tags.BITSPERSAMPLE) == (12,):
        bit_depth = bit_depth or 12
    return raster_of(lambda: opened(_Tiff, data), _load, bit_depth)


def _load(image: _Tiff) -> None:
    width, height = image.tag_v2[tags.IMAGEWIDTH], image.tag_v2[tags.IMAGELENGTH]
    boxes = [tile.extents for tile in image.tile if tile.extents]
    if sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) < width * height:
        raise damaged("the TIFF lacks some of its strips")
    # Left to allocate for itself, Pillow would apply the host program's MAX_IMAGE_PIXELS.
    image.im = Image.new(image.mode, (width, height)).im
    image.load()
