"""The outliner and the refiner with their decoding: from a patch to its object's outline and classes.

Until the end, points are N x RAYS x 2, in shares of the patch's side and measured from its middle.
"""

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
from export.locator.motion_blur import motion_blur_px, normals_of
from export.locator.networks import (
    FINEST_BLUR_PX,
    MASK_GAIN,
    MIN_PATCH_CONTRAST,
    WRAPPED_RAYS,
    Outliner,
    Refiner,
)
from export.locator.sizes import MAX_STRIP_ASPECT, PATCH_PX, PATCH_SPAN, RAYS, STRIP_SAMPLES, STRIP_STEP
from export.locator.tensors import OUTLINED_COLUMNS, PROPOSAL_COLUMNS, column, to_float
from pvedge.locating.proposals import GROUP_LOGIT

_custom = values.Opset(int8.DOMAIN, 1)
_ROUND_ASPECT = 1.12
_SIDE = float(PATCH_PX)
_DEGREES = 180 / math.pi
_PICTURE_SHAPE = [-1, 1, PATCH_PX, PATCH_PX]

_EVEN_LOGIT, _SEEN_WEIGHT = 2.0, 0.6
_FLAW_BIASES = [0.5, 0.0]  # A missed fragment costs more than a false one.
_WHOLE_LOGIT = -0.5
_FULL_PATCH, _CLEAR_LOGIT = 0.9, 1.5
_LEAST_GROUP_ASPECT, _LEAST_GROUP_LENGTH = 1.7, 0.75 / PATCH_SPAN


def _moment_basis() -> np.ndarray:
    """1, x, y, x x, y y and x y of each pixel."""
    axis = (np.arange(PATCH_PX) + 0.5) / PATCH_PX - 0.5
    x, y = (each.ravel() for each in np.meshgrid(axis, axis))
    return np.array([x**0, x, y, x * x, y * y, x * y], np.float32).T


_MOMENT_BASIS = _moment_basis()
_TURNS = np.arange(RAYS) * 2 * np.pi / RAYS
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1).astype(np.float32)
_NEXT = np.roll(np.arange(RAYS), -1)
_WRAPPED = np.arange(-WRAPPED_RAYS, RAYS + WRAPPED_RAYS) % RAYS

# Along a ray, in radii of the mask's ellipse. No convex shape ends nearer or farther.
_NEAREST, _RAY_STEP = 0.6, 0.05
_ALONG = np.array(_NEAREST + _RAY_STEP * (np.arange(18) + 0.5), np.float32)
_ACROSS = np.arange(STRIP_SAMPLES, dtype=np.float32) - (STRIP_SAMPLES - 1) / 2


def _grid_basis(steps: np.ndarray) -> np.ndarray:
    """A point and a direction, times this, are the places at those steps, as GridSample counts them."""
    return np.array(2 * np.kron([np.ones(len(steps)), steps], np.eye(2)), np.float32)


_ALONG_BASIS, _ACROSS_BASIS = _grid_basis(_ALONG), _grid_basis(_ACROSS)
_GRID_SHAPE = [0, 0, -1, 2]


@script(default_opset=op)
def _normalised(rgb):
    """As `networks.outliner_input`."""
    centred = rgb - op.GlobalAveragePool(rgb)
    return centred * op.Reciprocal(op.ReduceMean(op.Abs(centred), [1, 2, 3]) + MIN_PATCH_CONTRAST)


@script(default_opset=op)
def _shrunk(rgb):
    """Patches of 1, 2 or 4 times `PATCH_PX`, averaged down to it."""
    side = op.Squeeze(op.Shape(rgb, start=3))
    if side == 4 * PATCH_PX:
        small = op.AveragePool(rgb, kernel_shape=[4, 4], strides=[4, 4])
    elif side == 2 * PATCH_PX:
        small = op.AveragePool(rgb, kernel_shape=[2, 2], strides=[2, 2])
    else:
        small = op.Identity(rgb)
    return small


