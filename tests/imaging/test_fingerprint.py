import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pvedge.errors import ModelError
from pvedge.imaging import open_photo
from pvedge.imaging.fingerprint import FINGERPRINT_BYTES, find_copies, fingerprint
from pvedge.synthetic import PRODUCTS, tablet_photo

RESAVINGS = [("JPEG", 50, 1), ("WEBP", 75, 2), ("PNG", None, 4), ("JPEG", 50, 4)]


def prints(images):
    return [fingerprint(open_photo(image)) for image in images]


def resaved(image, kind, quality, shrink):
    file = io.BytesIO()
    image.resize((image.width // shrink, image.height // shrink)).save(file, kind, quality=quality, method=0)
    return file.getvalue()


def assert_copies_match_and_nothing_else(images, resavings=RESAVINGS):
    known = prints(images)
    own = [[index] for index in range(len(images))]
    assert find_copies(known, known) == own
    for resaving in resavings:
        assert find_copies(prints(resaved(image, *resaving) for image in images), known) == own, resaving


def test_a_photo_is_known_again_after_resaving_and_resizing_on_any_surface():
    surfaces = ("plain", "cloth", "wood", "lined", "stone", "steel")
    images = [
        tablet_photo(product, seed, surface=surface).image
        for seed, (product, surface) in enumerate(zip(PRODUCTS.values(), surfaces, strict=False))
    ]
    assert_copies_match_and_nothing_else(images)


def test_a_large_close_up_is_known_again_at_a_quarter_of_its_size():
    image = tablet_photo(PRODUCTS["round"], 1, surface="cloth", length_px=400).image.resize((2000, 1500))
    assert_copies_match_and_nothing_else([image], [("JPEG", 50, 4)])


def test_tiny_tablets_at_one_spot_of_an_identical_background_are_not_copies():
    grain = np.random.default_rng(0).normal(0, 3, (1200, 1600, 1))
    background = Image.fromarray((np.linspace(60, 100, 1600)[:, None] + grain).repeat(3, 2).astype(np.uint8))
    images = []
    for angle in np.radians([0, 45, 90, 135]):
        images.append(background.copy())
        draw, (dx, dy) = ImageDraw.Draw(images[-1]), 24 * np.array([np.cos(angle), np.sin(angle)])
        draw.ellipse((1074, 474, 1126, 526), fill=(235, 232, 225))
        draw.line((1100 - dx, 500 - dy, 1100 + dx, 500 + dy), fill=(150, 150, 145), width=4)
    assert_copies_match_and_nothing_else(images, [("JPEG", 50, 1), ("JPEG", 50, 4)])


def test_equally_bright_tablets_of_two_colours_are_not_copies():
    images = [Image.new("RGB", (200, 200), (40, 40, 40)) for _ in range(2)]
    for image, colour in zip(images, [(200, 150, 150), (150, 175, 150)], strict=True):
        ImageDraw.Draw(image).ellipse((50, 50, 150, 150), fill=colour)
    assert_copies_match_and_nothing_else(images)


def test_a_crowd_of_photos_that_differ_only_by_noise_is_not_one_photo():
    disc = Image.new("RGB", (96, 96), (40, 40, 40))
    ImageDraw.Draw(disc).ellipse((16, 16, 80, 80), fill=(200, 200, 200))
    noise = np.random.default_rng(0).normal(0, 5, (30, 96, 96, 3))
    known = prints((np.asarray(disc) + noise).astype(np.uint8))
    assert find_copies(known, known) == [[index] for index in range(30)]


def disc(x, y, seed):
    image = Image.new("RGB", (96, 96), (40, 40, 40))
    ImageDraw.Draw(image).ellipse((x, y, x + 60, y + 60), fill=(220, 220, 210))
    noise = np.random.default_rng(seed).normal(0, 4, (96, 96, 3))
    return Image.fromarray((np.asarray(image) + noise).astype(np.uint8))


def test_plain_tablets_that_often_land_on_the_same_pixel_are_not_copies():
    images = [disc(16 + seed % 4, 16 + seed % 3, seed) for seed in range(30)]
    known, fresh = prints(images[:18]), prints(images[18:])
    assert find_copies(fresh, known) == [[]] * 12
    assert find_copies(known, known) == [[index] for index in range(18)]
    assert find_copies(prints([resaved(images[7], "JPEG", 90, 2)]), known) == [[7]]


def test_a_plain_tablet_is_known_again_where_no_other_looks_like_it():
    images = [disc(10 + 2 * seed, 16, seed) for seed in range(8)]
    assert_copies_match_and_nothing_else(images, [("JPEG", 75, 1)])


def test_detailed_photos_are_known_again_though_every_one_was_resaved():
    images = [tablet_photo(PRODUCTS["oval"], seed, surface="cloth").image for seed in range(4)]
    both = prints(images) + prints(resaved(image, "JPEG", 75, 1) for image in images)
    assert [sorted(each) for each in find_copies(both[:4], both)] == [[n, n + 4] for n in range(4)]


def test_every_equal_photo_is_named_however_many_there_are():
    one, other = prints(tablet_photo(PRODUCTS["round"], seed).image for seed in (1, 2))
    assert find_copies([one], [other] + [one] * 20) == [list(range(1, 21))]
    assert find_copies([one], []) == [[]]
    assert find_copies([], [one]) == []


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3), (64, 64)])
def test_a_blank_photo_of_any_shape_has_a_fingerprint_of_one_kilobyte(size):
    [blank] = prints([Image.new("RGB", size, "grey")])
    assert len(blank) == FINGERPRINT_BYTES == 1016
    assert find_copies([blank], [blank]) == [[0]]


def test_a_fingerprint_built_from_the_stated_layout_still_matches():
    image = Image.new("RGB", (400, 300), (30, 60, 90))
    ImageDraw.Draw(image).ellipse((150, 100, 290, 200), fill=(240, 220, 200))
    box = (142, 92, 298, 208)
    whole, (y, cb, cr) = image.convert("YCbCr").split()[0], image.crop(box).convert("YCbCr").split()
    stored = np.array([*image.size, *box], "<u2").tobytes() + b"".join(
        plane.resize((cells, cells), Image.Resampling.BILINEAR).tobytes()
        for plane, cells in ((whole, 16), (y, 26), (cb, 6), (cr, 6))
    )
    assert find_copies(prints([image]), [stored]) == [[0]]


@pytest.mark.parametrize("damaged", [b"", b"short", bytes(FINGERPRINT_BYTES)])
def test_a_damaged_fingerprint_is_an_error_rather_than_an_unseen_photo(damaged):
    with pytest.raises(ModelError, match="damaged"):
        find_copies(prints([Image.new("RGB", (8, 8))]), [damaged])


def capsules(shared_data):
    return [path for split in ("train", "val") for path in sorted(shared_data.glob(f"capsules/{split}/*/*"))]


def test_no_two_real_capsules_from_one_rig_are_copies_even_as_a_lone_pair(shared_data):
    known = prints(capsules(shared_data))
    assert len(known) == 145
    for index, one in enumerate(known):
        assert [place for place, found in enumerate(find_copies(known, [one])) if found] == [index]


@pytest.mark.slow
def test_every_copy_of_a_real_capsule_is_found(shared_data):
    assert_copies_match_and_nothing_else([Image.open(path).convert("RGB") for path in capsules(shared_data)])
