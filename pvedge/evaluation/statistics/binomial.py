"""The binomial tail. SciPy has it too, but would add a third to the base install; the tests compare them."""

import math

import numpy as np


def chance_of_at_most(count: int, total: int, share: float) -> float:
    """That `total` trials give `count` hits or fewer, when each hits with a `share` inside 0 to 1."""
    hits = np.arange(1, count + 1)
    steps = np.log((total - hits + 1) / hits) + math.log(share / (1 - share))
    logs = total * math.log1p(-share) + np.append(0.0, steps.cumsum())
    return float(np.exp(logs).sum())
