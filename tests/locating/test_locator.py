from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps

from pvedge import synthetic
from pvedge.errors import BackendError, ModelError, PhotoError
from pvedge.imaging import find_photos, open_photo
from pvedge.locating import Locator, embedded_graphs, retake_reason
from pvedge.locating.locator import MAX_OBJECTS
from pvedge.locating.proposals import GROUP_LOGIT
from pvedge.model import Limits
from pvedge.synthetic import DEFECTS, PRODUCTS, SURFACES, Placement, Product, tablet_photo, tray_photo

BARE = [surface for surface in SURFACES if surface not in ("tray", "print")]


@pytest.fixture(scope="module")
def locator():
    return Locator(threads=1)


def iou(one, other):
    common = np.clip(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0, None).prod()
    return common / (sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - common)


def paired(locator, scene, min_iou=0.7):
    """The detection for each drawn tablet; there must be no other."""
    detections = locator.detect(open_photo(scene.image))
    assert len(detections) == len(scene.tablets)
    boxes = [tablet.box for tablet in scene.tablets]
    best = [max(detections, key=lambda detection, box=box: iou(detection.box, box)) for box in boxes]
    assert min(iou(detection.box, box) for detection, box in zip(best, boxes, strict=True)) >= min_iou
    return best


@pytest.mark.parametrize("surface", BARE)
@pytest.mark.parametrize("product", PRODUCTS)
def test_a_whole_tablet_is_found_once_and_needs_no_retake(locator, product, surface, request):
    if product == "softgel" and surface == "wood":
        request.applymarker(pytest.mark.xfail(reason="its clear rim is lost on a surface of its own colour"))
    # Here the softgel is outlined 3 pixels inside its clear rim: 0.89 or 0.90, as the box happens to round.
    min_iou = 0.88 if (product, surface) == ("softgel", "plain") else 0.9
    (detection,) = paired(
        locator, tablet_photo(PRODUCTS[product], 1, surface=surface, size=(400, 300)), min_iou
    )
    assert retake_reason(detection, Limits()) is None
    assert detection.fragment < 0.5


@pytest.mark.parametrize("length_px", [30, 60, 140, 330, 700, 1450])
def test_tablets_are_found_from_2_percent_of_the_frame_to_filling_it(locator, length_px):
    paired(
        locator, tablet_photo(PRODUCTS["capsule"], 2, surface="wood", size=(1500, 2000), length_px=length_px)
    )


@pytest.mark.parametrize("angle_deg", [-80, -45, -10, 0, 25, 60, 89])
def test_the_window_follows_the_long_axis(locator, angle_deg):
    scene = tablet_photo(PRODUCTS["caplet"], 3, angle_deg=angle_deg, length_px=200)
    window, truth = paired(locator, scene)[0].window, scene.tablets[0].placement
    assert abs((window.angle_deg - angle_deg + 90) % 180 - 90) < 1
    assert (window.cx, window.cy) == pytest.approx((truth.x, truth.y), abs=2)
    assert (window.width, window.height) == pytest.approx((198, 78), abs=4)


def test_a_large_tablets_outline_holds_still_when_the_camera_moves(locator):
    pixels = tablet_photo(PRODUCTS["capsule"], 0, size=(1100, 900), length_px=600, angle_deg=20).pixels
    shifts = np.random.default_rng(0).integers(0, 40, (8, 2))
    outlines = np.array(
        [locator.detect(open_photo(pixels[y:, x:]))[0].outline + np.array([x, y]) for x, y in shifts]
    )
    assert np.sqrt(outlines.var(axis=0).sum(axis=1).mean()) < 0.0025 * 600


def test_a_round_tablet_is_not_turned(locator):
    assert paired(locator, tablet_photo(PRODUCTS["round"], 4))[0].window.angle_deg == 0


@pytest.mark.parametrize("product", ["round", "caplet", "capsule"])
def test_a_hundred_touching_tablets_are_told_apart(locator, product):
    paired(locator, tray_photo(PRODUCTS[product], 5, 100, touching=0.8, surface="steel"))


def test_white_tablets_are_found_on_paper_of_their_own_colour(locator):
    paired(locator, tray_photo(Product(colour=(232, 231, 226)), 6, 20, touching=0.5, surface="paper"))


@pytest.mark.parametrize("product", ["round", "oval", "caplet"])
def test_halves_and_crumbs_among_whole_tablets_are_called_fragments(locator, product):
    scene = tray_photo(PRODUCTS[product], 7, 12, defects={2: "half", 5: "crumb", 9: "half"}, touching=0.6)
    detections = paired(locator, scene, 0.5)
    assert [index for index, detection in enumerate(detections) if detection.fragment > 0.5] == [2, 5, 9]


