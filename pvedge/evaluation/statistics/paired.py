"""Two models on the same images: is the difference more than chance?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvedge.evaluation.statistics.counts import f_scores, flags
from pvedge.evaluation.statistics.intervals import Estimate, binomial_cdf, percentile_interval, resample


@dataclass(frozen=True)
class Comparison:
    """Model A against model B. The p values are two-sided and not yet corrected: see `holm`."""

    only_a_right: int
    only_b_right: int
    mcnemar_p: float
    f1_difference: Estimate  # A minus B
    bootstrap_p: float


def mcnemar(only_a_right: int, only_b_right: int) -> float:
    """The exact two-sided p value, from the images on which two models disagree."""
    if only_a_right == only_b_right:
        return 1.0
    return min(1.0, 2 * binomial_cdf(min(only_a_right, only_b_right), only_a_right + only_b_right, 0.5))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of a family of p values, in the order given."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in corrected]


def compare(flagged_a: ArrayLike, flagged_b: ArrayLike, positive: ArrayLike) -> Comparison:
    """Exact McNemar and the paired bootstrap of the F1 difference, from each image's three truth values."""
    a, b, truth = flags(flagged_a, flagged_b, positive)
    only_a, only_b = int(np.sum((a == truth) & (a != b))), int(np.sum((b == truth) & (a != b)))
    cells = np.bincount(4 * truth + 2 * a + b, minlength=8)
    observed = float(_f1_difference(cells)[0])
    if np.isnan(observed):
        return Comparison(only_a, only_b, mcnemar(only_a, only_b), Estimate(None, -1.0, 1.0), 1.0)

    rounds = _f1_difference(resample(cells.tolist()))
    rounds = rounds[~np.isnan(rounds)]
    # The added one keeps p above 0, which no finite number of rounds can show.
    tail = (min(int(np.sum(rounds <= 0)), int(np.sum(rounds >= 0))) + 1) / (len(rounds) + 1)
    difference = percentile_interval(observed, rounds)
    return Comparison(only_a, only_b, mcnemar(only_a, only_b), difference, min(1.0, 2 * tail))


def _f1_difference(cells: NDArray[np.int64]) -> NDArray[np.float64]:
    by_truth_a_b = cells.reshape(-1, 2, 2, 2)
    f1_a, f1_b = (
        f_scores(table[:, 1, 1], table[:, 0, 1], table[:, 1, 0], 1)
        for table in (by_truth_a_b.sum(axis=3), by_truth_a_b.sum(axis=2))
    )
    return f1_a - f1_b
