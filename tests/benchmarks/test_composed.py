"""The scoreboard's composed scenes, made here from drawn photos whose true masks are known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.accuracy.composed import composed_scenes
from benchmarks.accuracy.cutouts import Cutout, RigPhoto, plain_mask

LENGTH_PX = 170


def drawn(seed, noise_levels=3):
    """A red capsule that nearly spans a grey surface, with a shadow that reaches the photo's edges."""
    picture = Image.new("1", (200, 200))
    ImageDraw.Draw(picture).rounded_rectangle((15, 70, 14 + LENGTH_PX, 129), 30, fill=1)
    mask = np.array(picture)
    shadow = 0.25 * ndimage.gaussian_filter(mask.astype(float), 12) if noise_levels else 0 * mask
    pixels = np.where(mask[..., None], (170, 50, 40), 200 * (1 - shadow[..., None]))
    noise = np.random.default_rng(seed).normal(0, noise_levels, pixels.shape)
    return (pixels + noise).round().astype(np.uint8), mask


def compose():
    square = Cutout.of(np.full((40, 40, 3), (20, 60, 160), np.uint8), np.pad(np.ones((30, 30), bool), 5))
    return list(composed_scenes({f"{seed}.png": drawn(seed)[0] for seed in range(2)}, {"square": [square]}))


@pytest.fixture(scope="module")
def scenes():
    return compose()


def objects(scene):
    return np.ptp(scene.pixels, axis=2) > 65


@pytest.mark.parametrize("noise_levels", [0, 3])
def test_the_mask_is_the_tablet_without_its_shadow(noise_levels):
    photo, true = drawn(0, noise_levels)
    assert (plain_mask(photo) ^ true).sum() < 0.02 * true.sum()


def test_the_surface_is_bare_and_a_shadow_ends_in_no_seam():
    rig = RigPhoto.of(drawn(0)[0])
    assert np.abs(rig.surface(500, 400) - 200).max() < 20
    canvas = np.full((400, 500, 3), 200, np.float32)
    rig.tablet.lay_on(canvas, 250, 200)
    beside = canvas[200, : 250 - LENGTH_PX // 2 - 5]
    assert beside.min() < 195
    assert np.abs(np.diff(beside, axis=0)).max() < 2


def test_controls_hold_whole_tablets_and_nothing_else(scenes):
    controls = [scene for scene in scenes if scene.control]
    assert [ndimage.label(objects(scene))[1] for scene in controls] == [1, 2, 1, 2]
    areas = [objects(scene).sum() / drawn(0)[1].sum() for scene in controls]
    assert areas == pytest.approx([1, 2, 1, 2], rel=0.03)


def test_every_other_scene_shows_more_than_the_good_tablet(scenes):
    alone = ndimage.binary_dilation(objects(scenes[0]), iterations=2)
    for scene in scenes:
        if not scene.control:
            assert (objects(scene) & ~alone).sum() > (LENGTH_PX / 12) ** 2, scene.name


@pytest.mark.parametrize("size", [0.2, 0.5, 0.8])
def test_a_size_is_the_share_of_the_length_that_shows(scenes, size):
    (scene,) = (each for each in scenes if each.name.startswith(f"cut by the side {size:.0%}"))
    columns = objects(scene)[:, round(1.5 * LENGTH_PX) :].any(axis=0)
    assert columns[-1]
    assert columns.sum() == pytest.approx(size * LENGTH_PX, abs=3)


def test_the_scenes_are_the_same_every_time(scenes):
    for first, second in zip(scenes, compose(), strict=True):
        assert np.array_equal(first.pixels, second.pixels)
