import numpy as np
import pytest
import torch
from onnxscript import FLOAT
from scipy import ndimage

from export.locator import graphs
from export.locator.components import components
from export.locator.networks import Outliner, Refiner, Segmenter, as_batch, segmenter_input
from export.locator.tensors import FRAGMENT, LOGIT
from pvedge.backends.onnx_runtime import open_session
from pvedge.synthetic import PRODUCTS, tablet_photo


@pytest.fixture(scope="module")
def regions_of():
    types = {"input_types": [FLOAT[None, None], FLOAT], "output_types": [FLOAT[None, 7]]}
    session = open_session(components.to_model_proto(ir_version=10, **types).SerializeToString(), threads=1)
    return lambda values: session.run(None, {"values": np.float32(values), "least": np.array(0, np.float32)})[
        0
    ]


@pytest.mark.parametrize("seed", range(20))
def test_connected_components_are_scipys(regions_of, seed):
    rng = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(rng.standard_normal(rng.integers(1, 120, 2)), seed % 4) + 0.03 * (
        seed % 3
    )
    labels, count = ndimage.label(values > 0)
    regions = regions_of(values)
    assert len(regions) == count
    for number, (area, x, y, xx, yy, xy, _) in enumerate(regions, 1):
        points = np.argwhere(labels == number)[:, ::-1] + 0.5
        covariance = np.cov(points.T, bias=True) + np.eye(2) / 12
        assert (area, x, y) == pytest.approx((len(points), *points.mean(axis=0)), abs=1e-3)
        assert (xx, yy, xy) == pytest.approx((*covariance.diagonal(), covariance[0, 1]), abs=0.02)


@pytest.mark.parametrize(("level", "count"), [(-1, 0), (1, 1)])
def test_an_even_map_has_no_component_or_one(regions_of, level, count):
    assert len(regions_of(np.full((9, 7), level))) == count


def settled(network, inputs):
    """Untrained, but with batch norms that fit its inputs, as a trained network's do."""
    for _ in range(30):
        network(inputs)
    return network.eval().requires_grad_(False)


@pytest.mark.slow
@torch.no_grad()
def test_the_integer_graphs_agree_with_the_networks_that_they_were_written_from():
    torch.manual_seed(0)
    overviews, patches = (
        np.stack([tablet_photo(product, 0, size=(side, side)).pixels for product in PRODUCTS.values()])
        for side in (96, 64)
    )
    inputs = segmenter_input(as_batch(list(overviews)))
    segmenter, outliner = settled(Segmenter(), inputs), settled(Outliner(), as_batch(list(patches)))
    segmenter.up4[1].bias += (2 - segmenter(inputs)[0].max()) / 2  # So that a few cells are cores.
    refiner = settled(Refiner(), as_batch(list(patches[:, :, :24])))
    written = graphs.graphs(segmenter, outliner, refiner, as_batch(list(overviews)), as_batch(list(patches)))

    feed = {"overview": overviews[:1], "area": np.float32([0, 0, 96, 96]), "declared": np.float32([0])}
    feed["earlier"] = np.zeros((0, 4), np.float32)
    proposals, *_ = open_session(written["segmenter"]).run(None, feed)
    assert proposals[:, LOGIT].max() == pytest.approx(2, abs=0.5)

    feed = {"patches": patches, "proposals": np.ones((len(patches), 4), np.float32)}
    rows, _ = open_session(written["outliner"]).run(None, feed)
    expected = outliner(as_batch(list(patches)))[1][:, 1].add(0.5).sigmoid().numpy()
    assert rows[:, FRAGMENT] == pytest.approx(expected, abs=0.03)
