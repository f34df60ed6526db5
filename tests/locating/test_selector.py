import numpy as np
import pytest

from export.locator import saving, selector_graph
from export.locator.tensors import CX, CY, OVERLAP
from pvedge.backends.onnx_runtime import open_session
from pvedge.locating import embedded_graphs

CUT, ROW = 4, 5


def ellipse(x, y, width, height, confidence=0.99, fragment=0.0):
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    outline = np.stack([x + width / 2 * np.cos(turns), y + height / 2 * np.sin(turns)], axis=1)
    return [x, y, width, height, 0, confidence, fragment, 0, 200, 1, 0, *outline.flat]


@pytest.fixture(scope="module", params=["embedded", "rebuilt"])
def select(request):
    rebuilt = request.param == "rebuilt"
    graph = (
        saving.build(selector_graph.selector, ["detections"]) if rebuilt else embedded_graphs()["selector"]
    )
    session = open_session(graph, threads=1)

    def run(*rows, area=(0, 0, 400, 400)):
        feed = {"outlined": rows, "area": area, "photo_size": (400, 400)}
        return session.run(None, {name: np.array(each, np.float32) for name, each in feed.items()})[0]

    return run


def centres(detections):
    return [tuple(each) for each in detections[:, [ROW + CX, ROW + CY]].tolist()]


def test_two_detections_of_one_tablet_become_one(select):
    assert centres(select(ellipse(102, 99, 80, 40, 0.9), ellipse(100, 100, 80, 40))) == [(100, 100)]


def test_a_speck_or_one_colour_of_a_capsule_belongs_to_its_tablet(select):
    parts = ellipse(110, 100, 20, 20, fragment=1), ellipse(75, 100, 55, 36)
    (capsule,) = select(*parts, ellipse(100, 100, 120, 44, 0.98))
    assert capsule[:CUT].tolist() == [40, 78, 160, 122]
    assert capsule[ROW + OVERLAP] == 0


def test_touching_tablets_and_a_crumb_against_one_are_kept_and_do_not_overlap(select):
    detections = select(
        ellipse(100, 100, 80, 80), ellipse(179, 100, 80, 80), ellipse(66, 132, 14, 12, 0.6, 1)
    )
    assert len(detections) == 3
    assert not detections[:, ROW + OVERLAP].any()


def test_tablets_that_cover_each_other_overlap(select):
    assert select(ellipse(100, 100, 80, 80), ellipse(140, 100, 80, 80))[:, ROW + OVERLAP].tolist() == [1, 1]


def test_an_uncertain_dish_does_not_hide_the_tablets_in_it(select):
    found = centres(select(ellipse(200, 200, 300, 300, 0.4), *(ellipse(x, 200, 40, 40) for x in (150, 250))))
    assert {(150, 200), (250, 200)} <= set(found)


def test_dust_goes_but_an_uncertain_crumb_of_a_fifth_of_the_tablet_stays(select):
    crumb, dust = ellipse(300, 99, 30, 14, 0.4, 1), ellipse(200, 20, 8, 8, 0.99)
    assert centres(select(ellipse(99, 99, 150, 150), crumb, dust)) == [(99, 99), (300, 99)]


def test_the_edge_of_the_area_cuts_as_that_of_the_photo_does(select):
    tablets = ellipse(30, 100, 80, 80), ellipse(200, 100, 80, 80), ellipse(300, 100, 80, 80)
    assert select(*tablets)[:, CUT].tolist() == [1, 0, 0]
    assert select(*tablets, area=(0, 0, 320, 400))[:, CUT].tolist() == [1, 0, 1]


def test_nothing_likely_gives_no_detection(select):
    assert len(select(ellipse(99, 99, 50, 50, 0.01), ellipse(200, 99, 50, 50, 0.01))) == 0


def test_a_doubtful_outline_around_two_halves_does_not_hide_them(select):
    halves = [ellipse(x, 100, 56, 44, fragment=1) for x in (75, 125)]
    assert {(75, 100), (125, 100)} <= set(centres(select(ellipse(100, 100, 120, 60, 0.6), *halves)))


def test_a_tablet_that_hides_most_of_another_overlaps(select):
    under = ellipse(112, 100, 80, 80, 0.95)
    under[OVERLAP] = 0.99
    (top,) = select(ellipse(100, 100, 80, 80), under)
    assert top[ROW + OVERLAP] > 0.5


def test_a_dropped_duplicate_hides_nothing(select):
    rows = ellipse(100, 100, 160, 160), ellipse(126, 100, 150, 150, 0.95), ellipse(191, 100, 16, 16, 0.8)
    assert centres(select(*rows)) == [(100, 100), (191, 100)]
