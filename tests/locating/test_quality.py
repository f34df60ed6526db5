import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from pvedge.imaging import open_photo
from pvedge.locating import Locator, retake_reason
from pvedge.model import Limits
from pvedge.synthetic import PRODUCTS, Product, tablet_photo


@pytest.fixture(scope="module")
def locator():
    return Locator(threads=1)


def reason(locator, image):
    (detection,) = locator.detect(open_photo(image))
    return retake_reason(detection, Limits())


def shaken(image):
    streak = np.mean([np.roll(image, step, axis=(0, 1)) for step in range(-9, 10)], axis=0)
    return Image.fromarray(streak.astype(np.uint8))


SPOILED = {
    "out of focus": (lambda image: image.filter(ImageFilter.GaussianBlur(7)), "blurred"),
    "shaken": (shaken, "blurred"),
    "dark": (lambda image: image.point(lambda level: level // 10), "dark"),
    "far away": (lambda image: image.reduce(20), "small"),
}


@pytest.mark.parametrize("fault", SPOILED)
@pytest.mark.parametrize("product", ["round", "oval", "capsule"])
def test_a_spoiled_photo_still_shows_its_tablet_and_says_what_to_mend(locator, product, fault):
    spoil, word = SPOILED[fault]
    image = tablet_photo(PRODUCTS[product], 1, surface="steel").image
    assert reason(locator, image) is None
    assert word in reason(locator, spoil(image))


def test_an_overexposed_tablet_is_blown_out(locator):
    image = tablet_photo(PRODUCTS["round"], 2).image
    assert "blown out" in reason(locator, image.point(lambda level: 2 * level))


@pytest.mark.parametrize("product", ["round", "caplet"])
@pytest.mark.parametrize("lost", [0.1, 0.3])
def test_a_tablet_that_runs_past_the_edge_is_cut(locator, product, lost):
    scene = tablet_photo(PRODUCTS[product], 3, angle_deg=0)
    x0, _, x1, _ = scene.tablets[0].box
    assert reason(locator, scene.image.crop((x0 - 4, 0, 640, 480))) is None
    assert "edge" in reason(locator, scene.image.crop((x0 + lost * (x1 - x0), 0, 640, 480)))


@pytest.mark.parametrize("product", ["round", "caplet"])
def test_a_tablet_half_out_of_the_photo_is_still_seen_and_never_passes(locator, product):
    scene = tablet_photo(PRODUCTS[product], 3, angle_deg=0)
    assert reason(locator, scene.image.crop((scene.tablets[0].placement.x, 0, 640, 480)))


@pytest.mark.parametrize("surface", ["paper", "cloth"])
@pytest.mark.parametrize(
    "product",
    [Product(colour=(250, 250, 250)), Product("capsule", (15, 15, 15), 2.8, (20, 20, 20), gloss=0.6)],
)
def test_white_tablets_and_black_capsules_are_well_exposed(locator, product, surface):
    assert reason(locator, tablet_photo(product, 4, surface=surface).image) is None


@pytest.mark.parametrize("measure", ["confidence", "overlap", "sharpness", "brightness", "blown_out"])
def test_a_measure_that_is_nan_never_passes(locator, measure):
    (detection,) = locator.detect(open_photo(tablet_photo(PRODUCTS["oval"], 5).image))
    assert retake_reason(replace(detection, **{measure: math.nan}), Limits())


def test_an_uncertain_detection_asks_for_a_retake(locator):
    (detection,) = locator.detect(open_photo(tablet_photo(PRODUCTS["oval"], 5).image))
    assert "something unclear" in retake_reason(replace(detection, confidence=0.4), Limits())