@script(default_opset=op)
def _trace(mask, moments):
    """The outline, and the step of the strips across it. The mask summed along a ray is the ray's length.

    The rays are those of a circle, stretched to the mask's ellipse, so that a capsule's ends get their share.
    """
    _, x, y, xx, yy, xy = op.Split(moments, axis=1, num_outputs=6)
    xx, yy, xy = op.Relu(xx - x * x) + 1e-5, op.Relu(yy - y * y) + 1e-5, xy - x * y
    root = op.Sqrt(op.Relu(xx * yy - xy * xy))
    total = op.Sqrt(xx + yy + 2 * root)
    difference = op.Sqrt(op.Relu(xx + yy - 2 * root))
    stretch = op.Reshape(op.Concat(xx + root, xy, xy, yy + root, axis=1) * (2 / total), [-1, 2, 2])
    rays = _CIRCLE @ stretch
    centre = op.Expand(column(op.Concat(x, y, axis=1)), op.Shape(rays))
    grid = op.Reshape(op.Concat(centre, rays, axis=2) @ _ALONG_BASIS, _GRID_SHAPE)
    along = op.GridSample(op.Reshape(mask, _PICTURE_SHAPE), grid, align_corners=0)
    lengths = _NEAREST + _RAY_STEP * op.Reshape(op.ReduceSum(along, [3]), [0, -1, 1])
    step = 2.0 * STRIP_STEP * op.Min(total + difference, MAX_STRIP_ASPECT * (total - difference))
    return centre + rays * lengths, column(step)


@script(default_opset=op)
def _refined(rgb, points, step):
    """Each point moved along its normal to where the refiner sees the edge."""
    normals = normals_of(points) * step
    grid = op.Reshape(op.Concat(points, normals, axis=2) @ _ACROSS_BASIS, _GRID_SHAPE)
    strips = op.Gather(op.GridSample(rgb, grid, align_corners=0, padding_mode="border"), _WRAPPED, axis=2)
    logits = _custom.edge_logits(_normalised(strips))
    offsets = op.Softmax(logits[:, WRAPPED_RAYS : WRAPPED_RAYS + RAYS], axis=2) @ _ACROSS
    return points + normals * op.Unsqueeze(offsets, [2])


@script(default_opset=op)
def _long_axis(points):
    """Its angle, from the polygon's second moments; 0 for a round object."""
    here = points - op.ReduceMean(points, [1])
    following = op.Gather(here, _NEXT, axis=1)
    x, y = op.Split(here, axis=2, num_outputs=2)
    next_x, next_y = op.Split(following, axis=2, num_outputs=2)
    middles = here + following
    covariance = op.Transpose(middles * (x * next_y - y * next_x), perm=[0, 2, 1]) @ middles
    xx, xy, _, yy = op.Split(op.Flatten(covariance), axis=1, num_outputs=4)
    lead, both, skew = xx - yy, xx + yy, 2 * xy
    spread = op.Sqrt(lead * lead + skew * skew)
    elongated = both + spread > _ROUND_ASPECT * _ROUND_ASPECT * (both - spread)
    # Half of atan2(skew, lead), which ONNX lacks.
    angle = op.Atan(op.Where(lead >= 0, skew / op.Max(spread + lead, 1e-20), (spread - lead) / skew))
    return op.Where(elongated, angle, 0.0)


@script(default_opset=op)
def _window(points, angle):
    """The middle and the sides of the rectangle around the points, at that angle."""
    cos, sin = op.Cos(angle), op.Sin(angle)
    axes = op.Reshape(op.Concat(cos, -sin, sin, cos, axis=1), [-1, 2, 2])
    level = points @ axes
    low, high = op.ReduceMin(level, [1]), op.ReduceMax(level, [1])
    return op.Flatten((low + high) / 2 @ op.Transpose(axes, perm=[0, 2, 1])), op.Flatten(high - low)


@script(default_opset=op)
def _exposure(rgb, mask, area):
    """The brightest part of the patch, so that a black capsule on a lit surface is not "dark"."""
    blocks = op.AveragePool(rgb, kernel_shape=[4, 4], strides=[4, 4])
    red, green, blue = op.Split(rgb, axis=1, num_outputs=3)
    white = to_float(op.Flatten(op.Min(red, green, blue)) > 251)
    return op.ReduceMax(op.Flatten(blocks), [1]) / 255, op.ReduceSum(mask * white, [1]) / area


