"""Arrays: the type and the declaration decide, never the values."""

import numpy as np
import pytest

from pvedge.errors import PhotoError
from pvedge.imaging import Frame, Window, open_photo, read_image
from tests.imaging.pictures import noise


def test_a_nearly_black_frame_stays_nearly_black():
    assert (read_image(np.ones((8, 8, 3), np.uint8)) == 1).all()
    assert (read_image(np.full((8, 8), 255, np.uint16)) == 1).all()


@pytest.mark.parametrize("dtype", ["<u2", ">u2"])
def test_a_declared_depth_fills_the_range(dtype):
    ramp = np.array([[0, 2048, 4095]], dtype)
    for pixels in read_image(ramp, bit_depth=12), read_image(Frame(ramp, bit_depth=12), bit_depth=14):
        assert pixels[0, :, 0].tolist() == [0, 128, 255]


def test_mono_becomes_three_equal_channels():
    mono = noise(9, 7)[..., :1]
    for frame in mono, mono[..., 0], Frame(mono, order="bgr"):
        assert np.array_equal(read_image(frame), mono.repeat(3, axis=2))


def test_a_fourth_channel_is_alpha():
    pixels = np.array([[(10, 20, 30, 255), (10, 20, 30, 0)]], np.uint8)
    assert read_image(pixels).tolist() == [[[10, 20, 30], [255, 255, 255]]]
    assert read_image(Frame(pixels, order="bgr")).tolist() == [[[30, 20, 10], [255, 255, 255]]]


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        np.rot90,
        lambda a: a[..., ::-1],
        lambda a: a[::-2, 3:],
        lambda a: a[..., 1],
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: a[..., [0, 1, 2, 0]][::2],
    ],
)
def test_any_strides_and_read_only_memory_work(view):
    pixels = view(noise(60, 50))
    pixels.flags.writeable = False
    photo, plain = open_photo(pixels), open_photo(pixels.copy(order="C"))
    window = Window(20, 12, 30, 20, 40)
    assert np.array_equal(photo.pixels(), plain.pixels())
    assert np.array_equal(photo.overview((9, 7)), plain.overview((9, 7)))
    assert np.array_equal(photo.sample(window, (9, 7)), plain.sample(window, (9, 7)))


def test_results_are_owned_and_writable():
    pixels, size, window = noise(8, 8), (8, 8), Window(4, 4, 8, 8)
    photo = open_photo(pixels)
    for result in (
        read_image(pixels),
        photo.overview(size),
        photo.squash(size),
        photo.sample(window, size),
        photo.sample_fast(window, size),
    ):
        assert np.array_equal(result, pixels)
        assert result.flags.owndata and result.flags.writeable and result.flags.c_contiguous


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        *(
            (np.zeros((8, 8, 3), dtype), "no known scale")
            for dtype in ("f2", "f4", "f8", "i1", "i8", "u4", bool, object)
        ),
        *(
            (np.zeros(shape, np.uint8), "channels last")
            for shape in [(3, 8, 8), (1, 8, 8, 3), (8,), (8, 8, 2), ()]
        ),
        (np.zeros((0, 8, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "past the limit"),
        (Frame(np.full((8, 8), 4096, np.uint16), bit_depth=12), "4096 does not fit in 12 bits"),
        (Frame(np.zeros((8, 8), np.uint8), bit_depth=12), "cannot hold 12 bits"),
        (Frame(np.zeros((8, 8), np.uint16), bit_depth=17), "8 to 16"),
        (Frame(np.zeros((8, 8), np.uint16), bit_depth=0), "8 to 16"),
        (Frame(np.zeros((8, 8, 3), np.uint8), order="yuv"), "channel order"),
    ],
)
def test_an_ambiguous_frame_is_refused_with_its_cause(frame, cause):
    with pytest.raises(PhotoError, match=cause):
        open_photo(frame)
