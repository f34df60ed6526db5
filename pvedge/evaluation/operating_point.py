"""The rules that choose a threshold from scores. A retake's score is infinite, on the wrong side."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median_low

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import PvedgeError
from pvedge.evaluation.statistics import Counts, exact_lower_bound, more_needed, proves
from pvedge.model import PAPER_THRESHOLDS, Thresholds

PAPER_GRID = (0.30, 0.35, 0.40, 0.45, 0.50)
FINE_GRID = tuple(step / 200 for step in range(1, 200))
_CLEARANCE = 0.002  # The margin above the good tablet's score that sets a threshold, at most.

Scored = tuple[NDArray[np.float64], NDArray[np.bool_]]


class UnprovenError(Exception):
    """The data supports no threshold. The message says what is lacking."""


def best_f2(models: Sequence[Scored], grid: Sequence[float]) -> tuple[float, float]:
    """The threshold with the best mean F2 over the models, and that F2. Ties go to the middle one."""
    f2 = {at: fmean(Counts.of(ranks >= at, truth).f_score(2) for ranks, truth in models) for at in grid}
    best = max(f2.values())
    if not best:
        raise UnprovenError(
            f"no threshold from {grid[0]} to {grid[-1]} is reached by a defect: improve the model"
        )
    return median_low(at for at in grid if math.isclose(f2[at], best)), best


def band_start(before: Thresholds, threshold: float) -> float:
    """Where the review band starts under a new `threshold`: at the same ratio to it as before."""
    if threshold == before.defective:
        return before.review
    band = before if before.defective else PAPER_THRESHOLDS
    return min(float(f"{band.review / band.defective * threshold:.4g}"), threshold)


@dataclass(frozen=True)
class Targets:
    """Rates to prove, each with `confidence`, by exact one-sided bounds.

    The number of errors that a target allows follows from the number of tablets alone, so the threshold is
    an order statistic, and choosing it on the same tablets costs no confidence.
    """

    recall: float | None
    false_reject: float | None
    confidence: float

    def __post_init__(self) -> None:
        for name, rate in (("recall", self.recall), ("false-reject rate", self.false_reject)):
            if rate is not None and not 0 < rate < 1:
                raise PvedgeError(f"no number of tablets proves a {name} of {rate}: give one between 0 and 1")

    def __str__(self) -> str:
        recall = self.recall and f"recall >= {self.recall:g}"
        false_reject = self.false_reject and f"false rejects <= {self.false_reject:g}"
        targets = " and ".join(each for each in (recall, false_reject) if each)
        return f"{targets} with {100 * self.confidence:g}% confidence"

    def threshold(self, defective: Sequence[float], good: Sequence[float]) -> float:
        """A threshold that meets the targets, from one score for each tablet. Raises `UnprovenError`."""
        if lacking := [text for text in (self._lacking_defects(defective), self._lacking_good(good)) if text]:
            raise UnprovenError("; ".join(lacking))
        if self.false_reject is None:
            # Going down towards the next good tablet rejects no more of them, and raises the recall.
            ceiling = self._ceiling(defective)
            return _between(max((score for score in good if score < ceiling), default=ceiling), ceiling)
        floor = sorted(good, reverse=True)[self._allowed(len(good), 1 - self.false_reject)]
        if self.recall is None:
            return _between(floor, min(1, floor + _CLEARANCE, *(each for each in defective if each > floor)))
        ceiling = self._ceiling(defective)
        if ceiling <= floor:
            raise UnprovenError(
                f"the recall needs a threshold of at most {ceiling:.4g}, and the false rejects one above "
                f"{floor:.4g}: relax a target, add tablets or improve the model"
            )
        return _between(floor, ceiling)

    def _ceiling(self, defective: Sequence[float]) -> float:
        assert self.recall is not None
        return sorted(defective)[self._allowed(len(defective), self.recall)]

    def _allowed(self, tablets: int, share: float) -> int:
        """The most errors among `tablets` with which a success rate of `share` is still proven."""

        def too_many(errors: int) -> bool:
            return not proves(tablets - errors, tablets, share, self.confidence)

        return bisect_left(range(tablets + 1), True, key=too_many) - 1

    def _lacking_defects(self, scores: Sequence[float]) -> str | None:
        reached = sum(score >= 0 for score in scores)
        if self.recall is None or not (
            more := more_needed(reached, len(scores), self.recall, self.confidence)
        ):
            return None
        bound = exact_lower_bound(reached, len(scores), self.confidence)
        return (
            f"at best {reached:,} of {len(scores):,} defective tablets reach the threshold, which proves "
            f"a recall of only {bound:.1%}, and {100 * self.recall:g}% takes {len(scores) + more:,}: "
            f"add {more:,} more"
        )

    def _lacking_good(self, scores: Sequence[float]) -> str | None:
        if self.false_reject is None:
            return None
        passed = sum(score < 1 for score in scores)
        if not (more := more_needed(passed, len(scores), 1 - self.false_reject, self.confidence)):
            return None
        bound = 1 - exact_lower_bound(passed, len(scores), self.confidence)
        return (
            f"at best {passed:,} of {len(scores):,} good tablets stay under the threshold, which proves "
            f"only that false rejects are under {bound:.1%}, and {100 * self.false_reject:g}% takes "
            f"{len(scores) + more:,}: add {more:,} more"
        )


def _between(low: float, high: float) -> float:
    """A short decimal near the middle, above `low` and at most `high`."""
    rounded = (round((low + high) / 2, digits) for digits in range(3, 17))
    return next((each for each in rounded if low < each <= high), high)