@script(default_opset=op)
def _confidence(proposed, seen, flaws, sides):
    """The segmenter sees the surroundings and the outliner the detail, so their logits are added.

    `flaws` are the logits of fragment and overlap, and `sides` are in shares of the patch's.
    """
    own = op.Sigmoid(proposed - _EVEN_LOGIT + _SEEN_WEIGHT * seen)
    long = sides[:, 0:1] > op.Max(_LEAST_GROUP_ASPECT * sides[:, 1:2], _LEAST_GROUP_LENGTH)
    whole = long & (op.ReduceMax(flaws, [1]) < _WHOLE_LOGIT) & (seen > 0)
    return op.Where(proposed == GROUP_LOGIT, op.Sigmoid(seen) * to_float(whole), own)


@script(default_opset=op)
@no_type_check
def outliner(
    patches: UINT8["count", "side", "side", 3],  # noqa: F821
    proposals: FLOAT["count", PROPOSAL_COLUMNS],  # noqa: F821
) -> tuple[FLOAT["count", OUTLINED_COLUMNS], FLOAT["count", PROPOSAL_COLUMNS]]:  # noqa: F821
    """Also gives the proposals again, with a larger patch for each clear object that outgrew its own."""
    origin, side, proposed = op.Split(proposals, [2, 1, 1], axis=1)
    rgb = op.Transpose(to_float(patches), perm=TO_NCHW)
    small = _shrunk(rgb)
    logits, classes = _custom.mask_and_classes(_normalised(small))
    seen, flaws, log_blur = op.Split(classes, [1, 2, 1], axis=1)
    mask = op.HardSigmoid(op.Sigmoid(logits), alpha=1.25, beta=-0.125)
    moments = mask @ _MOMENT_BASIS
    area = moments[:, 0:1] + 1e-3
    coarse, step = _trace(mask, moments / area)
    points = _refined(rgb, coarse, step)
    angle = _long_axis(points)
    middle, sides = _window(points, angle)
    blur_px = op.Sqrt(op.Max(op.Exp(2 * log_blur) - FINEST_BLUR_PX * FINEST_BLUR_PX, 0.01))
    sharpness = sides[:, 0:1] * _SIDE / op.Max(blur_px, motion_blur_px(small, points))
    brightness, blown_out = _exposure(small, mask, area)
    window = op.Concat(origin + middle * side, sides * side, angle * _DEGREES, axis=1)
    outgrown = (sides[:, 0:1] > _FULL_PATCH) & (proposed > _CLEAR_LOGIT)
    fitted = op.Concat(window[:, 0:2], PATCH_SPAN * window[:, 2:3], proposed, axis=1)
    refitted = op.Where(outgrown, fitted, proposals)
    quality = op.Concat(
        _confidence(proposed, seen, flaws, sides),
        op.Sigmoid(flaws + _FLAW_BIASES),
        sharpness,
        brightness,
        blown_out,
        axis=1,
    )
    return op.Concat(window, quality, op.Flatten(column(origin) + points * column(side)), axis=1), refitted


def refiner_function(network: Refiner) -> onnx.FunctionProto:
    """`Refiner.forward` on closed, normalised strips. It stays in float, for its precision."""
    graph, features = GraphBuilder(), "strips"
    for layers in network.local:
        features = graph.node("Relu", graph.float_convolve(features, int8.fold_batch_norm(layers)))
    context = features
    for layer in network.context:
        context = (
            graph.float_convolve(context, layer)
            if isinstance(layer, nn.Conv2d)
            else graph.node("Relu", context)
        )
    edge = graph.node("Squeeze", graph.float_convolve(features, network.edge), [1])
    logits = graph.node(
        "Add", edge, graph.node("Transpose", graph.node("Squeeze", context, [3]), perm=[0, 2, 1])
    )
    return graph.function("edge_logits", ["strips"], [logits])


def function(network: Outliner, patches: Tensor) -> onnx.FunctionProto:
    """`Outliner.forward` after `outliner_input`. `patches` are normalised ones, for calibration."""
    graph = GraphBuilder()
    # In float, as one scale for all patches would blunt the faint ones.
    first = int8.fold_batch_norm(network.down4[0])
    at2 = graph.float_convolve("patches", first)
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