def test_both_halves_of_a_tablet_that_broke_where_it_lay_are_found(locator):
    rng = np.random.default_rng(8)
    halves = synthetic.split(synthetic.draw_tablet(PRODUCTS["round"], rng), rng)
    placed = [Placement(half, 120, 0, x, 200) for half, x in zip(halves, (293, 307), strict=True)]
    scene = synthetic.compose(synthetic.draw_surface("cloth", (600, 400), rng), placed, rng)
    assert all(detection.fragment > 0.5 for detection in paired(locator, scene))


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("product", ["round", "caplet"])
def test_a_defect_stays_inside_the_box_of_a_tablet_that_is_no_fragment(locator, product, defect):
    for seed in range(3):
        scene = tablet_photo(PRODUCTS[product], seed, defect=defect, length_px=400)
        detections = locator.detect(open_photo(scene.image))
        tablet = max(detections, key=lambda detection: detection.window.width)
        assert iou(tablet.box, scene.tablets[0].box) > 0.94
        assert tablet.fragment < 0.5
        # The hollow that a chip leaves can pass for a small dark tablet; a mark on the face never does.
        assert len(detections) == 1 or defect == "chip"


def test_detections_come_in_reading_order(locator):
    rng = np.random.default_rng(9)
    spots = [(x, y + rng.uniform(-12, 12)) for y in (80, 200, 320) for x in (100, 240, 380, 520)]
    placed = [Placement(synthetic.draw_tablet(PRODUCTS["round"], rng), 70, 0, *spot) for spot in spots]
    scene = synthetic.compose(synthetic.draw_surface("wood", (640, 400), rng), placed, rng)
    centres = [
        (detection.window.cx, detection.window.cy) for detection in locator.detect(open_photo(scene.image))
    ]
    assert np.allclose(centres, spots, atol=3)


def empty_pictures():
    rng = np.random.default_rng(10)
    yield from (np.full((240, 320, 3), level, np.uint8) for level in (0, 128, 255))
    yield from (
        rng.integers(0, 256, (*shape, 3), np.uint8) for shape in [(224, 224), (1, 1), (2, 5000), (900, 7)]
    )
    yield from (
        synthetic.draw_surface(surface, size, rng) for surface in BARE for size in [(224, 224), (800, 600)]
    )


def test_blank_noisy_and_bare_pictures_hold_no_tablet(locator):
    for photo in map(open_photo, empty_pictures()):
        assert locator.detect(photo) == []
        assert locator.detect_one(photo) is None


@pytest.mark.parametrize("margin", [-0.02, 0, 0.1, 0.5])
@pytest.mark.parametrize("long_side_px", [60, 224, 3000])
@pytest.mark.parametrize(
    ("product", "angle_deg"), [("round", 0), ("capsule", 0), ("caplet", 90), ("oval", 40)]
)
def test_find_one_takes_a_crop_however_tight(locator, product, angle_deg, long_side_px, margin):
    scene = tablet_photo(PRODUCTS[product], 11, size=(700, 700), length_px=280, angle_deg=angle_deg)
    box = np.array(scene.tablets[0].box)
    crop = scene.image.crop(
        (box + np.round(margin * np.tile(box[2:] - box[:2], 2)) * (-1, -1, 1, 1)).tolist()
    )
    crop = ImageOps.contain(crop, (long_side_px, long_side_px), Image.Resampling.BILINEAR)
    detection = locator.detect_one(open_photo(crop))
    assert retake_reason(detection, Limits()) is None
    assert detection.box[2] - detection.box[0] == pytest.approx(
        crop.width / (1 + 2 * max(margin, 0)), rel=0.08
    )


def test_find_one_keeps_to_its_box(locator):
    scene = tray_photo(PRODUCTS["oval"], 12, 6, size=(800, 600))
    photo = open_photo(scene.image)
    for tablet in scene.tablets:
        box = tuple(np.add(tablet.box, (-15, -15, 15, 15)).tolist())
        assert iou(locator.detect_one(photo, box).box, tablet.box) > 0.9


def test_find_one_sees_a_small_tablet_in_a_large_box(locator):
    scene = tablet_photo(PRODUCTS["round"], 13, size=(1600, 1200), length_px=34)
    assert iou(locator.detect_one(open_photo(scene.image)).box, scene.tablets[0].box) > 0.8


