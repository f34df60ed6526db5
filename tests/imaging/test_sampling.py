"""The small pictures taken from a photo."""

import math
from io import BytesIO
from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageOps

from pvedge.errors import PhotoError, PvedgeError
from pvedge.imaging import Window, open_photo
from pvedge.imaging.raster import block_mean
from tests.imaging.pictures import ORIENTATIONS, difference, encoded, exif, noise


def documented_sample(pixels, window, size):
    """`sample` as docs/photos.md states it, with no rounding between the steps."""
    scales = np.array([window.width, window.height]) / size
    k = max(1, math.floor(scales.min() / 2))
    blocks = pixels.astype(float)
    for axis in 0, 1:
        starts = np.arange(0, pixels.shape[axis], k)
        blocks = np.add.reduceat(blocks, starts, axis) / np.add.reduceat(np.ones_like(blocks), starts, axis)
    bilinear = scales.min() / k <= 1.2
    nx, ny = (np.ceil(scales / k / 1.2) if bilinear else np.maximum(3, np.ceil(scales / k / 0.7))).astype(int)
    columns, rows = size[0] * nx, size[1] * ny

    def snap(vector):
        return np.floor(np.array(vector) * 32768 + 0.5) / 32768

    def at(x, y):
        return blocks[y.astype(int).clip(0, blocks.shape[0] - 1), x.astype(int).clip(0, blocks.shape[1] - 1)]

    cos, sin = math.cos(math.radians(window.angle_deg)), math.sin(math.radians(window.angle_deg))
    u, v = (
        snap(window.width / k / columns * np.array([cos, sin])),
        snap(window.height / k / rows * np.array([-sin, cos])),
    )
    i, j = np.meshgrid(np.arange(columns) + 0.5 - columns / 2, np.arange(rows) + 0.5 - rows / 2)
    x, y = (snap([window.cx / k, window.cy / k]) + i[..., None] * u + j[..., None] * v).transpose(2, 0, 1)
    if bilinear:
        (x, fx), (y, fy) = np.divmod(x - 0.5, 1), np.divmod(y - 0.5, 1)
        corners = [
            (dx, dy, (fx if dx else 1 - fx) * (fy if dy else 1 - fy)) for dx in (0, 1) for dy in (0, 1)
        ]
        taps = sum(at(x + dx, y + dy) * weight[..., None] for dx, dy, weight in corners)
    else:
        taps = at(np.floor(x), np.floor(y))
    return taps.reshape(size[1], ny, size[0], nx, 3).mean(axis=(1, 3))


def random_window(random, size, scale):
    width, height = np.array(size) * scale * random.uniform(0.7, 1.4, 2)
    angle = random.choice([0, 0, 45, 90, 180, random.uniform(-360, 360), random.uniform(-360, 360)])
    return Window(*random.uniform(-30, 230, 2), width, height, angle)


def test_sample_follows_its_documented_arithmetic():
    random, pixels = np.random.default_rng(1), noise(211, 187)
    for scale in np.geomspace(0.1, 20, 200):
        size = tuple(random.integers(1, 30, 2))
        window = random_window(random, size, scale)
        assert (
            difference(open_photo(pixels).sample(window, size), documented_sample(pixels, window, size)) < 2
        )


def test_a_window_on_the_pixel_grid_copies_pixels_and_turns_clockwise():
    pixels = noise(60, 40)
    for quarter in range(4):
        size = (10, 20) if quarter % 2 else (20, 10)
        crop = open_photo(pixels).sample(Window(30, 15, *size, 90 * quarter), size)
        assert np.array_equal(crop, np.rot90(pixels[10:20, 20:40], quarter))


def test_the_edge_repeats_outside_the_photo():
    pixels = noise(6, 4)
    padded = np.pad(pixels, ((3, 3), (3, 3), (0, 0)), "edge")
    assert np.array_equal(open_photo(pixels).sample(Window(3, 2, 12, 10), (12, 10)), padded)
    for crop in open_photo(pixels[:1, :1]).sample, open_photo(pixels[:1, :1]).sample_fast:
        assert (crop(Window(-500, 300, 200, 200, 20), (8, 8)) == pixels[0, 0]).all()


@pytest.mark.parametrize("angle", [0, 17, 45])
@pytest.mark.parametrize(
    "scales", [(0.6, 0.6), (1.2, 1.2), (1.21, 1.21), (2.1, 2.1), (3.5, 0.5), (2.8, 3.9), (5, 7)]
)
def test_every_pixel_of_a_window_contributes(scales, angle):
    pixels = np.zeros((200, 200), np.uint8)
    window = Window(100.3, 99.8, 24 * scales[0], 24 * scales[1], angle)
    for y, x in np.ndindex(8, 8):
        pixels[96 + y, 96 + x] = 255
        assert open_photo(pixels).sample(window, (24, 24)).any()
        pixels[96 + y, 96 + x] = 0


