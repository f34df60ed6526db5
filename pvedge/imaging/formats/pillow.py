"""What the formats that Pillow decodes have in common.

Their plugin classes are used directly: `Image.open` obeys openers and a pixel limit that belong to the host
program. So does LOAD_TRUNCATED_IMAGES, hence each format also checks that its data is all there.
"""

from collections.abc import Callable
from io import BytesIO
from typing import TypeVar

import numpy as np
from PIL import ImageFile

from pvedge.errors import PhotoError
from pvedge.imaging.depth import Decoded, DeepColour
from pvedge.imaging.flattening import flattened, from_pillow
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.exif import orientation_in
from pvedge.imaging.geometry import Pixels
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_File = TypeVar("_File", bound=ImageFile.ImageFile)

# Pillow keeps the high byte of 16-bit colour. Told the other byte order, it keeps the low one.
_OTHER_BYTE_ORDER = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}


class WholeReads(ImageFile.ImageFile):
    """Running out of file is an error, whatever LOAD_TRUNCATED_IMAGES says."""

    def load_read(self, read_bytes: int) -> bytes:
        if self.fp and (data := self.fp.read(read_bytes)):
            return data
        raise damaged(f"the {self.format} ends inside its pixels")


class SharedBytes(BytesIO):
    """Pillow measures a file with `getbuffer`, which would copy it, to make it writable."""

    def getbuffer(self) -> memoryview:
        return memoryview(self.getvalue())


def opened(plugin: type[_File], data: bytes) -> _File:
    image = plugin(SharedBytes(data))
    check_dimensions(*image.size)
    return image


def decode_any_depth(open_image: Callable[[], _File], load: Callable[[_File], None]) -> Decoded:
    """Decode a PNG or TIFF, whose samples may have 16 bits."""
    image = open_image()
    rawmodes = {str(_rawmode(tile.args)) for tile in image.tile}
    load(image)
    decoded = from_pillow(image, orientation_in(image.info))
    if not isinstance(decoded, Raster) or not any(";16" in mode for mode in rawmodes):
        return decoded

    def decode_low_bytes() -> Pixels:
        if not rawmodes <= _OTHER_BYTE_ORDER.keys():
            raise PhotoError(
                "a bit depth can be declared for plain mono or RGB only: save the photo without alpha"
            )
        swapped = open_image()
        swapped.tile = [tile._replace(args=_with_other_byte_order(tile.args)) for tile in swapped.tile]
        load(swapped)
        return flattened(swapped).pixels

    return DeepColour(decoded, _highest_byte(image), decode_low_bytes)


def _highest_byte(image: ImageFile.ImageFile) -> int:
    """Of the colour channels. Alpha is full even where they are not."""
    counts = np.reshape(image.histogram(), (-1, 256))[[band != "A" for band in image.getbands()]]
    return int(counts.nonzero()[1].max())


def _rawmode(args: object) -> object:
    return args[0] if isinstance(args, tuple) else args


def _with_other_byte_order(args: object) -> tuple[object, ...]:
    return _OTHER_BYTE_ORDER[str(_rawmode(args))], *(args[1:] if isinstance(args, tuple) else ())
