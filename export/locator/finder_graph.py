"""The finder as a graph, on a three-level image pyramid: from crumbs to a tablet that fills the frame."""

import math
from functools import cache
from typing import Any, no_type_check

import numpy as np
import onnx
import torch
from onnxscript import FLOAT, INT32, UINT8, script, values
from onnxscript import opset18 as op
from torch import Tensor
from torch.nn import functional

from export.locator import int8
from export.locator.int8 import TO_NCHW, TO_NHWC, GraphBuilder, QuantisedTensor
from export.locator.networks import CELL_BIASES, CELL_GAINS, CONTRAST, SIZES_PX, STRIDE, Finder, finder_input
from pvedge.backends.onnx_runtime import open_session

MIN_SCORE = 0.2
DOWNSCALES = (3, 4)
"""From each level of the pyramid to the next."""

_custom = values.Opset(int8.DOMAIN, 1)
_MULTIPLE = 32  # Of the network's sides.
_GROUP = 8  # The pixels that are shrunk at a time.
_STRIDE = float(STRIDE)
_PER_MEAN, _MIN_CONTRAST = CONTRAST
# The levels overlap widely, as one of them may take a tablet's imprint for the tablet.
_SMALLEST_2, _SMALLEST_3 = (math.log(0.33 * SIZES_PX[1] / downscale) for downscale in DOWNSCALES)
_DOWNSCALE_2, _DOWNSCALE_3 = DOWNSCALES
_SCALE_2, _SCALE_3 = float(DOWNSCALES[0]), float(math.prod(DOWNSCALES))
_ALL = [1 << 30]
_ANY_SIZE = -math.inf


