"""How well scores rank defects above good tablets, over all thresholds."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvedge.evaluation.statistics.intervals import UNDEFINED, Z_95, Estimate

Floats = NDArray[np.float64]

_STEPS = 1 << 30


@dataclass(frozen=True)
class Curve:
    """The counts at `score >= threshold` for every distinct score, highest first."""

    thresholds: Floats
    tp: NDArray[np.intp]
    fp: NDArray[np.intp]


def curve(scores: ArrayLike, positive: ArrayLike) -> Curve:
    defects, good = _sorted_by_class(scores, positive)
    thresholds = np.union1d(defects, good)[::-1]
    tp, fp = (len(each) - np.searchsorted(each, thresholds) for each in (defects, good))
    return Curve(thresholds, tp, fp)


def auroc(scores: ArrayLike, positive: ArrayLike) -> Estimate:
    """The area under the ROC curve, ties counting half; undefined unless both classes are present.

    The interval is a score interval, like Wilson's, on Hanley and McNeil's variance with both class sizes
    set to their mean (Newcombe's form). It is widened where DeLong's variance of these very scores is
    larger. DeLong's alone is 0 at an area of 1, and would call three defects proof of perfection.
    """
    defects, good = _sorted_by_class(scores, positive)
    if not (len(defects) and len(good)):
        return UNDEFINED
    placements = _share_below(defects, good), _share_below(good, defects)
    area = float(placements[0].mean())
    delong = sum(float(each.var(ddof=1)) / len(each) for each in placements if len(each) > 1)

    def variance(at: float) -> float:
        shape = (1 - at) / (2 - at) + at / (1 + at)
        mean_size = (len(defects) + len(good)) / 2
        return at * (1 - at) * (1 + (mean_size - 1) * shape) / (len(defects) * len(good))

    widening = max(1.0, delong / variance(area)) if delong else 1.0

    def bound(towards: float) -> float:
        def at(step: int) -> float:
            return towards + (area - towards) * step / _STEPS

        def is_inside(step: int) -> bool:
            return (at(step) - area) ** 2 <= Z_95**2 * widening * variance(at(step))

        return at(bisect_left(range(_STEPS), True, key=is_inside))

    return Estimate(area, bound(0.0), bound(1.0))


def _sorted_by_class(scores: ArrayLike, positive: ArrayLike) -> tuple[Floats, Floats]:
    values, truth = np.asarray(scores, dtype=float), np.asarray(positive, dtype=bool)
    if values.shape != truth.shape or np.isnan(values).any():
        raise ValueError("every image needs one score that is a number")
    return np.sort(values[truth]), np.sort(values[~truth])


def _share_below(values: Floats, others: Floats) -> Floats:
    below, not_above = np.searchsorted(others, values, "left"), np.searchsorted(others, values, "right")
    return np.asarray((below + not_above) / (2 * len(others)), dtype=float)
