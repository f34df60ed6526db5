import numpy as np
import pytest

from pvedge.errors import PvedgeError
from pvedge.synthetic import (
    DEFECTS,
    PRODUCTS,
    SHAPES,
    SURFACES,
    Light,
    Product,
    Sprite,
    tablet_photo,
    tray_photo,
)

FLAT = Light(shadow=0, relief=0, glare=0, unevenness=0, noise_levels=0)


def whole_frame(scene, tablet, mask):
    frame = np.zeros(scene.pixels.shape[:2], bool)
    x, y = tablet.origin
    frame[y : y + mask.shape[0], x : x + mask.shape[1]] = mask > 127
    return frame


@pytest.mark.parametrize("surface", SURFACES)
def test_a_seed_gives_one_picture_and_another_seed_another(surface):
    first, again, other = (
        tablet_photo(PRODUCTS["oval"], seed, surface=surface, size=(160, 120)).pixels for seed in (1, 1, 2)
    )
    assert first.shape == (120, 160, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_mask_is_where_the_tablet_shows(shape):
    scene = tablet_photo(Product(shape, (250, 20, 20), 1.5), 3, surface="plain", light=FLAT)
    (tablet,) = scene.tablets
    red = scene.pixels[..., 1] < 70
    truth = whole_frame(scene, tablet, tablet.mask)
    assert (red & truth).sum() / (red | truth).sum() > 0.97


def test_length_and_angle_are_as_asked():
    (level,) = tablet_photo(PRODUCTS["caplet"], 0, length_px=200, angle_deg=0).tablets
    x0, y0, x1, y1 = level.box
    assert (x1 - x0, y1 - y0) == pytest.approx((200, 80), abs=3)
    (turned,) = tablet_photo(PRODUCTS["caplet"], 0, angle_deg=30).tablets
    assert np.corrcoef(np.nonzero(turned.mask))[0, 1] > 0.5


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("product", ["round", "capsule"])
def test_a_defect_changes_the_picture_at_its_mask_and_not_the_true_box(product, defect):
    good, bad = (tablet_photo(PRODUCTS[product], 5, defect=kind, light=FLAT) for kind in (None, defect))
    (tablet,) = bad.tablets
    changed = np.abs(good.pixels.astype(int) - bad.pixels).max(axis=2) > 25
    assert (tablet.defect, tablet.fragment, tablet.box) == (defect, False, good.tablets[0].box)
    assert changed.sum() > 10
    assert whole_frame(bad, tablet, 255 * (tablet.defect_mask > 0))[changed].mean() > 0.8


@pytest.mark.parametrize(("kind", "least", "most"), [("half", 0.35, 0.65), ("crumb", 0.01, 0.25)])
def test_a_fragment_is_a_part_of_its_tablet(kind, least, most):
    for seed in range(12):
        product = Product.random(np.random.default_rng(seed))
        whole, piece = (
            tablet_photo(product, seed, defect=d, size=(200, 200)).tablets[0] for d in (None, kind)
        )
        assert piece.fragment
        assert least < piece.mask.sum() / whole.mask.sum() < most


def test_touching_tablets_do_not_overlap_and_keep_their_order():
    scene = tray_photo(PRODUCTS["caplet"], 2, 40, defects={3: "chip", 7: "half"}, touching=1, size=(640, 480))
    cover = sum(whole_frame(scene, each, each.mask).astype(int) for each in scene.tablets)
    assert (cover > 1).sum() < 0.002 * (cover > 0).sum()
    assert {i: each.defect for i, each in enumerate(scene.tablets) if each.defect} == {3: "chip", 7: "broken"}


def test_a_cut_out_is_placed_like_a_drawn_tablet():
    green = Sprite(np.full((30, 60, 4), (0, 200, 0, 255), np.uint8))
    scene = tablet_photo(green, 0, angle_deg=90, length_px=120, light=FLAT)
    x0, y0, x1, y1 = scene.tablets[0].box
    assert (x1 - x0, y1 - y0) == pytest.approx((60, 120), abs=1)
    assert (scene.pixels[y0 + 3 : y1 - 3, x0 + 3 : x1 - 3] == (0, 200, 0)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"surface": "lava"}, "lava"), ({"defects": {0: "dent"}}, "dent"), ({"length_px": 90}, "fit")],
)
def test_what_cannot_be_drawn_is_refused(options, cause):
    with pytest.raises(PvedgeError, match=cause):
        tray_photo(PRODUCTS["round"], 0, 10, size=(200, 200), **options)
