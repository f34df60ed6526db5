"""Run-time guards for reduced precision: BF16 scores near a threshold, and INT8 saturation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvedge.model import Thresholds

# x86 without VNNI adds two uint8 x weight products in 16 bits, which saturates beyond 2 x 255 x 64.
MAX_WEIGHT = 64


def log_odds(scores: ArrayLike, epsilon: float) -> NDArray[np.float64]:
    """The logit of scores clipped to `epsilon` from 0 and 1. Rounding error is about uniform in it."""
    clipped = np.clip(np.asarray(scores, np.float64), epsilon, 1 - epsilon)
    return np.asarray(np.log(clipped / (1 - clipped)))


def recheck_range(thresholds: Thresholds, margin: float) -> tuple[float, float]:
    """The BF16 scores to recompute in FP32: the review band, widened by `margin` in log-odds.

    An error moves a score as far at 1 - p as at p, so the range reaches at least as close to 1 as to 0.
    """
    review, defective = log_odds([thresholds.review, thresholds.defective], 1e-12)
    ends = np.array([review - margin, max(defective, -review) + margin])
    low, high = ((1 + np.tanh(ends / 2)) / 2).tolist()
    return low, high


def can_saturate(graph: bytes) -> bool:
    """Whether the graph has INT8 weights beyond `MAX_WEIGHT`, which x86 without VNNI gets wrong."""
    import onnx  # Importing it would slow every start.

    tensors = onnx.load_from_string(graph).graph.initializer
    weights = (
        onnx.numpy_helper.to_array(each) for each in tensors if each.data_type == onnx.TensorProto.INT8
    )
    return any(((each < -MAX_WEIGHT) | (each > MAX_WEIGHT)).any() for each in weights)
