"""Pictures and files that the imaging tests make for themselves."""

import struct
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

HEIC = Path(__file__).parent / "heic"
FORMATS = {
    "jpeg": ("JPEG", {"quality": 98, "subsampling": 0}),
    "progressive": ("JPEG", {"quality": 98, "subsampling": 0, "progressive": True}),
    "png": ("PNG", {}),
    "webp": ("WEBP", {"lossless": True}),
    "lossy-webp": ("WEBP", {"quality": 98}),
    "tiff": ("TIFF", {}),
    "lzw-tiff": ("TIFF", {"compression": "tiff_lzw"}),
    "avif": ("AVIF", {"quality": 100, "subsampling": "4:4:4", "speed": 10}),
    "bmp": ("BMP", {}),
}
ORIENTATIONS = range(1, 9)

# Tablet colours in sRGB, and the same colours in Display P3 (by the CSS Color 4 matrices).
SRGB = np.array(
    [(245, 245, 240), (240, 170, 180), (245, 215, 70), (240, 130, 40), (200, 40, 40), (90, 160, 220)]
)
_SRGB_TO_P3 = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
P3 = np.round((1.055 * (((SRGB / 255 + 0.055) / 1.055) ** 2.4 @ _SRGB_TO_P3.T) ** (1 / 2.4) - 0.055) * 255)


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def patches(colours):
    """Six 32-pixel squares, three across and two down: each orientation of them looks different."""
    return np.array(colours, np.uint8).reshape(2, 3, -1).repeat(32, axis=0).repeat(32, axis=1)


def patch_colours(pixels):
    assert pixels.shape == (64, 96, 3)
    return pixels[16::32, 16::32].reshape(6, 3)


def stored(upright, orientation):
    """What a camera stores for this picture under an EXIF orientation."""
    pixels = upright[:, ::-1] if orientation in (2, 3, 6, 7) else upright
    pixels = pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
    return np.ascontiguousarray(pixels.swapaxes(0, 1) if orientation > 4 else pixels)


def exif(orientation):
    return b"Exif\0\0II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x0112, 3, 1, orientation, 0, 0)


def encoded(picture, kind, **options):
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    name, defaults = FORMATS[kind]
    file = BytesIO()
    image.save(file, name, **defaults | options)
    return file.getvalue()


def oriented(upright, kind, orientation):
    return encoded(stored(upright, orientation), kind, exif=exif(orientation))


def difference(first, second):
    assert np.shape(first) == np.shape(second)
    return np.abs(np.asarray(first, float) - second).max()


def png(width, height, bits, colour_type, stream, interlaced=False):
    """A PNG around any zlib stream, for the kinds that Pillow does not write."""
    header = struct.pack(">IIBBxx?", width, height, bits, colour_type, interlaced)
    chunks = b"IHDR" + header, b"IDAT" + stream, b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
