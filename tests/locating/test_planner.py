import numpy as np
from onnxscript import FLOAT

from export.locator.planner import graph, postprocessing
from export.locator.planner.tables import CONFIDENCE, DETECTION_COLUMNS
from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import open_photo
from pvedge.locating import Locator, embedded_graphs
from pvedge.synthetic import PRODUCTS, tray_photo


def ellipse(x, y, width, height, confidence=0.99, fragment=0.0):
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    outline = np.stack([x + width / 2 * np.cos(turns), y + height / 2 * np.sin(turns)], axis=1)
    box = (x - width // 2, y - height // 2, x + width // 2, y + height // 2)
    return np.float32(
        [*box, x, y, width, height, 0, confidence, fragment, 0, 200, 1, 0, *outline.flat]
    ).tolist()


def compiled(function, *more_inputs):
    """A function of the recipe that takes and returns detections, as a graph."""
    table = FLOAT[None, DETECTION_COLUMNS]
    model = function.to_model_proto(input_types=[table, *more_inputs], output_types=[table], ir_version=10)
    session = open_session(model.SerializeToString(), threads=1)
    names = [each.name for each in session.get_inputs()]

    def run(*inputs):
        feed = {name: np.array(each, np.float32) for name, each in zip(names, inputs, strict=True)}
        return session.run(None, feed)[0].tolist()

    return run


nms = compiled(postprocessing.non_max_suppression)
drop_dust = compiled(postprocessing.drop_dust)
rescore_for_clutter = compiled(postprocessing.rescore_for_clutter, FLOAT)


def test_of_two_detections_of_one_tablet_the_more_confident_stays():
    best = ellipse(100, 100, 80, 40, 0.999)
    assert nms([ellipse(102, 99, 84, 42), best]) == [best]


def test_a_speck_or_one_colour_of_a_capsule_belongs_to_its_tablet():
    capsule = ellipse(100, 100, 120, 44, 0.98)
    assert nms([ellipse(110, 100, 8, 8, fragment=1), ellipse(75, 100, 55, 36), capsule]) == [capsule]


def test_a_crumb_against_a_tablet_is_kept():
    detections = [ellipse(100, 100, 80, 80), ellipse(132, 132, 14, 12, 0.6, fragment=1)]
    assert nms(detections) == detections


def test_the_hollow_of_a_chip_belongs_to_its_tablet_but_a_crumb_on_the_rim_does_not():
    tablet = ellipse(100, 100, 160, 160)
    hollow, crumb = (ellipse(180, 100, 40, 40, 0.7, fragment) for fragment in (0, 1))
    assert nms([hollow, tablet]) == [tablet]
    assert nms([crumb, tablet]) == [tablet, crumb]


def test_an_outline_around_two_halves_does_not_hide_them():
    halves = [ellipse(x, 100, 56, 50, fragment=1) for x in (72, 128)]
    assert nms([ellipse(100, 100, 120, 54, 0.999), *halves]) == halves


def test_a_dish_does_not_hide_the_tablets_in_it():
    tablets = [ellipse(x, 200, 40, 40) for x in (150, 250)]
    assert nms([ellipse(200, 200, 300, 300, 0.7), *tablets]) == tablets


def test_dust_goes_but_a_crumb_stays():
    tablet, crumb, dust = (
        ellipse(99, 99, 150, 150),
        ellipse(9, 9, 16, 14, 0.4, 1),
        ellipse(200, 9, 8, 8, 0.6, 1),
    )
    assert drop_dust([tablet, crumb, dust]) == [tablet, crumb]


def test_clutter_lowers_confidence_but_never_hides_a_confident_detection():
    confident, doubtful = ellipse(50, 50, 40, 40, 0.98), ellipse(150, 50, 40, 40, 0.6)
    assert rescore_for_clutter([confident, doubtful], 0) == [confident, doubtful]
    (kept,) = rescore_for_clutter([confident, doubtful], 500)
    assert kept[:CONFIDENCE] == confident[:CONFIDENCE]
    assert kept[CONFIDENCE] < 0.5


def test_clutter_never_hides_a_likely_crumb_beside_a_clear_tablet():
    assert (
        len(rescore_for_clutter([ellipse(50, 50, 40, 40, 0.99999), ellipse(150, 50, 15, 15, 0.92, 1)], 500))
        == 2
    )


def test_the_embedded_planner_is_the_recipes():
    locators = Locator(), Locator(embedded_graphs() | {"planner": graph.build()})
    scene = tray_photo(PRODUCTS["caplet"], 0, 12, defects={1: "half", 2: "crumb"}, touching=0.8, length_px=60)
    photo = open_photo(scene.image)
    embedded, rebuilt = (
        [(detection.window, detection.confidence) for detection in each.detect(photo)] for each in locators
    )
    assert embedded == rebuilt
    assert len(rebuilt) == 12


def test_with_no_clear_tablet_in_the_photo_a_detection_stays_but_is_uncertain():
    (kept,) = rescore_for_clutter([ellipse(50, 50, 40, 40, 0.7)], 0)
    assert kept[CONFIDENCE] < 0.5
