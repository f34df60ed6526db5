"""Profiles, alpha and deep pixels all end as 8-bit sRGB."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageCms

from pvedge.errors import PhotoError
from pvedge.imaging import Window, open_photo, read_image
from pvedge.imaging.formats.nclx import assembled, icc_profile
from tests.imaging.pictures import (
    FORMATS,
    HEIC,
    P3,
    SRGB,
    difference,
    encoded,
    noise,
    patch_colours,
    patches,
    png,
)

DISPLAY_P3 = icc_profile(12, 13)
D50 = b"XYZ \0\0\0\0" + struct.pack(">3i", 63190, 65536, 54061)
BLACK_ON_WHITE = np.repeat(np.arange(255, -1, -51)[:, None], 3, axis=1)


def linear_grey_profile():
    return assembled({b"wtpt": D50, b"kTRC": b"curv" + bytes(8)}, b"mntrGRAYXYZ ")


def grey_ink_profile():
    """A press on which no ink is white, and any full ink is a neutral grey of L* = 50.2, sRGB 119."""
    table = b"mft1\0\0\0\0\x04\x03\x02\0" + struct.pack(">9i", *np.eye(3, dtype=int).ravel() * 65536)
    table += bytes(range(256)) * 4 + b"\xff\x80\x80" + b"\x80\x80\x80" * 15 + bytes(range(256)) * 3
    return assembled({b"wtpt": D50, b"A2B0": table}, b"scnrCMYKLab ")


def with_codes(data, primaries, transfer):
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "bmp"])
def test_display_p3_is_converted(kind):
    data = encoded(patches(P3), kind, icc_profile=DISPLAY_P3)
    for source in data, Image.open(BytesIO(data)).copy():
        assert difference(patch_colours(read_image(source)), SRGB) <= 4


def test_display_p3_named_by_code_is_converted():
    for source in HEIC / "p3.heic", with_codes(encoded(patches(P3), "avif"), 12, 13):
        assert difference(patch_colours(read_image(source)), SRGB) <= 4


@pytest.mark.parametrize("transfer", [16, 18], ids=["pq", "hlg"])
def test_hdr_without_a_standard_picture_is_refused_rather_than_washed_out(transfer):
    with pytest.raises(PhotoError, match="HDR"):
        open_photo(with_codes(encoded(patches(SRGB), "avif"), 9, transfer))


def test_every_small_picture_is_converted():
    photo = open_photo(encoded(patches(P3), "png", icc_profile=DISPLAY_P3))
    assert difference(photo.squash((4, 4), (0, 32, 32, 64))[0, 0], SRGB[3]) <= 2
    for size in (4, 4), (64, 64):
        assert difference(photo.sample(Window(16, 48, 16, 16, 30), size)[0, 0], SRGB[3]) <= 2
        assert difference(photo.sample_fast(Window(16, 48, 16, 16, 30), size)[0, 0], SRGB[3]) <= 2
    rough = photo.overview((3, 2)).reshape(6, 3)
    assert difference(rough[[0, 1, 5]], SRGB[[0, 1, 5]]) <= 5
    assert difference(rough, SRGB) < difference(P3, SRGB) * 0.7


def test_an_overview_is_exact_where_no_matrix_fits():
    photo = open_photo(encoded(patches(SRGB), "png", icc_profile=icc_profile(12, 8)))
    assert np.array_equal(photo.overview((3, 2)).reshape(6, 3), patch_colours(photo.pixels()))


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        icc_profile(1, 13),
        b"junk" * 50,
        DISPLAY_P3[:200],
        linear_grey_profile(),
        grey_ink_profile(),
    ],
    ids=["srgb", "another-srgb", "junk", "cut", "grey", "cmyk"],
)
def test_an_srgb_broken_or_unfitting_profile_changes_nothing(profile):
    for kind in "png", "jpeg":
        tagged, plain = encoded(noise(32, 32), kind, icc_profile=profile), encoded(noise(32, 32), kind)
        assert np.array_equal(read_image(tagged), read_image(plain))


def test_a_profile_that_spans_several_jpeg_segments_is_joined():
    data = encoded(patches(P3), "jpeg", icc_profile=DISPLAY_P3 + bytes(150_000))
    assert difference(patch_colours(read_image(data)), SRGB) <= 4


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff"])
def test_a_grey_profile_is_converted(kind):
    data = encoded(np.full((8, 8), 55, np.uint8), kind, icc_profile=linear_grey_profile())
    assert difference(read_image(data)[0, 0], (128, 128, 128)) <= 1


@pytest.mark.parametrize("kind", ["jpeg", "tiff"])
def test_cmyk_follows_its_profile_or_else_the_plain_formula(kind):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    assert difference(read_image(encoded(cyan, kind))[0, 0], (0, 255, 255)) <= 2
    assert difference(read_image(encoded(cyan, kind, icc_profile=grey_ink_profile()))[0, 0], [119] * 3) <= 2


@pytest.mark.parametrize("kind", ["png", "webp", "tiff", "avif"])
def test_alpha_is_laid_on_white(kind):
    data = encoded(patches([(0, 0, 0, alpha) for alpha in range(0, 256, 51)]), kind)
    assert difference(patch_colours(read_image(data)), BLACK_ON_WHITE) <= 1


def test_a_heics_alpha_is_laid_on_white():
    assert difference(patch_colours(read_image(HEIC / "alpha.heic")), BLACK_ON_WHITE) <= 2


@pytest.mark.parametrize(("mode", "clear"), [("P", 0), ("L", 0), ("RGB", (0, 0, 0)), ("I;16", 0), ("1", 0)])
def test_a_pngs_transparent_colour_is_white(mode, clear):
    assert (read_image(encoded(Image.new(mode, (8, 8)), "png", transparency=clear)) == 255).all()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV"])
def test_every_pillow_mode_is_read(mode):
    image = Image.fromarray(noise(9, 7)).convert(mode)
    assert np.array_equal(read_image(image), image.convert("RGB"))


def test_floating_point_files_are_refused():
    with pytest.raises(PhotoError, match="no known scale"):
        open_photo(encoded(Image.new("F", (8, 8), 0.5), "tiff"))


@pytest.mark.parametrize("bit_depth", [10, 12, 16])
def test_deep_files_are_scaled_by_their_declared_depth(bit_depth):
    pixels = noise(9, 7)
    deep = np.round(pixels / 255 * (2**bit_depth - 1)).astype(np.uint16)
    mono = deep[..., 0]
    for source in (
        encoded(mono, "png"),
        encoded(mono, "tiff"),
        encoded(mono.astype(">u2"), "tiff"),
        encoded(mono, "lzw-tiff"),
    ):
        assert np.array_equal(read_image(source, bit_depth=bit_depth), pixels[..., [0, 0, 0]])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    assert np.array_equal(read_image(png(9, 7, 16, 2, zlib.compress(rows)), bit_depth=bit_depth), pixels)


def test_a_dark_deep_file_stays_dark_and_a_wrong_depth_is_refused():
    data = encoded(np.full((8, 8), 4095, np.uint16), "png")
    assert (read_image(data) == 16).all()
    with pytest.raises(PhotoError, match="4095 does not fit in 10 bits"):
        read_image(data, bit_depth=10)


def test_a_depth_that_cannot_be_honoured_is_refused():
    with pytest.raises(PhotoError, match="without alpha"):
        read_image(png(1, 1, 16, 6, zlib.compress(bytes(9))), bit_depth=12)


def test_a_declared_depth_leaves_8_bit_files_alone():
    assert np.array_equal(read_image(encoded(noise(9, 7), "png"), bit_depth=12), noise(9, 7))
