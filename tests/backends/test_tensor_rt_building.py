"""Real engines, from NVIDIA's GPU-less builder through pvedge's own build code. None of them is run."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from pvedge.backends.tensor_rt import graph_obstacle
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.errors import BackendError
from tests.backends.models import in_precision
from tests.backends.nvidia import build_without_gpu, gpu_less_build, gpu_less_tensorrt


@pytest.mark.parametrize("kind", ["trained", "taught"])
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_an_engine_is_built_at_the_precision_in_the_graph(kind, precision, request):
    trt, model = gpu_less_tensorrt(), request.getfixturevalue(kind)
    if precision == "int8":
        graph = to_int8(model.graph, model.self_test.crops, "tensorrt")
    else:
        graph = in_precision(model, precision).graph
    assert graph_obstacle(graph) is None
    build = gpu_less_build(graph)
    network = build._network
    types = {layer.get_output(0).dtype for layer in network}
    assert (trt.float16 in types, trt.int8 in types) == (precision == "fp16", precision == "int8")
    assert network.get_flag(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    assert not build.config.get_flag(trt.BuilderFlag.TF32)
    for output in map(network.get_output, range(network.num_outputs)):
        assert output.dtype == trt.float32
    engine, _ = build.run()
    assert engine[1:4] == b"trt"  # TensorRT's own magic, with no header of ours for trtexec to trip on.


def test_a_cpu_recipe_graph_is_recognised_and_really_is_refused(trained):
    graph = in_precision(trained, "int8", "cpu").graph
    assert "quantised for a CPU" in graph_obstacle(graph)
    assert "pvedge export --to tensorrt --precision int8" in graph_obstacle(graph)
    with pytest.raises(BackendError, match="cannot read the graph"):
        build_without_gpu(graph)


def test_an_unknown_operator_is_named(trained):
    model = onnx.load_from_string(trained.graph)
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Unheard"
    with pytest.raises(BackendError, match=r"cannot read the graph \(.*Unheard"):
        build_without_gpu(model.SerializeToString())


@pytest.mark.parametrize(
    ("operator", "constants", "fault"),
    [
        ("QuantizeLinear", {"zero": np.int8(0)}, None),
        ("QuantizeLinear", {"zero": np.int8(-128)}, "zero points other than 0"),
        ("QuantizeLinear", {"zero": np.uint8(0)}, "uint8 tensors"),
        ("DequantizeLinear", {"x": np.int8([1])}, None),
        ("DequantizeLinear", {"x": np.int32([1])}, "int32 tensors"),
        ("QLinearConv", {}, "integer operators"),
    ],
)
def test_each_kind_of_cpu_quantisation_is_named(operator, constants, fault):
    node = helper.make_node(operator, ["x", "scale", *constants.keys() - {"x"}], ["y"])
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_model(helper.make_graph([node], "one", [], [output], tensors))
    reason = graph_obstacle(graph.SerializeToString())
    assert f"({fault})" in reason if fault else reason is None
