"""A camera that fills only the low bits of 16 is told from one that fills them all."""

import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from pvedge.imaging import Frame, open_photo
from tests.imaging.pictures import FORMATS, encoded, noise, png


def deep_png(pixels):
    height, width, channels = pixels.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    return png(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], zlib.compress(rows))


def opaque(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 65535, np.uint16)])


SOURCES = {
    "mono array": lambda rgb: rgb[..., 1],
    "rgb array": lambda rgb: rgb,
    "rgba array": opaque,
    "bgr frame": lambda rgb: Frame(rgb, order="bgr"),
    "pillow image": lambda rgb: Image.fromarray(rgb[..., 1]),
    "mono tiff": lambda rgb: encoded(rgb[..., 1], "lzw-tiff"),
    "mono png": lambda rgb: deep_png(rgb[..., 1:2]),
    "mono png with alpha": lambda rgb: deep_png(opaque(rgb[..., 1])),
    "rgb png": deep_png,
    "rgba png": lambda rgb: deep_png(opaque(rgb)),
    "opened rgb png": lambda rgb: Image.open(BytesIO(deep_png(rgb))),
}


def dark_but_for_one_value(highest):
    pixels = np.zeros((6, 8, 3), np.uint16)
    pixels[-1, -1, 1] = highest
    return pixels


@pytest.mark.parametrize("kind", SOURCES)
def test_the_filled_bits_are_the_fewest_that_hold_the_highest_value(kind):
    wanted = {0: 8, 255: 8, 256: 10, 1023: 10, 1024: 12, 4095: 12, 4096: 14, 16383: 14, 16384: None}
    for highest, bits in wanted.items():
        photo = open_photo(SOURCES[kind](dark_but_for_one_value(highest)))
        assert photo.filled_bits == bits
        assert photo.pixels().max() == pytest.approx(highest / 257, abs=1)


@pytest.mark.parametrize("kind", [kind for kind in SOURCES if "alpha" not in kind and "rgba" not in kind])
@pytest.mark.parametrize("bit_depth", [12, 16])
def test_a_declared_depth_leaves_no_filled_bits(kind, bit_depth):
    assert open_photo(SOURCES[kind](dark_but_for_one_value(1000)), bit_depth=bit_depth).filled_bits is None


def test_dark_8_bit_pixels_have_no_filled_bits():
    dark = noise(8, 6) // 32
    for source in dark, Image.fromarray(dark), *(encoded(dark, kind) for kind in FORMATS):
        assert open_photo(source).filled_bits is None
