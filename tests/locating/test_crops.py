import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from pvedge.imaging import open_photo
from pvedge.locating.api import embedded_locator
from pvedge.locating.crops import find_rois, upright_geometry
from pvedge.locating.options import PhotoOptions
from pvedge.model import Geometry
from pvedge.synthetic import PRODUCTS, Product, tablet_photo

STRETCHED = Geometry(width=224, height=224, framing="stretched", margin=0.1)
FITTED = Geometry(width=288, height=112, framing="fitted", margin=0.06)
UPRIGHT = upright_geometry(224, 224)
CAPLET = Product("caplet", (235, 235, 230), 3.0)


def crop(image, geometry, **view):
    photo = open_photo(image)
    (roi,) = find_rois(photo, embedded_locator(), PhotoOptions(**view))
    return roi.crop(photo, geometry)


@pytest.mark.parametrize("view", [{"cropped": True}, {"region": (100, 40, 500, 440)}])
def test_a_declared_box_gets_exactly_the_papers_preprocessing(view):
    image = tablet_photo(CAPLET, 0).image
    paper = image.crop(view.get("region")).resize((224, 224), Image.Resampling.BILINEAR)
    assert np.array_equal(crop(image, UPRIGHT, **view), paper)


@pytest.mark.parametrize("geometry", [STRETCHED, FITTED, UPRIGHT])
@pytest.mark.parametrize("angle_deg", [0, 35, 90, 160])
def test_marks_at_both_ends_of_a_long_caplet_survive(geometry, angle_deg):
    scene = tablet_photo(CAPLET, 1, angle_deg=angle_deg, length_px=300)
    place = scene.tablets[0].placement
    reach = 141 * np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))])
    for end, colour in ((reach, "red"), (-reach, "lime")):
        ImageDraw.Draw(scene.image).circle((place.x + end[0], place.y + end[1]), 4, colour)
    pixels = crop(scene.image, geometry).astype(int)
    redness = pixels[..., 0] - pixels[..., 1]
    assert redness.max() > 200
    assert redness.min() < -200


def test_a_fitted_crop_shows_the_tablet_and_not_the_table():
    crops = [crop(tablet_photo(CAPLET, 2, surface=surface).image, FITTED) for surface in ("cloth", "wood")]
    for pixels in crops:
        inside = pixels.all(axis=2)
        assert np.array_equal(inside, pixels.any(axis=2))
        assert not (inside[[0, -1]].any() or inside[:, [0, -1]].any())
        table = inside & (pixels.min(axis=2) <= 150)
        rim_px = round(FITTED.rim * FITTED.width)
        assert not (table & ndimage.binary_erosion(inside, iterations=rim_px + 5)).any()


def test_a_square_tablet_keeps_its_size_at_any_angle():
    geometry = Geometry(width=160, height=160, framing="fitted", margin=0.06)
    scenes = [tablet_photo(Product("square"), 3, angle_deg=angle) for angle in (0, 20, 45)]
    areas = [crop(scene.image, geometry).any(axis=2).sum() for scene in scenes]
    assert max(areas) < 1.1 * min(areas)


@pytest.mark.parametrize(("width", "height"), [(260, 260), (400, 400), (240, 120)])
def test_a_whole_photo_is_framed_like_the_cropped_photos_that_made_the_model(width, height):
    def whole_and_cropped(seed):
        scene = tablet_photo(PRODUCTS["caplet"], seed, size=(900, 700), length_px=200, angle_deg=0)
        place = scene.tablets[0].placement
        x, y = round(place.x - width / 2), round(place.y - height / 2)
        return open_photo(scene.image), open_photo(scene.image.crop((x, y, x + width, y + height)))

    photos, locator = [whole_and_cropped(seed) for seed in range(3)], embedded_locator()
    geometry = upright_geometry(
        224, 224, [find_rois(each, locator, PhotoOptions(cropped=True))[0] for _, each in photos]
    )
    window = find_rois(photos[0][0], locator, PhotoOptions())[0].window(geometry)
    assert (window.width, window.height) == pytest.approx((width, height), rel=0.05)
