"""Which of a bf16 model's scores lie too near a threshold to be trusted, and are computed again in FP32."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvedge.model import Thresholds


def log_odds(scores: ArrayLike, surest: float) -> NDArray[np.float64]:
    """The scale on which rounding errors are about even. Scores are first kept `surest` from 0 and 1."""
    sure = np.clip(np.asarray(scores, np.float64), surest, 1 - surest)
    return np.asarray(np.log(sure / (1 - sure)))


def doubtful_scores(thresholds: Thresholds, margin: float) -> tuple[float, float]:
    """The review band, widened at both ends by `margin` in log-odds.

    An error moves a score as far at 1 - p as at p, so the band reaches at least as near to 1 as to 0.
    """
    review, defective = log_odds([thresholds.review, thresholds.defective], 1e-12)
    ends = np.array([review - margin, max(defective, -review) + margin])
    low, high = ((1 + np.tanh(ends / 2)) / 2).tolist()
    return low, high