def test_a_speck_swept_over_a_large_photo_always_changes_the_crop():
    pixels = np.full((3000, 4000), 230, np.uint8)
    photo, window = open_photo(pixels), Window(2000, 1500, 2800, 2800, 10)
    for step in range(19):
        x, y = 900 + 115 * step, 500 + 104 * step
        pixels[y : y + 3, x : x + 3] = 40
        assert photo.sample(window, (224, 224)).min() < 230
        assert photo.squash((224, 224)).min() < 230
        pixels[y : y + 3, x : x + 3] = 230


def test_marks_at_both_ends_of_a_turned_caplet_survive():
    pixels = np.full((600, 600), 230, np.uint8)
    pixels[90:92, 90:92] = pixels[508:510, 508:510] = 0
    crop = open_photo(pixels).sample(Window(300, 300, 600, 200, 45), (224, 224))
    assert crop[:, :4].min() < 180 and crop[:, -4:].min() < 180 and crop[:, 4:-4].min() >= 229


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_squash_is_exactly_the_papers_resize(orientation):
    data = encoded(noise(1301, 907), "jpeg", quality=60, subsampling=orientation % 3, exif=exif(orientation))
    photo, upright = open_photo(data), ImageOps.exif_transpose(Image.open(BytesIO(data))).convert("RGB")
    for box in None, (13, 200, 700, 811), (5, 5, 90, 60):
        assert np.array_equal(
            photo.squash((224, 224), box), upright.crop(box).resize((224, 224), Image.BILINEAR)
        )


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1),
        (3, 900),
        (900, 3),
        (224, 224),
        (224, 6000),
        (60, 20_000),
        (5000, 224),
        (900, 1200),
        (800, 1800),
    ],
)
def test_squash_is_exact_for_any_shape(shape):
    pixels = noise(*shape)
    assert np.array_equal(
        open_photo(pixels).squash((224, 224)), Image.fromarray(pixels).resize((224, 224), Image.BILINEAR)
    )


def test_overview_and_sample_fast_stay_near_the_area_mean_of_a_detailed_picture():
    image = Image.fromarray(noise(150, 100)).resize((1500, 1000), Image.BICUBIC)
    photo, window = open_photo(image), Window(700, 500, 600, 400, 25)
    for size, box in ((512, 384), None), ((64, 48), None), ((100, 100), (301, 207, 1200, 650)):
        assert (
            np.abs(photo.overview(size, box) - np.asarray(image.resize(size, Image.BOX, box), float)).mean()
            < 3
        )
    assert (
        np.abs(photo.sample_fast(window, (64, 64)) - photo.sample(window, (64, 64)).astype(float)).mean() < 3
    )


@pytest.mark.parametrize("box", [(0, 0, 31, 20), (-1, 0, 5, 5), (5, 5, 5, 9), (9, 5, 5, 9)])
def test_a_box_that_is_empty_or_leaves_the_photo_is_refused(box):
    photo = open_photo(noise(30, 20))
    for shrink in photo.overview, photo.squash:
        with pytest.raises(PhotoError, match="30 x 20 photo"):
            shrink((8, 8), box)


@pytest.mark.parametrize(
    "window",
    [
        Window(5, 5, 0, 5),
        Window(5, 5, 5, -1),
        Window(math.nan, 5, 5, 5),
        Window(5, 5, 1e9, 5),
        Window(5, 5, 5, 5, math.inf),
    ],
)
def test_a_meaningless_window_is_refused(window):
    with pytest.raises(PhotoError, match="empty or far outside"):
        open_photo(noise(30, 20)).sample(window, (8, 8))


def test_an_empty_size_is_refused():
    with pytest.raises(PvedgeError, match="positive size"):
        open_photo(noise(30, 20)).squash((0, 8))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBX"])
@pytest.mark.parametrize("size", [(120, 120), (61, 47), (3, 2)])
def test_block_means_round_as_the_android_library_does_on_every_pillow(mode, size):
    image = Image.fromarray(noise(*size)).convert(mode)
    pixels = np.atleast_3d(image).astype(int)[..., :3]
    for across, down in [*product(range(1, 9), repeat=2), (11, 11), (300, 300)]:
        sums, counts = (
            np.add.reduceat(np.add.reduceat(each, range(0, size[1], down)), range(0, size[0], across), 1)
            for each in (pixels, np.ones_like(pixels))
        )
        expected = (sums + counts // 2) * (np.float32(1 << 24) / counts.astype(np.float32)).astype(int) >> 24
        assert np.array_equal(np.atleast_3d(block_mean(image, (across, down)))[..., :3], expected)
