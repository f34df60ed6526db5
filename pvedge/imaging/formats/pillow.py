"""What the formats that Pillow decodes have in common.

Their plugin classes are used directly: `Image.open` obeys openers and a pixel limit that belong to the host
program. So does LOAD_TRUNCATED_IMAGES, hence each format also checks that its data is all there.
"""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import TypeVar

import numpy as np
from PIL import ImageFile

from pvedge.errors import PhotoError
from pvedge.imaging.depth import filled_bits, to_8_bits
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats import damaged
from pvedge.imaging.formats.exif import orientation_in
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


def opened(plugin: type[_File], data: bytes) -> _File:
    image = plugin(BytesIO(data))
    check_dimensions(*image.size)
    return image


def raster_of(
    open_image: Callable[[], _File], load: Callable[[_File], None], bit_depth: int | None
) -> Raster:
    """Decode a PNG or TIFF, which may hold fewer bits than its 16-bit samples have room for."""

    def decoded(image: _File) -> Raster:
        load(image)
        return flattened(image, bit_depth, orientation_in(image.info))

    first = open_image()
    rawmodes = {str(_rawmode(tile.args)) for tile in first.tile}
    if bit_depth == 16 or first.mode.startswith("I") or not any(";16" in mode for mode in rawmodes):
        return decoded(first)
    if bit_depth is None:
        return replace(decoded(first), filled_bits=filled_bits(_highest_byte(first) << 8))
    if not rawmodes <= _OTHER_BYTE_ORDER.keys():
        raise PhotoError(
            "a bit depth can be declared for plain mono or RGB only: save the photo without alpha"
        )
    second = open_image()
    second.tile = [tile._replace(args=_with_other_byte_order(tile.args)) for tile in second.tile]
    high, low = decoded(first), decoded(second)
    return replace(high, pixels=to_8_bits(high.pixels.astype(np.uint16) << 8 | low.pixels, bit_depth))


def _highest_byte(image: ImageFile.ImageFile) -> int:
    """Of the colour channels. Alpha is full even where they are not."""
    counts = np.reshape(image.histogram(), (-1, 256))[[band != "A" for band in image.getbands()]]
    return int(counts.nonzero()[1].max())


def _rawmode(args: object) -> object:
    return args[0] if isinstance(args, tuple) else args


def _with_other_byte_order(args: object) -> tuple[object, ...]:
    return _OTHER_BYTE_ORDER[str(_rawmode(args))], *(args[1:] if isinstance(args, tuple) else ())
