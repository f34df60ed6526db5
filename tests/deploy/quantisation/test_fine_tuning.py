import numpy as np
import onnx
import pytest
import torch

from pvedge.deploy.quantisation import fine_tuning
from pvedge.deploy.quantisation.activations import open_probe
from pvedge.deploy.quantisation.fine_tuning import FakeQuantGraph
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.quantisation.trunk import Initializers, upstream
from pvedge.deploy.reference import DeployOptions
from pvedge.errors import ModelError
from tests.deploy.quantisation.graphs import random_crops, scores, small_graph


@pytest.mark.parametrize("target", ["cpu", "tensorrt"])
def test_torch_computes_the_quantised_graph_as_the_runtime_does(target):
    crops = random_crops(8)
    model = onnx.load_from_string(to_int8(small_graph(channel_gain=100), crops, target))
    nodes = [
        node
        for node in upstream(model.graph.node, {"logit"})
        if node.op_type not in ("Cast", "Div", "Transpose")
    ]
    runtime = open_probe(model, ["images", "logit"], 1)(crops)
    simulated = FakeQuantGraph(model, nodes, torch.device("cpu"))({"images": torch.tensor(runtime["images"])})
    assert np.abs(simulated["logit"].detach().numpy() - runtime["logit"]).max() < 2e-3


def test_fine_tuning_repairs_weights_on_crops_that_it_has_not_seen(tablets_of):
    graph, crops, unseen = small_graph(), random_crops(32), random_crops(64, seed=1)
    model = onnx.load_from_string(to_int8(graph, crops, "cpu"))
    weights = Initializers(model)
    weights["a_weights_quantized"] = (weights["a_weights_quantized"] * 0.95).round().astype(np.int8)
    rough = model.SerializeToString()
    tuned = fine_tuning.fine_tune(graph, rough, tablets_of(graph, crops), DeployOptions(None, threads=1))
    before, after = (np.std(scores(each, unseen) - scores(graph, unseen)) for each in (rough, tuned))
    assert after < before / 2


def test_a_network_that_cannot_be_simulated_says_why():
    node = onnx.helper.make_node("Erf", ["x"], ["y"])
    with pytest.raises(ModelError, match=r"convolutional networks .* Erf"):
        FakeQuantGraph(onnx.ModelProto(), [node], torch.device("cpu"))
