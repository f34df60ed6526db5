"""BMP."""

from PIL.BmpImagePlugin import BmpImageFile

from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.pillow import WholeReads, opened
from pvedge.imaging.raster import Raster


class _Bmp(WholeReads, BmpImageFile):
    pass


def count_pages(data: bytes) -> int:
    return 1


def decode(data: bytes) -> Raster:
    image = opened(_Bmp, data)
    image.load()
    return flattened(image)
