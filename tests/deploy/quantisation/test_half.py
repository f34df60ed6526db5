import numpy as np
import onnx
from onnx import TensorProto

from pvedge.deploy.quantisation.half import to_fp16
from pvedge.deploy.quantisation.trunk import Trunk
from pvedge.model import load_model
from tests.deploy.quantisation.graphs import random_crops, scores, small_graph, tensor_types


def halved_outputs(graph):
    types = tensor_types(graph)
    nodes = [node for node in onnx.load_from_string(graph).graph.node if node.op_type != "Cast"]
    return [node for node in nodes if types[node.output[0]] == TensorProto.FLOAT16]


def test_the_trunk_lies_between_normalisation_and_the_last_layer():
    nodes = Trunk.of(small_graph()).nodes
    assert (nodes[0].output[0], nodes[-1].output[0]) == ("a", "features")


def test_fp16_keeps_the_signature_and_the_scores(any_model):
    model = load_model(any_model)
    graph = to_fp16(model.graph)
    onnx.checker.check_model(graph, full_check=True)
    types = tensor_types(graph)
    assert (types["crops"], types["score"], types["heat"]) == (TensorProto.UINT8, *[TensorProto.FLOAT] * 2)
    assert "Conv" in {node.op_type for node in halved_outputs(graph)}
    assert np.abs(scores(graph, model.self_test.crops) - model.self_test.scores).max() < 0.02


def test_a_taught_models_preparation_and_bank_stay_in_fp32(taught_model):
    graph = to_fp16(load_model(taught_model).graph)
    assert any(node.name.startswith("bank/") for node in onnx.load_from_string(graph).graph.node)
    assert not [node.name for node in halved_outputs(graph) if node.name.startswith(("bank/", "prepare/"))]


def test_nodes_that_touch_a_large_activation_stay_in_fp32():
    graph, crops = small_graph(channel_gain=3e4), random_crops(4)
    halved = to_fp16(graph, {"b", "b_on"})
    names = {node.output[0].removesuffix("/fp16") for node in halved_outputs(halved)}
    assert names.isdisjoint({"b", "b_on", "c"}) and {"a", "d"} <= names
    assert np.allclose(scores(halved, crops), scores(graph, crops), atol=0.01)


def test_a_weight_beyond_fp16_keeps_its_layer_in_fp32():
    types = tensor_types(to_fp16(small_graph(channel_gain=1e7)))
    assert "b_weights/fp16" not in types and "a_weights/fp16" in types
