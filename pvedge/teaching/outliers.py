"""Which tablets of a batch stand out from the others, and which of those are clearly damaged."""

from collections.abc import Callable

import numpy as np

from pvedge.teaching.cross_validation import HeldOut, cross_validate
from pvedge.teaching.features import Features, Floats, Mask
from pvedge.teaching.tolerances import DAMAGE_RATIO, component_weights, rare_limit

_MOST_ROUNDS = 3
_FEWEST_LEFT = 3
# The outlier limit stays within these multiples of the median distance. The spread of near-identical tablets
# would put it too low, and that of a handful too high.
_LIMIT_RATIOS = (1.2, DAMAGE_RATIO)
_PEAK_RATIO = 1.4


def without_outliers(
    features: Features, trusted: Mask, rejects: Callable[[HeldOut], Mask], threads: int | None
) -> tuple[HeldOut, Mask]:
    """Each tablet's distances from the inliers, and which those are.

    What `rejects` picks leaves the bank round by round, since one defect can hide a fainter one of its kind.
    A tablet that is not `trusted` is in no bank. It shares the fold of the trusted one before it, which may
    be its copy.
    """
    inliers = trusted
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        held_out = cross_validate(features, inliers, trusted.cumsum(), threads)
        remaining = inliers & ~rejects(held_out)
        if not (rounds_left and _FEWEST_LEFT <= remaining.sum() < inliers.sum()):
            break
        inliers = remaining
    return held_out, remaining


def outlier_scale(held_out: HeldOut, trusted: Mask) -> tuple[Floats, float]:
    """The components' weights, and the weighted distance from which a tablet is an outlier."""
    components = held_out.components[trusted]
    median = float(np.median(components[:, 0]))
    ratio = float(np.clip(rare_limit(components[:, 0]) / median, *_LIMIT_RATIOS))
    return component_weights(components, ratio * median), ratio


def outliers(held_out: HeldOut, trusted: Mask) -> Mask:
    """The tablets that stand out from the `trusted` ones."""
    weights, limit = outlier_scale(held_out, trusted)
    return ~(held_out.distances(weights) < limit)


def clearly_damaged(held_out: HeldOut) -> Mask:
    """Far from the others in one place. Another lamp or table moves every patch of a tablet."""
    worst = held_out.components[:, 0]
    peaks = worst / [np.median(cells[cells > 0]) for cells in held_out.cells]
    return np.asarray((worst >= DAMAGE_RATIO * np.median(worst)) & (peaks >= _PEAK_RATIO * np.median(peaks)))
