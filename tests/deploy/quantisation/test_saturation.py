"""An INT8 model scores alike on every CPU, although x86 without VNNI adds pairs of products in 16 bits."""

import json
import platform
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

import pvedge
from pvedge.backends.onnx_runtime import open_session
from pvedge.backends.precision import can_saturate
from pvedge.deploy.candidates import amended
from pvedge.deploy.quantisation.fine_tuning import FakeQuantGraph
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.quantisation.trunk import Initializers
from pvedge.errors import ModelError
from pvedge.locating.locator import embedded_graphs
from pvedge.model import SelfTest, load_model, save_model
from tests.deploy.quantisation.graphs import random_crops, scores, small_graph

# pvedge's session for 8-bit weights; stock ONNX Runtime for those and for today's.
SCORING = """
import json, numpy, onnxruntime
from pvedge.backends.onnx_runtime import open_session
old, cpu, tensorrt = (open(name, "rb").read() for name in ("old", "cpu", "tensorrt"))
sessions = open_session(old, threads=1), *map(onnxruntime.InferenceSession, (old, cpu, tensorrt))
print(json.dumps([each.run(["score"], {"crops": numpy.load("crops.npy")})[0].tolist() for each in sessions]))
"""


def worst_pair_sum(model):
    attributes = (each.t for node in model.graph.node for each in node.attribute)
    tensors = (each for each in (*model.graph.initializer, *attributes) if each.data_type == each.INT8)
    return 2 * 255 * max(np.abs(onnx.numpy_helper.to_array(each).astype(int)).max() for each in tensors)


def with_8_bit_weights(graph):
    """The same function, to a rounding step, with weights as pvedge 0.1.0 stored them."""
    model = onnx.load_from_string(graph)
    stored = Initializers(model)
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in stored:
            levels, scale = node.input[:2]
            stored[levels] = (stored[levels] * (127 / 64)).round().astype(stored[levels].dtype)
            stored[scale] = stored[scale] * np.float32(64 / 127)
    return model.SerializeToString()


@pytest.mark.parametrize("target", ["cpu", "tensorrt"])
def test_no_recipe_has_weights_that_can_saturate(target):
    graph = to_int8(small_graph(), random_crops(4), target)
    assert worst_pair_sum(onnx.load_from_string(graph)) < 2**15
    assert not can_saturate(graph) and can_saturate(with_8_bit_weights(graph))


def test_fine_tuning_cannot_grow_weights_until_they_saturate():
    model = onnx.load_from_string(to_int8(small_graph(), random_crops(4), "cpu"))
    nodes = [node for node in model.graph.node if node.op_type == "DequantizeLinear"]
    fake_quant = FakeQuantGraph(model, nodes, torch.device("cpu"))
    assert fake_quant.int8_weights
    for levels in fake_quant.int8_weights.values():
        levels.data *= 3
    fake_quant.store(model)
    assert worst_pair_sum(model) < 2**15


@pytest.mark.parametrize("name", ["segmenter", "outliner"])
def test_the_embedded_locator_cannot_saturate(name):
    assert 0 < worst_pair_sum(onnx.load_from_string(embedded_graphs()[name])) < 2**15


def test_stored_8_bit_weights_get_exact_kernels():
    options = open_session(small_graph(), threads=1).get_session_options()
    assert options.get_session_config_entry("session.x64quantprecision") == "1"


def test_8_bit_weights_still_inspect_but_are_not_passed_on_to_other_runtimes(taught_model, tmp_path):
    model = load_model(taught_model)
    crops = model.self_test.crops
    graph = with_8_bit_weights(to_int8(model.graph, crops, "cpu"))
    self_test = SelfTest(crops, tuple(scores(graph, crops).tolist()))
    save_model(replace(amended(model, precision="int8"), graph=graph, self_test=self_test), tmp_path / "old")
    for backend in ("onnxruntime", "openvino"):
        with pvedge.Inspector(tmp_path / "old", backend) as inspector:
            assert inspector.backend.precision == "int8"
    with pytest.raises(ModelError, match=r"8-bit weights.*give the FP32 model"):
        pvedge.export_model(tmp_path / "old", "onnx", tmp_path / "old.onnx")


@pytest.mark.slow
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86"
)
def test_an_emulated_cpu_without_vnni_gives_this_ones_scores(tmp_path):
    crops = random_crops(8)
    graphs = {target: to_int8(small_graph(), crops, target) for target in ("cpu", "tensorrt")}
    graphs["old"] = with_8_bit_weights(graphs["cpu"])
    for name, graph in graphs.items():
        (tmp_path / name).write_bytes(graph)
    np.save(tmp_path / "crops.npy", crops)
    command = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", SCORING]
    old, saturated, cpu, tensorrt = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert saturated != pytest.approx(old, abs=1e-3)
    for name, emulated in {"old": old, "cpu": cpu, "tensorrt": tensorrt}.items():
        assert emulated == pytest.approx(scores(graphs[name], crops), abs=1e-6), name
