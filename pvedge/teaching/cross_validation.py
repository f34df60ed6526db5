"""K-fold scoring: each tablet of a batch against a memory bank of the others, to find outliers and limits.

A tablet has several distances from the good ones, its components: that of its worst patches, that of its
global descriptor, and one for each shape and colour statistic. Its distance is the largest, once weighted.
"""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from pvedge._internal.parallel import ordered_map
from pvedge.backends.onnx_runtime import open_session
from pvedge.teaching.features import Features, Floats, Mask
from pvedge.teaching.graphs import comparison_graph
from pvedge.teaching.memory_bank import MemoryBank

FEWEST_TABLETS = 5
FEWEST_INLIERS = 4

_FOLDS = 8
_MOST_ROUNDS = 3
_OUTLIER_DEVIATIONS = 3.0
# The outlier limit stays within these multiples of the median distance. The spread of near-identical tablets
# would put it too low, and that of a handful too high.
_LIMIT_RATIOS = (1.23, 1.35)
_LEAST_FLAGGED_RATIO = 1.18  # Times the median distance: just above the lowest start of a review band.
_APART_SHARE = 0.1
_APART_GAP = 1.04

# The least tolerance of each global component: what a new photo may change, however alike the good ones are.
_LEAST_GLOBAL_TOLERANCE = 0.3
_LEAST_CAPSULE_TOLERANCE = 0.45  # A capsule also rolls, which moves its imprint.
_LEAST_AREA_TOLERANCE = 0.12  # A camera tilted by 25 degrees changes the area by 0.1.
_LEAST_BOX_TOLERANCE = 0.05  # An oblong fills 0.1 more of its box than an oval.
_LEAST_TINT_TOLERANCE = 0.06

_CAPSULE_ASPECT = 2.4
_ROLLED_GLOBAL_DISTANCE = 0.6
_ROLLED_MOST_RATIO = 1.75  # Times the median distance.
_EVERY_SIDE_FROM = 16  # This many capsules are taken to show every side.


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Each tablet's distance from a memory bank of the `inliers` that was built without it."""

    distances: Floats
    heat: Floats
    limit: float
    """The distance from which a tablet is an outlier."""
    inliers: Mask
    rolled: Mask
    """Capsules that show another side than the few others. They remain inliers even beyond the limit."""
    weights: Floats
    """What brings each component to the scale of the patch distance."""


def find_outliers(features: Features, trusted: Mask, threads: int | None) -> OutOfFold:
    """Outliers leave the bank round by round, since two like defects would match each other.

    A tablet that is not `trusted` is in no bank. It shares the fold of the trusted one before it, which
    may be its copy.
    """
    capsules = _are_capsules(features)
    few_capsules = capsules and trusted.sum() < _EVERY_SIDE_FROM
    inliers = trusted
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        cells, components = _k_fold(features, inliers, threads)
        limit = _outlier_limit(components[trusted, 0])
        weights = _weights(components[trusted], limit, capsules)
        distances = (components * weights).max(axis=1)
        rolled = _rolled(components[:, 1], distances) & few_capsules
        remaining = inliers & ((distances < limit) | rolled)
        if not (rounds_left and FEWEST_INLIERS <= remaining.sum() < inliers.sum()):
            break
        inliers = remaining
    return OutOfFold(distances, cells.reshape(-1, *features.grid), limit, inliers, rolled, weights)


def cross_validate(features: Features, threads: int | None) -> tuple[Floats, Floats]:
    """The `distances` and `weights` of tablets that are all known to be good, even if of many products."""
    _, components = _k_fold(features, np.ones(len(features.tablets), bool), threads)
    weights = _weights(components, _outlier_limit(components[:, 0]), _are_capsules(features), trimmed=False)
    return (components * weights).max(axis=1), weights


def standing_apart(distances: Floats) -> Mask:
    """The few highest, if they lie well above the median and a gap parts them from the rest.

    A faint defect and a rare good look cannot be told apart, so neither may set a threshold.
    """
    ranked = np.sort(distances)[::-1][: int(_APART_SHARE * len(distances)) + 1]
    high = ranked[:-1] > _LEAST_FLAGGED_RATIO * np.median(distances)
    above_gap = high & (ranked[:-1] >= _APART_GAP * ranked[1:])
    return np.asarray(distances >= ranked[:-1][above_gap].min(initial=np.inf))


def _are_capsules(features: Features) -> bool:
    return features.grid[1] >= _CAPSULE_ASPECT * features.grid[0]


def _k_fold(features: Features, inliers: Mask, threads: int | None) -> tuple[Floats, Floats]:
    """Each fold's bank is built afresh. Dropping a tablet's entries would leave it in the whitening."""
    session = open_session(comparison_graph(features), threads=1)
    folds = inliers.cumsum() % _FOLDS

    def compare(fold: int) -> dict[int, list[Floats]]:
        bank = vars(MemoryBank.of(features, inliers & (folds != fold)))
        members = np.flatnonzero(folds == fold).tolist()
        return {index: session.run(None, features.tablets[index].outputs | bank) for index in members}

    outputs = {}
    with threadpool_limits(1, "blas"):  # The folds use the cores; BLAS's own threads would only fight them.
        for compared in ordered_map(compare, set(folds.tolist()), threads):
            outputs.update(compared)
    cells, components = map(np.concatenate, zip(*(outputs[index] for index in sorted(outputs)), strict=True))
    return cells, components


def _outlier_limit(distances: Floats) -> float:
    """From the median and the median absolute deviation, which the outliers themselves cannot widen."""
    logs = np.log(distances + 1e-3)
    middle = np.median(logs)
    reach = _OUTLIER_DEVIATIONS * 1.4826 * np.median(np.abs(logs - middle))
    return float(np.exp(middle) * np.exp(reach).clip(*_LIMIT_RATIOS))


def _rolled(global_distances: Floats, distances: Floats) -> Mask:
    """The whole face differs from every other, and no patch differs grossly."""
    ratios = distances / np.median(distances)
    return np.asarray(
        (global_distances > _ROLLED_GLOBAL_DISTANCE) & (ratios > 1) & (ratios < _ROLLED_MOST_RATIO)
    )


def _weights(components: Floats, limit: float, capsules: bool, *, trimmed: bool = True) -> Floats:
    """Scale each global component so that its tolerance equals the highest patch distance among good tablets.

    Each has a tolerance of its own, so that a noisy one does not raise the threshold for the others.
    `trimmed` leaves gross outliers out of the tolerances.
    """
    patch, others = components[:, 0], components[:, 1:]
    face = _LEAST_CAPSULE_TOLERANCE if capsules else _LEAST_GLOBAL_TOLERANCE
    least = np.array([face, _LEAST_AREA_TOLERANCE, _LEAST_BOX_TOLERANCE, *[_LEAST_TINT_TOLERANCE] * 3])
    if trimmed:
        others = others * (others <= 2 * np.maximum(np.quantile(others, 0.75, axis=0), least))
    # The fewer the tablets, the further the next may lie beyond them.
    tolerances = np.maximum((1.2 + 2 / len(others)) * others.max(axis=0), least)
    highest = max(patch[patch < limit].max(), _LEAST_FLAGGED_RATIO * np.median(patch))
    return np.append(1, highest / tolerances).astype(np.float32)
