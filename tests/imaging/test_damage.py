"""A file that has lost pixels is refused, whatever the host program told Pillow. A harmless quirk is not."""

import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile

from pvedge.errors import PhotoError
from pvedge.imaging import open_photo, read_image
from pvedge.imaging.formats.nclx import icc_profile
from tests.imaging.pictures import FORMATS, HEIC, encoded, exif, noise, png

PICTURE = noise(96, 64)
JPEG = encoded(PICTURE, "jpeg")
SCAN = JPEG.index(b"\xff\xda")


@pytest.fixture(params=[False, True], ids=["plain-host", "meddling-host"], autouse=True)
def host(request, monkeypatch):
    with warnings.catch_warnings():
        warnings.simplefilter("error" if request.param else "ignore")
        if request.param:
            monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
            monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
            Image.init()
            monkeypatch.setattr(Image, "OPEN", {})
        yield


def whole_file(kind):
    if kind.endswith(".heic"):
        return (HEIC / kind).read_bytes()
    return encoded(PICTURE, kind, exif=exif(6), icc_profile=icc_profile(12, 13))


KINDS = [*FORMATS, "p3.heic", "tiled.heic"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_anywhere_is_refused_or_has_lost_nothing(kind):
    data = whole_file(kind)
    whole = read_image(data)
    for length in [*range(0, len(data), len(data) // 40), *range(len(data) - 20, len(data))]:
        try:
            pixels = read_image(data[:length])
        except PhotoError:
            continue
        assert length > len(data) * 0.97 and np.array_equal(pixels, whole), length


@pytest.mark.parametrize("kind", KINDS)
def test_fuzzed_bytes_give_a_picture_or_a_one_line_photo_error(kind):
    data, random, refused = whole_file(kind), np.random.default_rng(7), 0
    for _ in range(60):
        fuzzed = np.frombuffer(data, np.uint8).copy()
        fuzzed[random.integers(0, random.choice([60, 400, len(data)]), 3)] = random.integers(0, 256, 3)
        try:
            photo = open_photo(fuzzed.tobytes())
        except PhotoError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert photo.overview((8, 8)).shape == photo.squash((8, 8)).shape == (8, 8, 3)
    assert refused


@pytest.mark.parametrize("kind", ["jpeg", "progressive", "png", "lzw-tiff", "avif", "tiled.heic"])
@pytest.mark.parametrize("end", [0.9, 1.0], ids=["hole", "tail"])
def test_a_file_with_a_blanked_stretch_is_refused(kind, end):
    data = whole_file(kind)
    start, stop = len(data) // 2, int(len(data) * end)
    with pytest.raises(PhotoError):
        open_photo(data[:start] + bytes(stop - start) + data[stop:])


@pytest.mark.parametrize(
    "data",
    [
        JPEG[:-3000] + b"\xff\xd9",
        JPEG[:-3000] + bytes(2998) + b"\xff\xd9",
        JPEG[:-3000] + JPEG[-6000:],
        JPEG[:20] + b"junk" + JPEG[20:-3000] + b"\xff\xd9",
        JPEG[:-3000] + JPEG,
    ],
    ids=[
        "short-scan",
        "zeroed-scan",
        "repeated-stretch",
        "short-behind-a-quirk",
        "short-before-a-second-picture",
    ],
)
def test_a_jpeg_with_a_proper_end_but_a_broken_scan_is_refused(data):
    with pytest.raises(PhotoError, match="damaged"):
        open_photo(data)


def test_a_progressive_jpeg_cut_between_scans_is_refused():
    data = encoded(PICTURE, "progressive")
    with pytest.raises(PhotoError, match="damaged"):
        open_photo(data[: data.rindex(b"\xff\xda")])


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("height", [16, 17])
def test_a_png_whose_stream_ends_early_is_refused(height, interlaced):
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    pixels = noise(16, height)
    rows = [
        b"\0" + row.tobytes()
        for x, y, dx, dy in (passes if interlaced else [(0, 0, 1, 1)])
        for row in pixels[y::dy, x::dx]
    ]
    assert np.array_equal(
        read_image(png(16, height, 8, 2, zlib.compress(b"".join(rows)), interlaced)), pixels
    )
    with pytest.raises(PhotoError, match="damaged"):
        open_photo(png(16, height, 8, 2, zlib.compress(b"".join(rows[:-1])), interlaced))


def test_a_tiff_with_too_few_strips_is_refused():
    data = encoded(PICTURE, "tiff")
    taller = data.replace(struct.pack("<HHII", 257, 4, 1, 64), struct.pack("<HHII", 257, 4, 1, 128))
    with pytest.raises(PhotoError, match="strips"):
        open_photo(taller)


@pytest.mark.parametrize("tags", [{254: 1}, {50706: b"\1\4\0\0"}], ids=["preview", "dng"])
def test_a_raw_files_preview_is_not_taken_for_the_photo(tags):
    with pytest.raises(PhotoError, match="RAW"):
        open_photo(encoded(PICTURE, "tiff", tiffinfo=tags))


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


QUIRKS = {
    "video-after-the-end": JPEG + b"\0\0\0\x18ftypmp42" + PICTURE.tobytes(),
    "no-end-marker": JPEG[:-2],
    "zeros-before-the-end": JPEG[:-2] + bytes(700) + JPEG[-2:],
    "a-few-bytes-before-the-end": JPEG[:-2] + b"\x12\x34\x56\x78\x11\x22\x33\x44" + JPEG[-2:],
    "fill-bytes": JPEG[:SCAN] + b"\xff\xff\xff" + JPEG[SCAN:],
    "bytes-between-segments": JPEG[:SCAN] + b"\0\0junk" + JPEG[SCAN:],
    "zeroed-scan-parameters": JPEG[: SCAN + 11] + bytes(3) + JPEG[SCAN + 14 :],
    "unknown-jfif-version": JPEG.replace(b"JFIF\0\x01", b"JFIF\0\x02"),
    "misnumbered-profile": JPEG[:20] + segment(0xE2, b"ICC_PROFILE\0\0\0junk") + JPEG[20:],
    "thumbnail-in-exif": JPEG[:2] + segment(0xE1, exif(1) + encoded(noise(8, 8), "jpeg")) + JPEG[2:],
    "webcam-without-huffman-tables": JPEG[: JPEG.index(b"\xff\xc4")] + JPEG[SCAN:],
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_jpeg_with_a_harmless_quirk_reads_the_same(quirk):
    assert np.array_equal(read_image(QUIRKS[quirk]), read_image(JPEG))


def grey_jpeg(factors):
    """One unit of mid grey with these sampling factors. With these tables each block is two zero bits."""
    width, height = 8 * (factors[0] >> 4), 8 * (factors[0] & 15)
    frame = struct.pack(">BHHB", 8, height, width, 3) + b"".join(
        bytes([n, f, 0]) for n, f in enumerate(factors, 1)
    )
    tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16) + b"\x10\1" + bytes(16))
    start = b"\xff\xd8" + tables + segment(0xC0, frame) + segment(0xDA, b"\3\1\0\2\0\3\0\0\x3f\0")
    blocks = sum((f >> 4) * (f & 15) for f in factors)
    return start + bytes(-(-blocks // 4)) + b"\xff\xd9"


@pytest.mark.parametrize("factors", [b"\x12\x11\x11", b"\x41\x11\x11", b"\x14\x11\x11", b"\x22\x12\x12"])
def test_the_rarer_subsamplings_of_cameras_are_read(factors):
    assert (read_image(grey_jpeg(factors)) == 128).all()


def test_a_subsampling_that_cannot_be_decoded_strictly_is_refused_by_name():
    with pytest.raises(PhotoError, match="subsampling is not a usual one"):
        open_photo(grey_jpeg(b"\x22\x21\x11"))


def test_a_heic_with_a_tile_that_does_not_decode_is_refused():
    data = whole_file("tiled.heic")
    first_tile = data.index(b"mdat") + 4
    with pytest.raises(PhotoError, match="damaged"):
        open_photo(data[:first_tile] + b"\x7f\xff" + data[first_tile + 2 :])


def test_orientation_survives_a_fault_elsewhere_in_the_exif():
    entries = struct.pack("<HHII", 0x010F, 2, 500, 90_000) + struct.pack("<HHII", 0x0112, 3, 1, 6)
    data = encoded(PICTURE, "jpeg", exif=b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries)
    assert read_image(data).shape == (96, 64, 3)


def test_a_png_with_a_wrong_checksum_of_its_pixels_is_refused():
    data = bytearray(encoded(PICTURE, "png"))
    data[-13] ^= 1
    with pytest.raises(PhotoError, match="checksum"):
        open_photo(data)


def test_a_png_with_a_damaged_comment_reads_the_same():
    data = encoded(PICTURE, "png")
    assert np.array_equal(read_image(data[:33] + b"\0\0\0\3tEXta\0bCRC!" + data[33:]), PICTURE)


def test_reading_leaves_pillows_settings_alone():
    def settings():
        return (
            Image.MAX_IMAGE_PIXELS,
            ImageFile.LOAD_TRUNCATED_IMAGES,
            dict(Image.OPEN),
            list(warnings.filters),
        )

    files = [whole_file(kind) for kind in KINDS]
    before = settings()
    for data in files:
        read_image(data)
    assert settings() == before
    assert "HEIF" not in Image.OPEN


@pytest.mark.parametrize("big", [False, True], ids=["TIFF", "BigTIFF"])
def test_a_tiff_whose_profile_runs_past_its_end_is_refused(big):
    profile = icc_profile(12, 13)
    data = encoded(PICTURE, "tiff", icc_profile=profile, big_tiff=big)
    entry = struct.Struct("<HHQ" if big else "<HHI")
    read_image(data)
    with pytest.raises(PhotoError, match="ends inside its tags"):
        read_image(data.replace(entry.pack(34675, 7, len(profile)), entry.pack(34675, 7, len(data))))
