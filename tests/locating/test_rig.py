"""Learning a rig and locating on it. What a model makes of the detections is in tests/teaching."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageChops, ImageDraw

from pvedge.data.loader import Loader
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import open_photo
from pvedge.locating import Locator
from pvedge.locating.rig import RigLocator
from pvedge.synthetic import PRODUCTS, Light, tray_photo
from pvedge.teaching.rig.graphs import template
from pvedge.teaching.rig.learning import learn_rig
from tests.photos import LENGTH_PX, PRODUCT
from tests.rig_photos import FIRST, SECOND, SIZE, empty_frame, frame, good_frames, piece, surface, tablet


def learnt(frames):
    rig = learn_rig(frames, Loader(threads=1), None)
    return RigLocator(rig.graphs, rig.rig, threads=1)


def lengths(locator, pixels):
    """Of everything that is found, in tablet lengths."""
    return [each.length_px / LENGTH_PX for each in locator.detect_with_light(open_photo(pixels))[0]]


def tablets(count):
    return pytest.approx([1] * count, abs=0.05)


@pytest.fixture(scope="module")
def locator():
    return learnt(good_frames())


@pytest.fixture
def blind_segmenter(monkeypatch):
    """It proposes nothing. The list grows at each call."""
    calls = []

    def propose(*args, **options):
        calls.append(args)
        return np.zeros((0, 4), np.float32), None

    monkeypatch.setattr(Locator, "_propose", propose)
    return calls


def test_tablets_that_lie_apart_need_no_segmenter(locator, blind_segmenter):
    assert lengths(locator, frame(100)) == tablets(1)
    assert lengths(locator, frame(101, tablet(101), tablet(101, SECOND))) == tablets(2)
    assert not blind_segmenter


def test_the_surface_that_teaching_never_saw_is_no_object(locator):
    assert lengths(locator, frame(100, tablet(100, SECOND))) == tablets(1)
    assert lengths(locator, empty_frame(100)) == []


@pytest.mark.parametrize("gain", [0.85, 1.15])
def test_a_drift_in_exposure_is_measured_and_is_no_object(locator, gain):
    found, light = locator.detect_with_light(open_photo(frame(100, gain=gain)))
    assert (len(found), light) == (1, pytest.approx(gain, abs=0.04))


def test_touching_tablets_are_told_apart(locator):
    pair = tablet(100, angle_deg=90), tablet(100, angle_deg=90)
    pair = pair[0], replace(pair[1], x=pair[0].x + LENGTH_PX / PRODUCT.aspect)
    assert lengths(locator, frame(100, *pair)) == tablets(2)


@pytest.mark.parametrize("place", [SECOND, (FIRST[0], 215), (SIZE[0] - 14, 14)])
def test_a_crumb_is_found_even_if_the_segmenter_misses_it(locator, blind_segmenter, place):
    found, _ = locator.detect_with_light(open_photo(frame(100, tablet(100, angle_deg=0), piece(3, place))))
    (crumb,) = (each for each in found if each.length_px < LENGTH_PX / 2)
    assert (crumb.window.cx, crumb.window.cy) == pytest.approx(place, abs=12)


def test_a_thin_line_is_not_passed_over(locator, blind_segmenter):
    marked = surface().copy()
    ImageDraw.Draw(marked).line((340, 100, 360, 120), fill=(200, 200, 200), width=2)
    assert len(lengths(locator, frame(100, on=marked))) == 2


def test_dust_is_no_object(locator):
    dusty = surface().copy()
    ImageDraw.Draw(dusty).ellipse((340, 100, 343, 103), fill=(220, 220, 220))
    assert lengths(locator, frame(100, on=dusty)) == tablets(1)


@pytest.mark.parametrize(
    ("pixels", "cause", "words"),
    [
        (lambda: frame(100)[:, :-16], "scale", "464 x 320 px and the rig was taught at 480 x 320"),
        (lambda: frame(100, gain=0.4), "light", "the light"),
        (lambda: frame(100, on=surface("wood")), "light", "background's colour"),
        (
            lambda: np.where(np.arange(SIZE[1])[:, None, None] < 240, frame(100), 0),
            "unexplained_object",
            "background has changed",
        ),
    ],
)
def test_another_frame_light_or_background_is_named(locator, pixels, cause, words):
    with pytest.raises(PhotoError, match=words) as caught:
        locator.detect_with_light(open_photo(pixels()))
    assert caught.value.cause == cause


@pytest.mark.parametrize("kind", ["tray", "stone"])
def test_a_moved_camera_is_named_and_a_shaking_one_is_not(kind):
    locator = learnt(good_frames(8, on=surface(kind)))
    assert lengths(locator, frame(100, on=ImageChops.offset(surface(kind), 1, 0))) == tablets(1)
    with pytest.raises(PhotoError, match="the camera has moved"):
        lengths(locator, frame(100, on=ImageChops.offset(surface(kind), 12, 9)))


def test_a_part_of_the_rig_is_background():
    bolted = surface().copy()
    ImageDraw.Draw(bolted).ellipse((380, 30, 440, 90), fill=(190, 190, 195))
    locator = learnt(good_frames(8, on=bolted))
    assert lengths(locator, frame(100, on=bolted)) == tablets(1)
    assert len(lengths(locator, frame(100, tablet(100), piece(3, (350, 250)), on=bolted))) == 2


@pytest.mark.parametrize(
    "scene",
    [
        lambda seed: frame(seed, on=surface("cloth", seed)),
        lambda seed: frame(seed, on=surface("steel"), light=Light(shadow=0.8, shadow_length=0.4)),
        lambda seed: frame(seed, light=Light(noise_levels=8)),
        lambda seed: frame(seed, tablet(seed, (100 + 37 * seed % 280, 90 + 53 * seed % 140))),
    ],
    ids=["moving belt", "hard shadow", "noise", "anywhere"],
)
def test_a_restless_scene_gives_one_tablet(scene):
    locator = learnt(list(map(scene, range(10))))
    assert [lengths(locator, scene(seed)) for seed in range(100, 104)] == [tablets(1)] * 4


def test_a_tablet_of_the_backgrounds_colour_is_left_to_the_segmenter(monkeypatch):
    def white_on_white(seed):
        return frame(seed, tablet(seed, product=PRODUCTS["round"]), on=surface("paper"))

    proposals = np.array([(*FIRST, 1.45 * LENGTH_PX, 10)], np.float32)
    monkeypatch.setattr(
        Locator, "_propose", lambda _, photo, *args, **options: (proposals, photo.pixels()[None])
    )
    locator = learnt(list(map(white_on_white, range(8))))
    assert [lengths(locator, white_on_white(seed)) for seed in range(100, 104)] == [tablets(1)] * 4


def test_a_rig_is_learnt_from_full_trays():
    def tray(seed):
        options = {"touching": 0.3, "surface": "plain", "size": (640, 480), "length_px": 80}
        return tray_photo(PRODUCT, seed, 10, **options).pixels

    assert len(lengths(learnt(list(map(tray, range(6)))), tray(100))) == 10


def ring_lit(seed, shake_px):
    """A mono picture in which only the tablet's rim is bright."""
    rng = np.random.default_rng(seed)
    centre = np.array([160, 240]) + rng.uniform(-shake_px, shake_px, 2)
    radius = np.hypot(*(np.indices(SIZE[::-1]) + 0.5 - centre[:, None, None])) / (LENGTH_PX / 2)
    face = 60 + 170 * np.clip((radius - 0.7) / 0.2, 0, 1)
    grey = (
        20 + (face - 20) * np.clip((1 - radius) * LENGTH_PX / 2 + 0.5, 0, 1) + rng.normal(0, 2, radius.shape)
    )
    return np.repeat(grey.clip(0, 255).astype(np.uint8)[..., None], 3, axis=2)


