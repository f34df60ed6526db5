"""WebP, through libwebp. Pillow's plugin obeys the host program's pixel limit, and makes more copies."""

import struct
from collections.abc import Iterator

import webp
from PIL import Image

from pvedge.imaging.colour import srgb_transform
from pvedge.imaging.flattening import flattened
from pvedge.imaging.formats.exif import orientation_of
from pvedge.imaging.limits import check_dimensions
from pvedge.imaging.raster import Raster

_METADATA_FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08}


def count_pages(data: bytes) -> int:
    return max(1, sum(kind == b"ANMF" for kind, _ in _chunks(data)))


def decode(data: bytes) -> Raster:
    if data[12:16] == b"VP8X":  # The simple layouts cannot state a size past the limit.
        check_dimensions(*(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27)))
    file, config = webp.WebPData.from_buffer(data), webp.WebPDecoderConfig.new()
    config.read_features(file)
    # Unlike the still decoder, this one checks the whole container, and reads an animation of one frame.
    pixels, _ = webp.WebPAnimDecoder.new(file).decode_frame()
    profile, orientation = _metadata(data, b"ICCP"), orientation_of(_metadata(data, b"EXIF"))
    if not config.input.has_alpha:
        return Raster(pixels, "RGBX", orientation, srgb_transform(profile, "RGB"))
    image = Image.fromarray(pixels)
    image.info["icc_profile"] = profile
    return flattened(image, orientation)


def _metadata(data: bytes, wanted: bytes) -> bytes:
    """A chunk's content. As in libwebp, it counts only if the header announces it."""
    return next(
        (bytes(body) for kind, body in _chunks(data) if kind == wanted and data[20] & _METADATA_FLAGS[kind]),
        b"",
    )


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type and content, in the extended layout. The simple ones hold nothing but pixels."""
    view, start = memoryview(data)[: 8 + int.from_bytes(data[4:8], "little")], 12
    while data[12:16] == b"VP8X" and start + 8 <= len(view):
        kind, length = struct.unpack_from("<4sI", view, start)
        yield kind, view[start + 8 : start + 8 + length]
        start += 8 + length + length % 2
