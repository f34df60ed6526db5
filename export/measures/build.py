"""Build pvedge/locating/measures.onnx: `python -m export.measures.build`.

The graph measures the picture of a tablet: its light, focus, noise and compression. It has no weights.
"""

from pathlib import Path
from typing import no_type_check

import numpy as np
from onnxscript import UINT8, script
from onnxscript import opset18 as op

import pvedge
from export.locator import saving
from pvedge.locating.measures import PATCH_PX

TARGET = Path(pvedge.__file__).parent / "locating" / "measures.onnx"
OUTPUTS = [
    *("brightness", "red", "blue", "table_brightness", "table_red", "table_blue", "chroma"),
    *("focus_x", "focus_y", "grain", "blockiness"),
]

_BLACK = 8.0  # Added to levels before a ratio is taken: the ratios of a black surface are only noise.
_CORNER = np.array([0, 1, 2, 3, 4, 5, -6, -5, -4, -3, -2, -1], np.int64)
_GREY = np.full((3, 1), 1 / 3, np.float32)
_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
_CHROMA = np.array([[1, 0], [-1, -1], [0, 1]], np.float32)
_BY_PHASE = [0, -1, 8]


@script(default_opset=op)
def _light(colour):
    """From N x 3 mean levels: the brightness from 0 to 1, and red and blue over green."""
    red, green, blue = op.Split(colour + _BLACK, axis=1, num_outputs=3)
    return op.Max(colour @ _GREY, 1.0) / 255, red / green, blue / green


@script(default_opset=op)
def _middle(rgb):
    """The mean of every third pixel of the crop's middle, as drift detection measures it."""
    sides = op.Shape(rgb, start=1, end=3)
    return op.ReduceMean(op.Slice(rgb, sides / 4, 3 * sides / 4, [1, 2], [3, 3]), [1, 2], keepdims=0)


@script(default_opset=op)
def _table(rgb):
    """The median of the four corners, as one may hold a neighbour and one a shadow."""
    blocks = op.Reshape(op.Gather(op.Gather(rgb, _CORNER, axis=1), _CORNER, axis=2), [0, 2, 6, 2, 6, 3])
    corners = op.Reshape(op.ReduceMean(blocks, [2, 4]), [0, 4, 3])
    extremes = op.ReduceMax(corners, [1], keepdims=0) + op.ReduceMin(corners, [1], keepdims=0)
    return (op.ReduceSum(corners, [1], keepdims=0) - extremes) / 2


@script(default_opset=op)
def _curve_across(grey):
    """The second difference. Slices are four times as fast as a convolution of one channel."""
    return grey[:, :, :-2] + grey[:, :, 2:] - 2 * grey[:, :, 1:-1]


@script(default_opset=op)
def _mean_fourth_power(values):
    squares = op.Flatten(values * values)
    return op.ReduceMean(squares * squares, [1])


@script(default_opset=op)
def _focus_across(grey):
    """The finest part of the gradient over all of it. In the 4-norm the strongest edges decide, not noise."""
    bands = grey[:, :-2:2] + grey[:, 1:-1:2] + grey[:, 2::2]
    steps = bands[:, :, 1:] - bands[:, :, :-1]
    ratio = (_mean_fourth_power(_curve_across(steps)) + 1e-6) / (_mean_fourth_power(steps) + 0.1)
    return op.Sqrt(op.Sqrt(ratio)) / 3


@script(default_opset=op)
def _grain(grey):
    """Immerkær's noise estimate, in levels: its median over 8 x 8 cells, so that a crack does not count."""
    curves = _curve_across(grey)
    noise = op.Abs(curves[:, :-2:2] + curves[:, 2::2] - 2 * curves[:, 1:-1:2]) / 6
    cells = op.Flatten(op.AveragePool(op.Unsqueeze(noise, [1]), kernel_shape=[4, 8], strides=[4, 8]))
    upper_half, _ = op.TopK(cells, (op.Shape(cells, start=1) + 1) / 2)
    return op.ReduceMin(upper_half, [1]) + 0.1


@script(default_opset=op)
def _blockiness(luma):
    """How much larger the steps are in every eighth column than in all. The root tempers a lone edge."""
    steps = op.Sqrt(op.Abs(luma[:, :, 1:] - luma[:, :, :-1]))
    phases = op.ReduceMean(op.Reshape(steps, _BY_PHASE), [1], keepdims=0) + 0.05
    return op.ReduceMax(phases, [1]) / op.ReduceMean(phases, [1])


@script(default_opset=op)
@no_type_check
def measures(
    crops: UINT8["count", "height", "width", 3],  # noqa: F821
    patches: UINT8["count", PATCH_PX, PATCH_PX, 3],  # noqa: F821
):
    """Each is count x 1. `crops` are not blacked out; `patches` are the photo's own pixels."""
    rgb = op.Cast(crops, to=1)
    brightness, red, blue = _light(_middle(rgb))
    table_brightness, table_red, table_blue = _light(_table(rgb))
    chroma = op.ReduceMean(op.Flatten(op.Abs(rgb[:, ::4, ::4] @ _CHROMA)), [1]) + 0.01
    grey = op.Squeeze(rgb @ _GREY, [3])
    luma = op.Squeeze(op.Cast(patches, to=1) @ _LUMA, [3])
    blockiness = op.Sqrt(_blockiness(luma) * _blockiness(op.Transpose(luma, perm=[0, 2, 1])))
    across, down = _focus_across(grey), _focus_across(op.Transpose(grey, perm=[0, 2, 1]))
    grain = _grain(grey)
    return (
        brightness,
        red,
        blue,
        table_brightness,
        table_red,
        table_blue,
        chroma,
        across,
        down,
        grain,
        blockiness,
    )


if __name__ == "__main__":
    saving.save(saving.build(measures, OUTPUTS), TARGET)