@pytest.mark.parametrize("other", ["whole", "half", "crumb"])
@pytest.mark.parametrize(("product", "length_px", "apart_px"), [("round", 140, 150), ("caplet", 250, 110)])
def test_find_one_refuses_a_box_with_more_beside_its_middle_tablet(
    locator, product, length_px, apart_px, other
):
    rng = np.random.default_rng(15)
    tablet = synthetic.draw_tablet(PRODUCTS[product], rng)
    others = {
        "whole": tablet,
        "half": synthetic.split(tablet, rng)[0],
        "crumb": synthetic.crumb(tablet, rng, 0.5),
    }
    placed = [
        Placement(tablet, length_px, 0, 200, 180),
        Placement(others[other], length_px, 0, 220, 180 + apart_px),
    ]
    scene = synthetic.compose(synthetic.draw_surface("cloth", (400, 400), rng), placed, rng)
    with pytest.raises(PhotoError, match="several tablets"):
        locator.detect_one(open_photo(scene.image))


def test_too_many_tablets_are_refused_rather_than_some_left_out(locator):
    tile = tablet_photo(PRODUCTS["round"], 0, size=(40, 40), length_px=30).pixels
    with pytest.raises(PhotoError, match="photograph fewer"):
        locator.detect(open_photo(np.tile(tile, (50, 60, 1))))


def test_groups_and_parts_of_proposals_do_not_count_as_objects(locator):
    scene = tablet_photo(PRODUCTS["round"], 0, size=(100, 100), length_px=40)
    place = scene.tablets[0].placement
    proposals = np.float32([(place.x, place.y, 58, logit) for logit in [5] + [GROUP_LOGIT] * MAX_OBJECTS])
    assert len(locator.trace(open_photo(scene.image), proposals, (0, 0, 100, 100))) == 1


def test_an_object_that_outgrows_its_patch_is_outlined_again(locator):
    scene = tablet_photo(PRODUCTS["round"], 0, length_px=200)
    place = scene.tablets[0].placement
    (row,) = locator.trace(
        open_photo(scene.image), np.float32([(place.x, place.y, 180, 5)]), (0, 0, 640, 480)
    )
    assert iou(row[:4], scene.tablets[0].box) > 0.97


def test_eight_threads_equal_a_serial_run(locator):
    photos = [open_photo(tray_photo(PRODUCTS["oval"], seed, 4, size=(400, 300)).image) for seed in range(8)]

    def windows(photo):
        return [detection.window for detection in locator.detect(photo)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(windows, photos * 3)) == list(map(windows, photos)) * 3


def test_a_tray_gives_the_same_detections_on_one_core_and_on_several(locator):
    photo = open_photo(tray_photo(PRODUCTS["oval"], 14, 40, size=(800, 600)).image)
    alone, shared = (
        [detection.window for detection in each.detect(photo)] for each in (locator, Locator(threads=3))
    )
    assert alone == shared


def test_the_graphs_are_small_and_of_standard_operators():
    assert sum(map(len, embedded_graphs().values())) < 2e6
    for model in map(onnx.load_from_string, embedded_graphs().values()):
        assert [(each.domain, each.version) for each in model.opset_import] == [("", 18)]


@pytest.mark.parametrize("name", ["segmenter", "outliner"])
def test_no_pair_of_integer_products_can_saturate_16_bits(name):
    constants = onnx.load_from_string(embedded_graphs()[name]).graph.initializer
    weights = [
        onnx.numpy_helper.to_array(each) for each in constants if each.data_type == onnx.TensorProto.INT8
    ]
    assert 2 * 255 * max(np.abs(each.astype(int)).max() for each in weights) < 2**15


def test_an_outliner_that_gives_nan_loses_no_tablet_silently():
    model = onnx.load_from_string(embedded_graphs()["outliner"])
    model.graph.node[-1].output[0] = "sound"
    model.graph.node.append(onnx.helper.make_node("Log", ["sound"], ["outlined"]))
    broken = Locator(embedded_graphs() | {"outliner": model.SerializeToString()})
    with pytest.raises(PhotoError, match="not finite"):
        broken.detect(open_photo(tablet_photo(PRODUCTS["round"], 0).image))


def test_wrong_graphs_are_refused_and_never_replaced_by_the_embedded_ones():
    graphs = embedded_graphs()
    for wrong in ({}, {"segmenter": graphs["segmenter"]}):
        with pytest.raises(ModelError, match="segmenter, outliner, selector"):
            Locator(wrong)
    swapped = Locator(graphs | {"segmenter": graphs["outliner"], "outliner": graphs["segmenter"]})
    with pytest.raises(BackendError, match="locator failed"):
        swapped.detect(open_photo(np.zeros((64, 64, 3), np.uint8)))


def test_real_capsules_give_exactly_one_tablet(locator, shared_data):
    for path in find_photos([shared_data / "capsules" / "val"]):
        (detection,) = locator.detect(open_photo(path))
        assert retake_reason(detection, Limits()) is None
