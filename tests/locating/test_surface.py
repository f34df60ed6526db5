"""The surface check alone: it is told of the good tablet only, as if the networks had missed the rest."""

import io

import numpy as np
import pytest
from onnxscript import BOOL, FLOAT, INT64
from PIL import Image, ImageDraw

from export.locator import saving, surface_graph
from export.locator.filling import filled
from export.locator.tensors import BOX_AND_CUT, CONFIDENCE
from pvedge import synthetic
from pvedge.backends.onnx_runtime import open_session
from pvedge.imaging import open_photo
from pvedge.locating import embedded_graphs
from pvedge.synthetic import PRODUCTS, SURFACES, Light, Placement

SIZE = (900, 600)
X, Y, LENGTH_PX = 250, 220, 160
EVEN = ["plain", "paper", "steel", "cloth"]


def circle(x, y, radius):
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return np.stack([x + radius * np.cos(turns), y + radius * np.sin(turns)], axis=1)


@pytest.fixture(scope="module", params=["embedded", "rebuilt"])
def unexplained(request):
    rebuilt = request.param == "rebuilt"
    graph = saving.build(surface_graph.surface, ["unexplained"]) if rebuilt else embedded_graphs()["surface"]
    session = open_session(graph, threads=1)
    tablet = [0] * 5 + [X, Y, LENGTH_PX, LENGTH_PX, 0, 1, 0, 0, 200, 1, 0, *circle(X, Y, LENGTH_PX / 2).flat]

    def boxes(image, overview=(384, 256)):
        feed = {"area": np.float32([0, 0, *image.size]), "detections": np.float32([tablet])}
        (rows,) = session.run(None, feed | {"overview": open_photo(image).overview(overview)[None]})
        assert not rows[:, BOX_AND_CUT + CONFIDENCE].any()
        return rows[:, :4].tolist()

    return boxes


def photo(surface, *others, light=None):
    rng = np.random.default_rng(0)
    good = Placement(synthetic.draw_tablet(PRODUCTS["round"], rng), LENGTH_PX, 0, X, Y)
    return synthetic.compose(synthetic.draw_surface(surface, SIZE, rng), [good, *others], rng, light).image


def holds(boxes, x, y):
    return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)


@pytest.mark.parametrize("surface", [each for each in SURFACES if each != "print"])
@pytest.mark.parametrize(
    "light",
    [
        Light(),
        Light(shadow=1.2, shadow_length=0.5, shadow_softness=0.01),
        Light(unevenness=0.4, noise_levels=6),
    ],
    ids=["soft", "hard shadow", "uneven and noisy"],
)
def test_a_surface_its_light_and_a_tablets_shadow_are_explained(unexplained, surface, light):
    assert unexplained(photo(surface, light=light)) == []


@pytest.mark.parametrize("surface", EVEN)
def test_a_hair_is_unexplained(unexplained, surface):
    image = photo(surface)
    colour = (30, 25, 20) if np.mean(image) > 100 else (210, 200, 170)
    ImageDraw.Draw(image).arc([560, 300, 760, 500], 200, 300, colour, 2)
    assert holds(unexplained(image), 630, 310)


@pytest.mark.parametrize("surface", EVEN)
def test_a_card_that_reaches_into_the_frame_is_unexplained(unexplained, surface):
    image = photo(surface)
    ImageDraw.Draw(image).rectangle([540, 480, 740, 600], (220, 90, 40))
    assert holds(unexplained(image), 640, 500)


@pytest.mark.parametrize("x", [X + LENGTH_PX / 2 + 16, 700], ids=["touching", "apart"])
def test_a_crumb_is_unexplained(unexplained, x):
    image = photo("cloth")
    ImageDraw.Draw(image).regular_polygon((x, Y, 20), 5, fill=(235, 235, 230))
    assert holds(unexplained(image), x, Y)


def test_dust_is_no_object(unexplained):
    image = photo("cloth")
    ImageDraw.Draw(image).regular_polygon((700, Y, 4), 5, fill=(235, 235, 230))
    assert unexplained(image) == []


@pytest.mark.parametrize("fill", [(0, 0, 0), (128, 128, 128), (0, 135, 0)])
@pytest.mark.parametrize(
    "band",
    [(0, 450, 900, 600), (0, 400, 900, 500), (420, 0, 900, 600)],
    ids=["last", "middle", "on its side"],
)
def test_lost_rows_are_unexplained_though_nothing_shows_beside_them(unexplained, band, fill):
    image, saved = photo("wood"), io.BytesIO()
    image.paste(fill, band)
    image.save(saved, "JPEG", quality=85)
    assert unexplained(Image.open(saved))


@pytest.mark.parametrize("flat", [False, True])
def test_a_letterbox_is_no_loss(unexplained, flat):
    image = photo("paper").point(lambda level: 255) if flat else photo("paper")
    for bar in ((0, 0, 900, 70), (0, 530, 900, 600)):
        image.paste((0, 0, 0), bar)
    assert unexplained(image) == []


@pytest.mark.parametrize("overview", [(1, 1), (33, 1), (7, 5)])
def test_an_overview_may_have_any_size(unexplained, overview):
    assert unexplained(Image.new("RGB", SIZE), overview) == []


def test_hulls_are_filled_to_their_margins_also_past_the_edge():
    types = {"input_types": [FLOAT[None, None, 2], FLOAT[None, 1], INT64[2]], "output_types": [BOOL[None]]}
    session = open_session(filled.to_model_proto(ir_version=10, **types).SerializeToString(), threads=1)
    discs = np.float32([(20, 20, 8, 2), (28, 22, 6, 0), (58, 1, 9, 1), (-2, 39, 5, 3), (90, 90, 4, 1)])
    feed = {"outlines": np.float32([circle(*each[:3]) for each in discs]), "margins": discs[:, 3:]}
    (inside,) = session.run(None, feed | {"shape": np.array([40, 60])})
    y, x = np.indices((40, 60)).reshape(2, -1, 1) + 0.5
    beyond = (np.hypot(x - discs[:, 0], y - discs[:, 1]) - discs[:, 2] - discs[:, 3]).min(axis=1)
    assert inside[beyond < -0.1].all()
    assert not inside[beyond > 0.1].any()
