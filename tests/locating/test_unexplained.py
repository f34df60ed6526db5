"""Whatever lies on the surface is detected, whether or not it looks like a tablet."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pvedge import synthetic
from pvedge.errors import PhotoError
from pvedge.imaging import open_photo
from pvedge.locating import Locator
from pvedge.locating.detection import picture_problem
from pvedge.model import Limits
from pvedge.synthetic import PRODUCTS, Placement

LIMITS = Limits()
SIZE = (900, 600)


@pytest.fixture(scope="module")
def locator():
    return Locator(threads=1)


def beside_a_good_one(product, seed, make):
    """`make` gives the second object, from the good tablet's placement."""
    rng = np.random.default_rng(seed)
    good = Placement(synthetic.draw_tablet(PRODUCTS[product], rng), 200, rng.uniform(-20, 20), 250, 220)
    surface = synthetic.draw_surface(("steel", "cloth", "wood")[seed % 3], SIZE, rng)
    return synthetic.compose(surface, [good, make(good, rng)], rng).pixels


def known_miss(request, reason):
    request.applymarker(pytest.mark.xfail(reason=reason))


def causes(locator, pixels):
    return {
        problem.cause
        if (problem := picture_problem(each, LIMITS))
        else "fragment" * (each.fragment > LIMITS.max_fragment)
        for each in locator.detect(open_photo(pixels))
    }


@pytest.mark.parametrize("product", ["round", "capsule"])
@pytest.mark.parametrize(("seed", "visible"), list(enumerate([0.2, 0.35, 0.5, 0.8])))
def test_a_tablet_cut_by_the_frame_is_named(locator, product, seed, visible):
    x = SIZE[0] + (0.5 - visible) * 200
    pixels = beside_a_good_one(product, seed, lambda good, _: replace(good, x=x, y=400, angle_deg=0))
    assert causes(locator, pixels) == {"", "cut"}


@pytest.mark.parametrize("product", ["round", "caplet", "capsule"])
@pytest.mark.parametrize(("seed", "offset"), list(enumerate([-0.3, -0.15, 0])))
def test_a_broken_piece_is_a_fragment(locator, product, seed, offset):
    def piece(good, rng):
        return replace(good, sprite=synthetic.split(good.sprite, rng, offset)[0], x=650, y=400)

    assert causes(locator, beside_a_good_one(product, seed, piece)) >= {"", "fragment"}


@pytest.mark.parametrize("level", [0, 128])
@pytest.mark.parametrize(("seed", "visible"), list(enumerate([0.2, 0.4, 0.6])))
def test_a_tablet_under_lost_rows_is_not_overlooked(locator, level, seed, visible):
    pixels = beside_a_good_one("round", seed, lambda good, _: replace(good, x=650, y=450))
    pixels[round(350 + 200 * visible) :] = level
    assert causes(locator, pixels) - {""}


@pytest.mark.parametrize("product", ["caplet", "capsule", "oval"])
@pytest.mark.parametrize(("seed", "turn_deg"), list(enumerate([90, 60, 35])))
def test_crossed_tablets_overlap(locator, product, seed, turn_deg, request):
    if turn_deg == 35 and product != "caplet":
        known_miss(request, "at a small angle, the two get one outline or are taken for pieces")
    pixels = beside_a_good_one(
        product, seed, lambda good, _: replace(good, x=270, angle_deg=good.angle_deg + turn_deg)
    )
    assert "overlap" in causes(locator, pixels)


THINGS = {
    "ring-lit disc": lambda pen: pen.ellipse([100, 60, 500, 460], (55,) * 3, (120,) * 3, 18),
    "slab": lambda pen: pen.rounded_rectangle([100, 160, 500, 380], 25, (235, 230, 225)),
    "washer": lambda pen: pen.ellipse([200, 160, 400, 360], None, (170, 170, 175), 45),
    "arc": lambda pen: pen.arc([150, 110, 450, 410], 10, 170, (230, 180, 90), 80),
}


