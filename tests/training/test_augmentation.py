from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from pvedge.imaging import Window, open_photo
from pvedge.locating import Detection
from pvedge.locating.crops import Roi
from pvedge.model import Geometry
from pvedge.training.augmentation import MAX_TURN_DEG, Augmentation
from pvedge.training.examples import MARGIN


def test_variants_stay_within_the_protocol_and_use_its_whole_range():
    rng = np.random.default_rng(0)
    variants = [Augmentation.draw(rng) for _ in range(500)]
    assert len({(each.mirrored, each.upside_down) for each in variants}) == 4
    for name, low, high in (("turn_deg", -12, 12), ("brightness", 0.93, 1.07), ("contrast", 0.93, 1.07)):
        values = [getattr(each, name) for each in variants]
        assert low <= min(values) and max(values) <= high
        assert np.ptp(values) > 0.95 * (high - low)


@pytest.mark.parametrize("turn_deg", [-MAX_TURN_DEG, MAX_TURN_DEG])
@pytest.mark.parametrize("length_px", [200, 600])
def test_marks_in_the_very_corners_of_a_square_or_3_to_1_tablet_survive(length_px, turn_deg):
    pixels, box = np.zeros((400, 800, 3), np.uint8), (100, 100, 100 + length_px, 300)
    for x, y in product((box[0], box[2] - 12), (box[1], box[3] - 12)):
        pixels[y : y + 12, x : x + 12] = 255
    window = Window(100 + length_px / 2, 200, length_px, 200)
    detection = Detection(box, np.zeros((0, 2)), window, 1, 0, False, 99, 1, 0)
    geometry = Geometry(width=224, height=224, framing="stretched", margin=MARGIN)
    crop = Roi(box, detection, declared=False).crop(open_photo(pixels), geometry)
    turned = Augmentation(True, False, turn_deg, 1, 1).apply(crop)
    assert turned[turned > 8].sum() == pytest.approx(crop[crop > 8].sum(), rel=0.02)


def test_the_corners_take_the_mean_colour():
    crop = np.full((64, 64, 3), (10, 100, 200), np.uint8)
    crop[:32] = (30, 120, 220)
    assert Augmentation(False, False, 12, 1, 1).apply(crop)[0, 0].tolist() == [20, 110, 210]


@pytest.mark.parametrize(("brightness", "contrast"), list(product((0.93, 1.07), repeat=2)))
def test_flips_and_tone_are_pillows(brightness, contrast):
    crop = np.random.default_rng(0).integers(0, 256, (32, 32, 3), dtype=np.uint8)
    expected = ImageEnhance.Brightness(Image.fromarray(crop[::-1, ::-1])).enhance(brightness)
    expected = np.asarray(ImageEnhance.Contrast(expected).enhance(contrast), int)
    assert np.abs(Augmentation(True, True, 0, brightness, contrast).apply(crop) - expected).max() <= 2