@script(default_opset=op)
def _peaks(cells, scale, smallest, min_logit):
    """For each heat-map peak in H x W x 4 cells: y and x of its cell, the cell, and the level's scale."""
    logits = op.Gather(cells, 0, axis=2)
    highest = op.MaxPool(op.Unsqueeze(logits, [0, 1]), kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    places = op.Transpose(op.NonZero(logits >= op.Squeeze(op.Max(highest, min_logit), [0, 1])))
    found = op.Concat(op.Cast(places, to=FLOAT.dtype), op.GatherND(cells, places), axis=1)
    return op.Pad(op.Compress(found, found[:, 5] > smallest, axis=0), [0, 0, 0, 1], scale)


@script(default_opset=op)
def decode(cells_1, cells_2, cells_3, min_score):
    """The cells of the three levels as proposals after NMS: x, y, size and score, the highest score first."""
    least = op.Log(min_score / (1 - min_score))
    peaks = op.Concat(
        _peaks(cells_1, 1.0, _ANY_SIZE, least),
        _peaks(cells_2, _SCALE_2, _SMALLEST_2, least),
        _peaks(cells_3, _SCALE_3, _SMALLEST_3, least),
        axis=0,
    )
    row, column, logit, offset, log_size, scale = op.Split(peaks, [1, 1, 1, 2, 1, 1], axis=1)
    size, score = op.Exp(op.Clip(log_size, 1.0, 5.0)) * scale, op.Sigmoid(logit)
    centre = (op.Concat(column, row, axis=1) + 0.5) * _STRIDE * scale + offset * size
    # The IoU threshold is high, as the squares around two capsules side by side overlap by half.
    squares = op.Unsqueeze(op.Concat(centre, size, size, axis=1), [0])
    kept = op.NonMaxSuppression(squares, op.Reshape(score, [1, 1, -1]), _ALL, [0.65], center_point_box=1)
    return op.Gather(op.Concat(centre, size, score, axis=1), kept[:, 2])


@script(default_opset=op)
def _in_groups(picture, multiple, fill, group):
    """Padded to a multiple, and with `group` pixels of a row as the channels of one, which is faster."""
    sides = op.Shape(picture, start=1, end=3)
    padded = op.Pad(picture, op.Pad(op.Mod(-sides, multiple), [5, 1]), fill)
    return op.Transpose(
        op.Reshape(padded, op.Concat([1, 0, -1], op.Unsqueeze(3 * group, [0]), axis=0)), perm=TO_NCHW
    )


@script(default_opset=op)
@no_type_check
def finder(overview: UINT8[1, "height", "width", 3]) -> FLOAT["guesses", 4]:  # noqa: F821
    mean = op.ReduceMean(op.Cast(overview[:, ::4], to=FLOAT.dtype), keepdims=0)
    # The first layer reads the bytes themselves, as integers whose zero is the mean.
    scale, zero = 1 / (_PER_MEAN * mean + _MIN_CONTRAST), op.Cast(op.Round(mean), to=UINT8.dtype)
    second = _custom.downscale_3(_in_groups(overview, _MULTIPLE * _DOWNSCALE_2, zero, _GROUP * _DOWNSCALE_2))
    third = _custom.downscale_4(_in_groups(second, _MULTIPLE * _DOWNSCALE_3, zero, _GROUP * _DOWNSCALE_3))
    return decode(
        _custom.cells(_in_groups(overview, _MULTIPLE, zero, STRIDE), scale, zero),
        _custom.cells(_in_groups(second, _MULTIPLE, zero, STRIDE), scale, zero),
        _custom.cells(_in_groups(third, _MULTIPLE, zero, STRIDE), scale, zero),
        MIN_SCORE,
    )


def proposals(network: Finder, rgb: Tensor, min_score: float) -> np.ndarray:
    """What `finder` would answer with a network that is still in training."""
    levels = [finder_input(rgb)]
    for downscale in DOWNSCALES:
        levels.append(functional.avg_pool2d(_padded(levels[-1]), downscale))
    inputs = [*(network(_padded(level))[0].permute(1, 2, 0) for level in levels), torch.tensor(min_score)]
    feed = {name.name: each.numpy() for name, each in zip(_decoder().get_inputs(), inputs, strict=True)}
    return np.asarray(_decoder().run(None, feed)[0])


def _padded(picture: Tensor) -> Tensor:
    return functional.pad(picture, (0, -picture.shape[3] % _MULTIPLE, 0, -picture.shape[2] % _MULTIPLE))


@cache
@no_type_check
def _decoder() -> Any:
    types = {"input_types": [*3 * [FLOAT[None, None, 4]], FLOAT], "output_types": [FLOAT[None, 4]]}
    return open_session(decode.to_model_proto(ir_version=10, **types).SerializeToString(), threads=1)


def functions(network: Finder, pictures: Tensor) -> list[onnx.FunctionProto]:
    """What `finder` calls by name. `pictures` are inputs of the network, which set its ranges."""
    return [_cells(network, pictures), *map(_downscale, DOWNSCALES)]


def _downscale(times: int) -> onnx.FunctionProto:
    """Block means as a convolution: ONNX Runtime's pooling is slow on three channels."""
    graph, unit = GraphBuilder(), (np.float32(1), np.uint8(0))
    ones = np.kron(np.eye(_GROUP).repeat(times, axis=1), np.eye(3))[..., None, None].repeat(times, axis=2)
    weights = (ones.astype(np.int8), np.float32(times**-2), np.int8(0))
    means = graph.node(
        "QLinearConv", "groups", *unit, *weights, *unit, kernel_shape=[times, 1], strides=[times, 1]
    )
    picture = graph.node("Reshape", graph.node("Transpose", means, perm=TO_NHWC), [1, 0, -1, 3])
    return graph.function(f"downscale_{times}", ["groups"], [picture])


def _cells(network: Finder, pictures: Tensor) -> onnx.FunctionProto:
    """`Finder.forward`, giving H x W x 4."""
    graph = GraphBuilder()
    at8 = graph.convert(
        network.down8[1], _first_layer(graph, int8.fold_batch_norm(network.down8[0]), pictures)
    )
    at16 = graph.convert(network.down16, at8)
    at16 = graph.convert(network.up16, graph.add_upsampled(at16, graph.convert(network.down32, at16)))
    at8 = graph.convert(network.up8[0], graph.add_upsampled(at8, at16))
    weight, bias = int8.weight_and_bias(network.up8[1])
    gains = torch.tensor(CELL_GAINS).repeat_interleave(4)
    order = torch.arange(16).view(4, 4).T.flatten()  # Each of the 2 x 2 cells gets its four numbers together.
    weights = weight.flatten(1) * gains[:, None]
    bias = bias * gains + torch.tensor(CELL_BIASES).repeat_interleave(4)
    blocks = graph.node("Reshape", graph.float_head(at8, weights[order], bias[order]), [1, 0, 0, 2, 8])
    rows = graph.node("Transpose", blocks, perm=[0, 1, 3, 2, 4])
    shape = graph.node(
        "Concat", graph.node("Mul", graph.node("Shape", blocks, start=1, end=3), 2), [4], axis=0
    )
    return graph.function("cells", ["groups", "scale", "zero"], [graph.node("Reshape", rows, shape)])


def _first_layer(graph: GraphBuilder, conv: torch.nn.Conv2d, pictures: Tensor) -> QuantisedTensor:
    assert conv.bias is not None
    activations = conv(pictures).relu()
    # Bright things in dark photos give a long tail, which would leave few levels for a faint crumb.
    scale, zero = int8.quantisation_parameters(activations, clipped_share=1e-4)
    weights, steps = int8.quantise_weights(conv, pictures)
    bias = graph.node("Round", graph.node("Div", conv.bias / steps, "scale"))
    name = graph.node(
        "QLinearConv",
        *("groups", "scale", "zero"),
        *(weights.permute(0, 3, 1, 2).flatten(1, 2)[..., None], steps, np.int8(0)),
        *(np.float32(scale), np.uint8(zero)),
        graph.node("Cast", bias, to=INT32.dtype),
        kernel_shape=[STRIDE, 1],
        strides=[STRIDE, 1],
    )
    return QuantisedTensor(name, scale, zero, activations)
