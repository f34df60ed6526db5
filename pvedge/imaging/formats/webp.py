"""WebP."""

import struct

import numpy as np
from PIL import Image, _webp

from pvedge.imaging.colour import srgb_transform
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.exif import orientation_of
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster


def count_pages(data: bytes) -> int:
    frames, start = 0, 12
    while data[12:16] == b"VP8X" and start + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, start)
        if kind in (b"VP8 ", b"VP8L"):  # An animation has these only inside its frames.
            break
        frames += kind == b"ANMF"
        start += 8 + length + length % 2
    return max(1, frames)


def decode(data: bytes) -> Raster:
    if data[12:16] == b"VP8X":  # The simple layouts cannot state a size past the limit.
        check_dimensions(*(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27)))
    # `_webp` is private, but the public plugin applies the host program's MAX_IMAGE_PIXELS as it opens,
    # and by default that refuses 200 MP.
    decoder = _webp.WebPAnimDecoder(data)
    (width, height), *_, layout = decoder.get_info()
    profile, orientation = decoder.get_chunk("ICCP"), orientation_of(decoder.get_chunk("EXIF") or b"")
    pixels = np.frombuffer(decoder.get_next()[0], np.uint8).reshape(height, width, 4)
    del decoder  # It holds two more canvases.
    if layout == "RGBX":
        return Raster(pixels, layout, orientation, srgb_transform(profile, "RGB"))
    image = Image.fromarray(pixels)
    image.info["icc_profile"] = profile
    return flattened(image, orientation)