@pytest.mark.parametrize("shake_px", [0, 4, 80])
def test_an_object_that_the_segmenter_never_sees_is_learnt(blind_segmenter, shake_px):
    locator = learnt([ring_lit(seed, shake_px) for seed in range(8)])
    assert lengths(locator, ring_lit(100, shake_px)) == tablets(1)


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (lambda seed: frame(seed)[:, : 480 - 16 * (seed % 2)], "their sizes differ"),
        (lambda seed: frame(seed, on=surface(("cloth", "wood", "steel")[seed % 3])), "brightness or colour"),
        (lambda seed: frame(seed, tablet(seed, scale=0.6 + 0.12 * seed)), "fix the camera's distance"),
        (
            lambda seed: frame(seed, on=ImageChops.offset(surface("tray"), 40 * seed, 25 * seed)),
            "fix the camera",
        ),
        (empty_frame, "0% of the photos show whole tablets"),
        (lambda seed: frame(seed) if seed < 4 else b"damaged", "at least 5 readable photos"),
    ],
)
def test_photos_that_show_no_fixed_rig_are_refused_with_the_cause(scene, words):
    with pytest.raises(DatasetError, match=words):
        learnt(list(map(scene, range(8))))


@pytest.mark.slow
def test_the_embedded_templates_are_what_the_recipe_builds():
    import onnx

    from export.locator import rig_graph

    for name, graph in rig_graph.graphs().items():
        built, shipped = (onnx.load_from_string(each).graph for each in (graph, template(name)))
        assert sorted(node.op_type for node in built.node) == sorted(node.op_type for node in shipped.node)
        assert {each.raw_data for each in built.initializer} == {
            each.raw_data for each in shipped.initializer
        }
