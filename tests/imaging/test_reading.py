"""Every kind of source gives the same upright picture."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from pvedge.errors import PhotoError
from pvedge.imaging import Frame, Window, open_photo, read_image
from pvedge.imaging.formats.nclx import icc_profile
from tests.imaging.pictures import (
    FORMATS,
    HEIC,
    ORIENTATIONS,
    SRGB,
    difference,
    encoded,
    exif,
    noise,
    oriented,
    patch_colours,
    patches,
)


def loaded(data):
    image = Image.open(BytesIO(data))
    image.load()
    return image


def every_picture(source):
    photo = open_photo(source)
    windows = [Window(40, 30, 25, 20, 33), Window(50, 30, 70, 50, -100), Window(10, 50, 160, 150, 7)]
    return [
        photo.pixels(),
        *(
            shrink(size, box)
            for shrink in (photo.overview, photo.squash)
            for size in [(16, 12), (50, 9)]
            for box in (None, (3, 5, 83, 60))
        ),
        *(crop(window, (24, 24)) for crop in (photo.sample, photo.sample_fast) for window in windows),
    ]


def assert_same_pictures(source, wanted):
    for found, picture in zip(every_picture(source), wanted, strict=True):
        assert np.array_equal(found, picture)


@pytest.mark.parametrize("kind", FORMATS)
def test_path_bytes_pillow_and_array_agree(kind, tmp_path):
    data = encoded(noise(101, 67), kind)
    path = tmp_path / "알약 таблетка #1.xyz"
    path.write_bytes(data)
    pixels = np.asarray(loaded(data))
    wanted = every_picture(pixels)
    with Image.open(path) as unread:
        sources = [path, str(path), data, bytearray(data), memoryview(data), unread, loaded(data)]
        opaque = np.asarray(loaded(data).convert("RGBA"))
        frames = [
            opaque,
            Frame(pixels[..., ::-1], order="bgr"),
            Frame(opaque[..., [2, 1, 0, 3]], order="bgr"),
        ]
        for source in sources + frames:
            assert_same_pictures(source, wanted)


@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "bmp"])
@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_orientation_is_applied_once(kind, orientation):
    data = oriented(patches(SRGB), kind, orientation)
    turned_by_the_user = ImageOps.exif_transpose(loaded(data))
    for source in data, Image.open(BytesIO(data)), loaded(data), loaded(data).copy(), turned_by_the_user:
        assert difference(patch_colours(read_image(source)), SRGB) <= 3


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_a_heic_with_both_a_rotation_and_exif_is_turned_once(orientation):
    assert difference(patch_colours(read_image(HEIC / f"orientation-{orientation}.heic")), SRGB) <= 3


@pytest.mark.parametrize("kind", ["png", "webp", "tiff"])
@pytest.mark.parametrize("channels", [slice(3), 0], ids=["rgb", "mono"])
def test_eight_orientations_give_one_result(kind, channels, tmp_path):
    upright = noise(101, 67)[..., channels]
    wanted = every_picture(upright)
    for orientation in ORIENTATIONS:
        (tmp_path / "photo").write_bytes(oriented(upright, kind, orientation))
        assert_same_pictures(tmp_path / "photo", wanted)
        with Image.open(tmp_path / "photo") as image:
            assert_same_pictures(image, wanted)


@pytest.mark.parametrize("broken", [exif(0), exif(9), exif(6)[:20], b"Exif\0\0nonsense"])
def test_an_unusable_orientation_means_upright(broken):
    assert read_image(encoded(noise(30, 20), "jpeg", exif=broken)).shape == (20, 30, 3)


def test_imagemagicks_exif_text_in_a_png_is_honoured():
    text = PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n{len(exif(6))}\n{exif(6).hex()}\n", zip=True)
    assert read_image(encoded(noise(30, 20), "png", pnginfo=text)).shape == (30, 20, 3)


def test_a_pillow_image_is_read_as_the_user_left_it():
    file = BytesIO()
    Image.new("L", (8, 8), 10).save(file, "TIFF", save_all=True, append_images=[Image.new("L", (8, 8), 99)])
    second_page = Image.open(file)
    second_page.seek(1)
    painted = Image.open(BytesIO(encoded(noise(8, 8), "png")))
    painted.paste((1, 2, 3), (0, 0, 8, 8))
    drafted = Image.open(BytesIO(encoded(noise(64, 64), "jpeg")))
    drafted.draft("RGB", (16, 16))
    assert (read_image(second_page) == 99).all()
    assert (read_image(painted) == (1, 2, 3)).all()
    assert read_image(drafted).shape == (16, 16, 3)


def test_a_pillow_image_still_loads_after_it_was_read():
    image = Image.open(BytesIO(encoded(noise(30, 20), "png")))
    assert np.array_equal(read_image(image), np.asarray(image))


def test_a_pillow_image_whose_file_was_closed_says_so(tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(noise(8, 8), "png"))
    with Image.open(tmp_path / "a.png") as image:
        pass
    with pytest.raises(PhotoError, match="closed"):
        open_photo(image)


def test_a_photo_is_returned_as_it_is():
    photo = open_photo(noise(30, 20))
    assert open_photo(photo) is photo
    assert (photo.width, photo.height) == (30, 20)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.jpg", "No such file"),
        ("a\0b", "cannot open"),
        (".", "folder"),
        (b"", "empty"),
        (b"plain words", "not a JPEG"),
        (None, "not a photo"),
        ([[1, 2]], "not a photo"),
    ],
)
def test_what_is_no_photo_is_refused_with_its_cause(source, cause):
    with pytest.raises(PhotoError, match=cause):
        open_photo(source)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_or_device_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    for path in tmp_path / "pipe.jpg", os.devnull:
        with pytest.raises(PhotoError, match="not a file"):
            open_photo(path)


def test_eight_threads_equal_a_serial_run():
    files = [encoded(noise(101, 67, seed), "jpeg", icc_profile=icc_profile(12, 13)) for seed in range(4)]
    wanted = [every_picture(data) for data in files]
    shared = [open_photo(data) for data in files] + [Image.open(BytesIO(data)) for data in files]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(assert_same_pictures, (files + shared) * 4, wanted * 12))


def test_importing_loads_no_decoder():
    late = {"pi_heif", "simplejpeg", "PIL.ImageCms", "PIL.TiffImagePlugin", "PIL.AvifImagePlugin"}
    code = f"import sys, pvedge.imaging; print(*{late} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
