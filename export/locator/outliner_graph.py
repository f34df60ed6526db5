"""The outliner with its decoding. Lengths are shares of a patch's side, from its middle."""

import math
from typing import no_type_check

import numpy as np
import onnx
import torch
from onnxscript import FLOAT, UINT8, script, values
from onnxscript import opset18 as op
from torch import Tensor, nn

from export.locator import int8
from export.locator.int8 import TO_NCHW, TO_NHWC, GraphBuilder, QuantisedTensor
from export.locator.motion_blur import motion_blur_px
from export.locator.networks import FINEST_BLUR_PX, MASK_GAIN, MIN_PATCH_CONTRAST, Outliner
from export.locator.sizes import PATCH_PX, RAYS

_custom = values.Opset(int8.DOMAIN, 1)
_ROUND_ASPECT = 1.12
_SIDE = float(PATCH_PX)
_DEGREES = 180 / math.pi
_PICTURE_SHAPE = [-1, 1, PATCH_PX, PATCH_PX]


def _moment_basis() -> np.ndarray:
    """1, x, y, x x, y y and x y of each pixel."""
    axis = (np.arange(PATCH_PX) + 0.5) / PATCH_PX - 0.5
    x, y = (each.ravel() for each in np.meshgrid(axis, axis))
    return np.array([x**0, x, y, x * x, y * y, x * y], np.float32).T


def _transform_basis(points: np.ndarray) -> np.ndarray:
    """(x, y, cos, sin) times this is the complex `points`, turned and moved, as x and y in turn."""
    return (
        np.array([points**0, 1j * points**0, points, 1j * points], np.complex64)
        .reshape(4, -1)
        .view(np.float32)
    )


_MOMENT_BASIS = _moment_basis()
_TURNS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
_COSINES, _SINES = np.array(_TURNS.real, np.float32), np.array(_TURNS.imag, np.float32)
_STEPS = (np.arange(int(0.6 * PATCH_PX)) + 0.5) / PATCH_PX
_GRID = 2 * _transform_basis(np.outer(_TURNS, _STEPS))
_GRID_SHAPE = [-1, RAYS, len(_STEPS), 2]


@script(default_opset=op)
def _pose(moments):
    """The mask's centroid and the angle of its long axis."""
    _, x, y, xx, yy, xy = op.Split(moments, axis=1, num_outputs=6)
    xx, yy, skew = xx - x * x, yy - y * y, 2 * (xy - x * y)
    lead, both = xx - yy, xx + yy
    spread = op.Sqrt(lead * lead + skew * skew)
    elongated = both + spread > _ROUND_ASPECT * _ROUND_ASPECT * (both - spread)
    # Half of atan2(skew, lead), which ONNX lacks.
    angle = op.Atan(op.Where(lead >= 0, skew / op.Max(spread + lead, 1e-7), (spread - lead) / skew))
    return x, y, op.Where(elongated, angle, 0.0)


@script(default_opset=op)
def _extent(positions):
    low, high = op.ReduceMin(positions, [1]), op.ReduceMax(positions, [1])
    return (low + high) / 2, high - low


@script(default_opset=op)
def _trace_outline(mask, x, y, angle):
    """Window and outline. The mask summed along a ray is the distance to its edge, finer than a pixel."""
    cos, sin = op.Cos(angle), op.Sin(angle)
    grid = op.Reshape(op.Concat(x, y, cos, sin, axis=1) @ _GRID, _GRID_SHAPE)
    along = op.GridSample(op.Reshape(mask, _PICTURE_SHAPE), grid, align_corners=0)
    radii = op.Max(op.Flatten(op.ReduceSum(along, [3])), 0.5) / _SIDE
    u, v = radii * _COSINES, radii * _SINES
    ahead, length = _extent(u)
    aside, width = _extent(v)
    middle_x, middle_y = x + ahead * cos - aside * sin, y + ahead * sin + aside * cos
    xs, ys = x + u * cos - v * sin, y + u * sin + v * cos
    window = op.Concat(middle_x, middle_y, length, width, angle * _DEGREES, axis=1)
    return window, op.Reshape(op.Concat(xs, ys, axis=1), [0, 2, -1]), length


@script(default_opset=op)
def _exposure(rgb, mask, area):
    """The brightest part of the patch, so that a black capsule on a lit surface is not "dark"."""
    blocks = op.AveragePool(rgb, kernel_shape=[4, 4], strides=[4, 4])
    red, green, blue = op.Split(rgb, axis=1, num_outputs=3)
    white = op.Cast(op.Flatten(op.Min(red, green, blue)) > 251, to=FLOAT.dtype)
    return op.ReduceMax(op.Flatten(blocks), [1]) / 255, op.ReduceSum(mask * white, [1]) / area