@pytest.mark.parametrize("thing", THINGS)
def test_what_is_no_tablet_is_one_object(locator, thing):
    image = Image.new("RGB", (600, 520))
    THINGS[thing](ImageDraw.Draw(image))
    photo = open_photo(image.point(lambda level: max(level, 12)))
    (detection,) = locator.detect(photo)
    for each in (detection, locator.detect_one(photo)):
        assert each.confidence >= LIMITS.min_confidence
        assert each.box == pytest.approx(image.getbbox(), abs=0.04 * each.length_px)


def test_a_wire_beside_a_good_tablet_is_not_overlooked(locator):
    image = synthetic.tablet_photo(PRODUCTS["round"], 0, size=SIZE, length_px=150).image
    ImageDraw.Draw(image).line([40, 30, 260, 130], (200, 120, 60), 8)
    assert len(locator.detect(open_photo(image))) > 1


@pytest.mark.parametrize("declared", [False, True])
def test_lost_rows_that_hide_a_whole_tablet_are_unexplained(locator, declared):
    pixels = beside_a_good_one("round", 0, lambda good, _: replace(good, x=650, y=490))
    pixels[370:] = 0
    if declared:
        with pytest.raises(PhotoError, match="something unclear"):
            locator.detect_one(open_photo(pixels))
    else:
        assert causes(locator, pixels) == {"", "unexplained_object"}


@pytest.mark.parametrize("product", ["round", "caplet"])
@pytest.mark.parametrize("seed", range(3))
def test_a_crumb_against_a_small_lone_tablet_is_not_overlooked(locator, product, seed, request):
    if (product, seed) == ("round", 2):
        known_miss(request, "both networks doubt it, and to the surface check it is the tablet's rim")
    rng = np.random.default_rng(seed)
    tablet = Placement(synthetic.draw_tablet(PRODUCTS[product], rng), 90, rng.uniform(0, 360))
    crumb = replace(tablet, sprite=synthetic.crumb(tablet.sprite, rng, 0.3 * PRODUCTS[product].aspect))
    placed = synthetic.scatter([tablet, crumb], (300, 300, 1300, 900), rng, touching=1)
    scene = synthetic.compose(synthetic.draw_surface("cloth", (1600, 1200), rng), placed, rng)
    assert causes(locator, scene.pixels) - {""}


def test_a_large_object_is_not_lost_in_the_close_up_of_small_tablets(locator):
    for seed in range(0, 20, 5):
        rng = np.random.default_rng(seed)
        small, large = (synthetic.draw_tablet(PRODUCTS["round"], rng, side) for side in (64, 400))
        loose = [Placement(large, 780)] + 25 * [Placement(small, 45)]
        placed = synthetic.scatter(loose, (20, 20, 1980, 1480), rng, gap_px=10)
        scene = synthetic.compose(synthetic.draw_surface("steel", (2000, 1500), rng), placed, rng)
        assert max(each.length_px for each in locator.detect(open_photo(scene.image))) > 700


def test_an_area_leaves_out_what_lies_beyond_it(locator):
    photo = open_photo(beside_a_good_one("round", 0, lambda good, _: replace(good, x=650, y=400)))
    assert [each.cut for each in locator.detect(photo, (0, 0, 500, 600))] == [False]
    assert [each.cut for each in locator.detect(photo, (0, 0, 680, 600))] == [False, True]


@pytest.mark.parametrize("product", ["round", "oval", "caplet", "hexagon"])
@pytest.mark.parametrize("length_px", [200, 700])
def test_the_length_is_that_of_the_true_edge(locator, product, length_px):
    scene = synthetic.tablet_photo(PRODUCTS[product], 1, size=(1000, 900), length_px=length_px, angle_deg=0)
    (detection,) = locator.detect(open_photo(scene.image))
    true_px = (scene.tablets[0].mask.max(axis=0) / 255).sum()
    assert np.ptp(detection.outline[:, 0]) == pytest.approx(true_px, abs=2 * 0.003 * length_px)
