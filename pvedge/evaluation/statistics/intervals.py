"""Confidence intervals: Wilson, percentile bootstrap, and exact one-sided (Clopper-Pearson) bounds."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import PvedgeError

Z_95 = 1.959963984540054
BOOTSTRAP_ROUNDS = 10_000
BOOTSTRAP_SEED = 7

_MOST_TRIALS = 10**9
_STEPS = 1 << 50


@dataclass(frozen=True)
class Estimate:
    """A value and its two-sided 95% confidence interval.

    Attributes:
        value: None for a ratio over nothing, such as recall without defects. The interval is then the widest,
            so it meets no requirement.
        low: The interval's lower end.
        high: Its upper end.
    """

    value: float | None
    low: float
    high: float

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


UNDEFINED = Estimate(None, 0.0, 1.0)


def check_share(successes: int, total: int) -> None:
    if not 0 <= successes <= total:
        raise ValueError(f"{successes} of {total} is not a possible count")


def wilson(successes: int, total: int) -> Estimate:
    """A share with its Wilson score interval."""
    check_share(successes, total)
    if total == 0:
        return UNDEFINED
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (total - successes) / total + Z_95**2 / 4)
    low = (centre - spread) / (total + Z_95**2) if successes else 0.0
    high = (centre + spread) / (total + Z_95**2) if successes < total else 1.0
    return Estimate(float(successes / total), float(low), float(high))


def resample(cells: Sequence[int]) -> NDArray[np.int64]:
    """Bootstrap rounds x cells. Drawing images with replacement is one multinomial draw over their cells."""
    total = sum(cells)
    return np.random.default_rng(BOOTSTRAP_SEED).multinomial(total, np.divide(cells, total), BOOTSTRAP_ROUNDS)


def percentile_interval(value: float, rounds: NDArray[np.float64]) -> Estimate:
    """`value` with the middle 95% of the rounds in which it is defined."""
    low, high = np.nanpercentile(rounds, [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def binomial_cdf(count: int, total: int, share: float) -> float:
    """The binomial CDF: P(at most `count` hits in `total` trials), for a hit rate `share` inside 0 to 1.

    SciPy has it too, but would add a third to the base install; the tests compare them.
    """
    hits = np.arange(1, count + 1)
    steps = np.log((total - hits + 1) / hits) + math.log(share / (1 - share))
    logs = total * math.log1p(-share) + np.append(0.0, steps.cumsum())
    return float(np.exp(logs).sum())


def proves(successes: int, total: int, share: float, confidence: float) -> bool:
    """Whether an exact one-sided binomial test shows that the true share is at least `share`."""
    check_share(successes, total)
    if not 0 < confidence < 1:
        raise PvedgeError(f"a confidence of {confidence} is impossible: give one between 0 and 1, as 0.95")
    failing = 1 - share
    if not 0 < failing < 1:
        return failing >= 1
    return successes > 0 and binomial_cdf(total - successes, total, failing) <= 1 - confidence


def exact_lower_bound(successes: int, total: int, confidence: float = 0.95) -> float:
    """The exact one-sided (Clopper-Pearson) lower bound on the true share.

    >>> round(exact_lower_bound(8, 8), 3)
    0.688
    """

    def is_unproven(step: int) -> bool:
        return not proves(successes, total, step / _STEPS, confidence)

    return bisect_left(range(1, _STEPS), True, key=is_unproven) / _STEPS


def exact_upper_bound(successes: int, total: int, confidence: float = 0.95) -> float:
    """The exact one-sided (Clopper-Pearson) upper bound on the true share."""
    return 1 - exact_lower_bound(total - successes, total, confidence)


def more_needed(successes: int, total: int, target: float, confidence: float = 0.95) -> int:
    """How many more trials, every one a success, prove a share of at least `target`.

    For a false-reject target r, count the good tablets passed against 1 - r.

    >>> more_needed(8, 8, 0.95)
    51
    """

    def suffice(more: int) -> bool:
        return proves(successes + more, total + more, target, confidence)

    if not suffice(_MOST_TRIALS):
        raise PvedgeError("no number of tablets proves a perfect rate: give a target that allows some error")
    return bisect_left(range(_MOST_TRIALS), True, key=suffice)
