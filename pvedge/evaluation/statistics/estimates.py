"""A figure with its 95% interval, and the two ways in which the paper makes one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.959963984540054
BOOTSTRAP_ROUNDS = 10_000
BOOTSTRAP_SEED = 7


@dataclass(frozen=True)
class Estimate:
    """A value and its two-sided 95% interval.

    A ratio over nothing (recall without defects) has the value None and the widest interval, so it
    cannot be mistaken for a score and its lower bound clears no requirement.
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
