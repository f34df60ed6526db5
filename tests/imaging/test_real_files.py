"""Files as phones and cameras saved them."""

import csv

import numpy as np
import pytest
from PIL import Image

from pvedge.errors import PhotoError
from pvedge.imaging import find_photos, open_photo, read_image

HUGE = "pillow_heif/200MP.heic"


@pytest.fixture(scope="module")
def photos(shared_data):
    return shared_data / "photos"


@pytest.fixture(scope="module")
def expected(photos):
    with (photos / "expected.csv").open(encoding="utf-8") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def assert_as_expected(pixels, row):
    assert pixels.shape == (int(row["upright_height"]), int(row["upright_width"]), 3), row["file"]
    means = pixels.sum(axis=0, dtype=np.uint32).sum(axis=0) / pixels[..., 0].size
    assert means == pytest.approx([float(row[f"mean_{c}"]) for c in "rgb"], abs=1.5), row["file"]


def test_every_ordinary_file_has_its_upright_size_and_colour(photos, expected):
    for name, row in expected.items():
        if row["upright_width"] and name != HUGE:
            assert_as_expected(read_image(photos / name), row)


@pytest.mark.slow
def test_a_200_mp_heic_has_its_upright_size_and_colour(photos, expected):
    assert_as_expected(read_image(photos / HUGE), expected[HUGE])


def test_shortened_files_are_refused_by_path_and_as_pillow_images(photos, expected):
    shortened = [photos / name for name, row in expected.items() if row["note"].startswith("REJECT")]
    assert shortened
    for path in shortened:
        with pytest.raises(PhotoError, match="damaged"):
            open_photo(path)
        with Image.open(path) as image, pytest.raises(PhotoError, match="damaged"):
            open_photo(image)


def test_display_p3_tablet_colours_come_out_as_srgb(photos):
    true = [(245, 245, 240), (240, 170, 180), (245, 215, 70), (240, 130, 40), (200, 40, 40), (90, 160, 220)]
    patches = read_image(photos / "derived/p3_tablet_colours.jpg")[32, 32::64]
    assert np.abs(patches - np.array(true)).max() <= 3


def test_a_declared_depth_brightens_mono12(photos):
    assert read_image(photos / "derived/mono12_in_16.png", bit_depth=12).mean() == pytest.approx(
        112.5, abs=0.5
    )


def test_the_folder_yields_its_photos_and_none_of_its_notes(photos, expected):
    assert {path.relative_to(photos).as_posix() for path in find_photos([photos])} == set(expected)


def test_a_phones_heic_that_lost_a_tile_is_refused(photos):
    data = (photos / "pillow_heif/arrow.heic").read_bytes()
    middle = len(data) // 2
    overwritten = data[:middle] + np.random.default_rng(0).bytes(40_000) + data[middle + 40_000 :]
    for broken in data[:-100], data[:middle], overwritten:
        with pytest.raises(PhotoError, match="damaged"):
            open_photo(broken)
