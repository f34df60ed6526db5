"""Confusion counts, for two classes or several, and the metrics that follow from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pvedge.evaluation.statistics.intervals import UNDEFINED, Estimate, percentile_interval, resample, wilson


def flags(*columns: ArrayLike) -> NDArray[np.bool_]:
    """Equally long columns of truth values, as the rows of one array."""
    return np.stack([np.asarray(column, dtype=bool) for column in columns])


def f_scores(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, beta: float) -> NDArray[np.float64]:
    """F-beta, element by element; NaN where nothing is positive and nothing is flagged."""
    hits = (1 + beta**2) * np.asarray(tp, dtype=float)
    with np.errstate(invalid="ignore"):
        return np.asarray(hits / (hits + beta**2 * np.asarray(fn) + np.asarray(fp)))


@dataclass(frozen=True)
class Counts:
    """Defects that reach the threshold (tp) or not (fn), and good tablets that reach it (fp) or not (tn).

    >>> str(Counts(tp=89, fp=12, fn=11, tn=88).recall)
    '89.0% (81.4% to 93.7%)'
    """

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, flagged: ArrayLike, positive: ArrayLike) -> "Counts":
        """Count, from whether each image was flagged and whether it is truly defective."""
        said, truth = flags(flagged, positive)
        tn, fn, fp, tp = np.bincount(2 * said + truth, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    @property
    def positives(self) -> int:
        return self.tp + self.fn

    @property
    def negatives(self) -> int:
        return self.fp + self.tn

    @property
    def total(self) -> int:
        return self.positives + self.negatives

    @property
    def accuracy(self) -> Estimate:
        return wilson(self.tp + self.tn, self.total)

    @property
    def precision(self) -> Estimate:
        return wilson(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Estimate:
        return wilson(self.tp, self.positives)

    @property
    def false_reject(self) -> Estimate:
        return wilson(self.fp, self.negatives)

    @property
    def f1(self) -> Estimate:
        return self._f_estimate(1)

    @property
    def f2(self) -> Estimate:
        return self._f_estimate(2)

    def f_score(self, beta: float) -> float:
        """F-beta alone, for ranking epochs or thresholds: 0 without a true positive."""
        return float(f_scores(self.tp, self.fp, self.fn, beta)) if self.tp else 0.0

    def _f_estimate(self, beta: float) -> Estimate:
        """F-beta with a percentile bootstrap interval."""
        errors = self.fp + self.fn
        if self.tp and errors:
            tp, fp, fn, _ = resample((self.tp, self.fp, self.fn, self.tn)).T
            return percentile_interval(self.f_score(beta), f_scores(tp, fp, fn, beta))
        if not (self.tp or errors):
            return UNDEFINED
        # All right or all wrong: every round would agree, and 3 of 3 would look certain. Bound the
        # share of hits instead, and let the rest be the kind of error that widens the interval most.
        hits = wilson(self.tp, self.tp + errors)
        low = f_scores(hits.low, [1 - hits.low, 0], [0, 1 - hits.low], beta).min()
        high = f_scores(hits.high, [1 - hits.high, 0], [0, 1 - hits.high], beta).max()
        return Estimate(self.f_score(beta), float(low), float(high))


@dataclass(frozen=True)
class ConfusionMatrix:
    """Rows are the actual classes, columns the predicted ones, both in the order of `labels`."""

    labels: tuple[str, ...]
    rows: tuple[tuple[int, ...], ...]
    unclassified: tuple[int, ...]  # For each actual class, the images that got no class.

    @classmethod
    def of(
        cls, labels: Sequence[str], actual: Iterable[str], predicted: Iterable[str | None]
    ) -> "ConfusionMatrix":
        """Count the pairs. A prediction of None is "not classified"."""
        pairs = Counter(zip(actual, predicted, strict=True))
        rows = tuple(tuple(pairs.pop((row, column), 0) for column in labels) for row in labels)
        unclassified = tuple(pairs.pop((row, None), 0) for row in labels)
        if pairs:
            raise ValueError(f"{next(iter(pairs))} holds a class that is not one of {labels}")
        return cls(tuple(labels), rows, unclassified)


def macro_f1(classes: Iterable[Counts]) -> float | None:
    """The mean F1 of the classes that occur or were predicted; None when there is no such class."""
    scores = [counts.f_score(1) for counts in classes if counts.positives or counts.fp]
    return sum(scores) / len(scores) if scores else None
