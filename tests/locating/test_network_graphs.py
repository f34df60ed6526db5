import numpy as np
import pytest
import torch

from export.locator import finder_graph, graphs
from export.locator.networks import Finder, Outliner, as_batch, finder_input
from pvedge.backends.onnx_runtime import open_session
from pvedge.synthetic import PRODUCTS, tablet_photo


def settled(network, inputs):
    """Untrained, but with batch norms that fit its inputs, as a trained network's do."""
    for _ in range(30):
        network(inputs)
    return network.eval().requires_grad_(False)


@pytest.mark.slow
@torch.no_grad()
def test_the_integer_graphs_agree_with_the_networks_that_they_were_written_from():
    torch.manual_seed(0)
    pictures, patches = (
        np.stack([tablet_photo(product, 0, size=(side, side)).pixels for product in PRODUCTS.values()])
        for side in (96, 64)
    )
    finder = settled(Finder(), finder_input(as_batch(list(pictures))))
    finder.up8[1].bias[:4] += 1.2  # So that some cells are warm.
    outliner = settled(Outliner(), as_batch(list(patches)))
    written = graphs.graphs(finder, outliner, as_batch(list(pictures)), as_batch(list(patches)))

    (proposals,) = open_session(written["finder"]).run(None, {"overview": pictures[:1]})
    expected = finder_graph.proposals(finder, as_batch([pictures[0]]), finder_graph.MIN_SCORE)
    mismatches = np.abs(expected[:10, None, :3] - proposals[:, :3]).max(axis=2).min(axis=1) / expected[:10, 2]
    assert np.median(mismatches) < 0.05

    (rows,) = open_session(written["outliner"]).run(None, {"patches": patches})
    assert rows[:, 5] == pytest.approx(outliner(as_batch(list(patches)))[1][:, 0].numpy(), abs=0.1)
