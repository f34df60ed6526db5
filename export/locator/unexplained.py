"""The detection of something that differs from the surface and has no outline: a disc with no confidence."""

import numpy as np
from onnxscript import opset18 as op
from onnxscript import script

from export.locator import tensors
from export.locator.sizes import RAYS
from export.locator.tensors import BOX_AND_CUT, DETECTION_COLUMNS, longest

GROWTH_CELLS = 2.3
"""What a border of one cell adds to the length of a patch's ellipse."""

_MOST = [16]


def _row() -> tuple[np.ndarray, np.ndarray]:
    """x, y and length, times the first plus the second, are the disc's detection."""
    basis = np.zeros((3, DETECTION_COLUMNS), np.float32)
    basis[:, :4] = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, -0.5, 0.5, 0.5]])
    outlined = basis[:, BOX_AND_CUT:]
    outlined[:, :4] = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]]
    turns = np.arange(RAYS) * 2 * np.pi / RAYS
    outlined[:2, tensors.OUTLINE :] = np.tile(np.eye(2), RAYS)
    outlined[2, tensors.OUTLINE :] = np.stack([np.cos(turns), np.sin(turns)], axis=1).ravel() / 2
    # It passes the checks of light and focus, so that its cause is `unexplained_object`.
    constant = np.zeros(DETECTION_COLUMNS, np.float32)
    constant[BOX_AND_CUT + tensors.SHARPNESS], constant[BOX_AND_CUT + tensors.BRIGHTNESS] = 1000, 1
    return basis, constant


_BASIS, _CONSTANT = _row()


@script(default_opset=op)
def unexplained_rows(discs, area):
    """For the longest of the `discs`, whose columns are x, y and length. Their boxes end with the `area`."""
    rows = longest(discs, discs[:, 2], _MOST) @ _BASIS + _CONSTANT
    boxes = op.Min(op.Max(op.Reshape(op.Round(rows[:, 0:4]), [-1, 2, 2]), area[0:2]), area[2:4])
    return op.Concat(op.Reshape(boxes, [-1, 4]), rows[:, 4:], axis=1)