@script(default_opset=op)
@no_type_check
def outliner(patches: UINT8["count", PATCH_PX, PATCH_PX, 3]) -> FLOAT["count", None]:  # noqa: F821
    """A row for each patch: window, tablet logit, mask uncertainty, fragment, quality, and the outline."""
    rgb = op.Cast(op.Transpose(patches, perm=TO_NCHW), to=FLOAT.dtype)
    centred = rgb - op.ReduceMean(rgb, [1, 2, 3])
    gain = op.Reciprocal(op.ReduceMean(op.Abs(centred), [1, 2, 3]) + MIN_PATCH_CONTRAST)
    logits, classes = _custom.mask_and_classes(centred * gain)
    tablet, fragment, log_blur = op.Split(classes, axis=1, num_outputs=3)
    probabilities = op.Sigmoid(logits)
    mask_uncertainty = op.ReduceSum(probabilities - probabilities * probabilities, [1]) / op.Max(
        op.ReduceSum(probabilities, [1]), 1.0
    )
    mask = op.HardSigmoid(probabilities, alpha=1.25, beta=-0.125)
    moments = mask @ _MOMENT_BASIS
    area = moments[:, 0:1] + 1e-3
    x, y, angle = _pose(moments / area)
    window, outline, length = _trace_outline(mask, x, y, angle)
    blur_px = op.Sqrt(op.Max(op.Exp(2 * log_blur) - FINEST_BLUR_PX * FINEST_BLUR_PX, 0.01))
    brightness, blown_out = _exposure(rgb, mask, area)
    sharpness = length * _SIDE / op.Max(blur_px, motion_blur_px(rgb, outline))
    outline = op.Flatten(op.Transpose(outline, perm=[0, 2, 1]))
    return op.Concat(
        window,
        tablet,
        mask_uncertainty,
        op.Sigmoid(fragment),
        sharpness,
        brightness,
        blown_out,
        outline,
        axis=1,
    )


def function(network: Outliner, patches: Tensor) -> onnx.FunctionProto:
    """`Outliner.forward` after `outliner_input`. `patches` are normalised ones, for calibration."""
    graph = GraphBuilder()
    # In float, as one scale for all patches would blunt the faint ones.
    first = int8.fold_batch_norm(network.down4[0])
    at2 = graph.node(
        "Conv", "patches", first.weight, first.bias, strides=first.stride, pads=2 * first.padding
    )
    at4 = graph.convert(network.down4[1], graph.quantise(at2, first(patches).relu()))
    at8 = graph.convert(network.down8, at4)
    at16 = graph.convert(network.down16, at8)
    whole = graph.convert(network.whole[:2], at16)
    at16 = graph.convert(network.up16, graph.add(at16, _layout(graph, network.layout, whole)))
    at8 = graph.convert(network.up8, graph.add_upsampled(at8, at16))
    at4 = graph.convert(network.up4[0], graph.add_upsampled(at4, at8))
    weight, bias = int8.weight_and_bias(network.up4[1])
    blocks = graph.node(
        "Reshape", graph.float_head(at4, MASK_GAIN * weight, MASK_GAIN * bias), [0, 0, 0, 4, 4]
    )
    logits = graph.node("Flatten", graph.node("Transpose", blocks, perm=[0, 1, 3, 2, 4]))
    classes = graph.node("Flatten", graph.float_head(whole, network.classes.weight, network.classes.bias))
    return graph.function("mask_and_classes", ["patches"], [logits, classes])


def _layout(graph: GraphBuilder, linear: nn.Linear, whole: QuantisedTensor) -> QuantisedTensor:
    """The linear layer as a convolution whose channels are 4 x 4 pixels."""
    order = torch.arange(linear.out_features).view(-1, 16).T.flatten()
    conv = nn.Conv2d(linear.in_features, linear.out_features, 1).requires_grad_(False)
    assert conv.bias is not None
    conv.weight[..., 0, 0], conv.bias[:] = linear.weight[order], linear.bias[order]
    flat = graph.convolve(whole, conv, relu=False)
    pixels = graph.node("Reshape", graph.node("Transpose", flat.name, perm=TO_NHWC), [0, 4, 4, -1])
    values = flat.values.view(len(flat.values), 4, 4, -1).permute(TO_NCHW)
    return QuantisedTensor(graph.node("Transpose", pixels, perm=TO_NCHW), flat.scale, flat.zero, values)
