"""Exact one-sided (Clopper-Pearson) bounds: what a count proves."""

from bisect import bisect_left

from pvedge.errors import PvedgeError
from pvedge.evaluation.statistics.binomial import chance_of_at_most
from pvedge.evaluation.statistics.estimates import check_share

_MOST_TRIALS = 10**9
_STEPS = 1 << 50


def proves(successes: int, total: int, share: float, confidence: float) -> bool:
    """Whether the true share is at least `share`: a smaller one would hardly give so few failures."""
    check_share(successes, total)
    if not 0 < confidence < 1:
        raise PvedgeError(f"a confidence of {confidence} is impossible: give one between 0 and 1, as 0.95")
    failing = 1 - share
    if not 0 < failing < 1:
        return failing >= 1
    return successes > 0 and chance_of_at_most(total - successes, total, failing) <= 1 - confidence


def exact_lower_bound(successes: int, total: int, confidence: float = 0.95) -> float:
    """The true share is at least this.

    >>> round(exact_lower_bound(8, 8), 3)
    0.688
    """

    def is_unproven(step: int) -> bool:
        return not proves(successes, total, step / _STEPS, confidence)

    return bisect_left(range(1, _STEPS), True, key=is_unproven) / _STEPS


def exact_upper_bound(successes: int, total: int, confidence: float = 0.95) -> float:
    """The true share is at most this."""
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
