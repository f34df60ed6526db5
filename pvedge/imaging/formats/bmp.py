"""BMP."""

from PIL.BmpImagePlugin import BmpImageFile

from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.pillow import opened
from pvedge.imaging.raster import Raster


def decode(data: bytes, bit_depth: int | None) -> Raster:
    image = opened(BmpImageFile, data)
    codec, _, start, args = image.tile[0]
    if codec == "raw" and isinstance(args, tuple) and start + args[1] * image.height > len(data):
        raise damaged("the BMP ends inside its pixels")
    image.load()
    return flattened(image, None)
