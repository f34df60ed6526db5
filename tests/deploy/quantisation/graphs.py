"""A small convolutional graph with every model's signature, and seeded crops for it."""

import numpy as np
import onnx

from pvedge.backends.onnx_runtime import open_session

SIDE = 32

_TEXT = f"""
<ir_version: 8, opset_import: ["": 17]>
small (uint8[batch, {SIDE}, {SIDE}, 3] crops) => (float[batch] score, float[batch, 1, 1] heat) {{
    floats = Cast <to = 1> (crops)
    planes = Transpose <perm = [0, 3, 1, 2]> (floats)
    images = Div(planes, white)
    a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (images, a_weights, a_bias)
    a_on = Relu(a)
    b = Conv <pads = [1, 1, 1, 1], group = 8> (a_on, b_weights, b_bias)
    b_on = Relu(b)
    c = Conv (b_on, c_weights, c_bias)
    sum = Add(c, a_on)
    sum_on = Relu(sum)
    pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (sum_on)
    d = Conv (pooled, d_weights, d_bias)
    d_on = HardSwish(d)
    mean = GlobalAveragePool(d_on)
    features = Flatten(mean)
    logit = Gemm <transB = 1> (features, last_weights, last_bias)
    chance = Sigmoid(logit)
    score = Squeeze(chance, one)
    heat = Unsqueeze(chance, one)
}}
"""


def small_graph(seed=0, *, channel_gain=1.0):
    """`channel_gain` scales one inner channel up and its consumers down. The outputs do not change."""
    rng = np.random.default_rng(seed)
    shapes = {"a": (8, 3, 3, 3), "b": (8, 1, 3, 3), "c": (8, 8, 1, 1), "d": (8, 8, 1, 1), "last": (1, 8)}
    arrays = {"white": np.array(255.0)}
    for name, shape in shapes.items():
        arrays[f"{name}_weights"] = rng.normal(0, 1.5 / np.sqrt(np.prod(shape[1:])), shape)
        arrays[f"{name}_bias"] = rng.uniform(0, 0.3, shape[0])
    arrays["b_weights"][0] = channel_gain * np.abs(arrays["b_weights"][0])
    arrays["b_bias"][0] = channel_gain * (1 + arrays["b_bias"][0])
    arrays["c_weights"][:, 0] /= channel_gain
    model = onnx.parser.parse_model(_TEXT)
    tensors = {name: array.astype(np.float32) for name, array in arrays.items()} | {"one": np.int64([1])}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in tensors.items()
    )
    return model.SerializeToString()


def random_crops(count, seed=0):
    rng = np.random.default_rng(seed)
    tones = rng.integers(40, 200, (count, 1, 1, 3))
    return (tones + rng.integers(-40, 40, (count, SIDE, SIDE, 3))).astype(np.uint8)


def scores(graph, crops):
    return open_session(graph, threads=1).run(["score"], {"crops": crops})[0]


def tensor_types(graph):
    inferred = onnx.shape_inference.infer_shapes(graph, strict_mode=True).graph
    values = (*inferred.input, *inferred.value_info, *inferred.output)
    types = {each.name: each.type.tensor_type.elem_type for each in values}
    return types | {each.name: each.data_type for each in inferred.initializer}
