"""Scoring each tablet of a batch against the others, and telling which do not belong."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from pvedge._internal.parallel import ordered_map
from pvedge.backends.onnx_runtime import open_session
from pvedge.teaching.bank import Bank
from pvedge.teaching.features import Features, Floats, Mask
from pvedge.teaching.graphs import comparison_graph

FEWEST_TABLETS = 5
FEWEST_PEERS = 4

_FOLDS = 8
_OUTLIER_DEVIATIONS = 3.0
# Of the limit to the median distance. Near-identical tablets must not make the next an outlier, and a handful
# can overstate their spread.
_LIMIT_RATIOS = (1.23, 1.35)
_LEAST_BAR = 1.18  # Of the median distance: just above the lowest that a review band starts.
_APART_SHARE = 0.1
_APART_GAP = 1.04
_MOST_ROUNDS = 3
# What a new photo may change, however alike the taught ones are.
_LEAST_FACE_ROOM = 0.3
_LEAST_ROLLED_FACE_ROOM = 0.45  # A capsule also rolls, which moves its imprint.
_CAPSULE_ASPECT = 2.4
_LEAST_AREA_ROOM = 0.12  # A camera tilted by 25 degrees takes 0.1.
_LEAST_BOX_ROOM = 0.05  # An oblong fills 0.1 more of its box than an oval.
_LEAST_TINT_ROOM = 0.06
_OTHER_SIDE_GAP = 0.6
_OTHER_SIDE_RATIO = 1.75  # To the median distance.
_EVERY_SIDE_FROM = 16  # Capsules.


@dataclass(frozen=True, eq=False)
class Survey:
    """Each tablet's distance from a bank of `peers` that was built without it."""

    distances: Floats
    heat: Floats
    limit: float
    """The distance from which a tablet is an outlier."""
    peers: Mask
    rolled: Mask
    """Capsules that show another side than the few others. They remain peers even beyond the limit."""
    weights: Floats
    """What brings each cue to the scale of the first. A distance is the largest weighted cue."""


def survey(features: Features, trusted: Mask, threads: int | None) -> Survey:
    """Outliers leave the bank round by round, since two like defects would vouch for each other.

    A tablet that is not `trusted` is in no bank, and never meets the trusted one before it.
    """
    capsules = _are_capsules(features)
    few_capsules = capsules and trusted.sum() < _EVERY_SIDE_FROM
    peers = trusted
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        cells, cues = _against_peers(features, peers, threads)
        limit = _limit(cues[trusted, 0])
        weights = _weights(cues[trusted], limit, capsules)
        distances = (cues * weights).max(axis=1)
        rolled = _alone_in_showing_a_side(cues[:, 1], distances) & few_capsules
        remaining = peers & ((distances < limit) | rolled)
        if not (rounds_left and FEWEST_PEERS <= remaining.sum() < peers.sum()):
            break
        peers = remaining
    return Survey(distances, cells.reshape(-1, *features.grid), limit, peers, rolled, weights)


def cross_validate(features: Features, threads: int | None) -> tuple[Floats, Floats]:
    """The `distances` and `weights` of tablets that are all known to be good, even if of many products."""
    _, cues = _against_peers(features, np.ones(len(features.tablets), bool), threads)
    weights = _weights(cues, _limit(cues[:, 0]), _are_capsules(features), trimmed=False)
    return (cues * weights).max(axis=1), weights


def standing_apart(distances: Floats) -> Mask:
    """The few highest, if they lie well above the median and a gap parts them from the rest.

    A faint defect and a rare good look cannot be told apart, so neither may set a threshold.
    """
    ranked = np.sort(distances)[::-1][: int(_APART_SHARE * len(distances)) + 1]
    gaps = (ranked[:-1] >= _APART_GAP * ranked[1:]) & (ranked[:-1] > _LEAST_BAR * np.median(distances))
    return np.asarray(distances >= ranked[:-1][gaps].min(initial=np.inf))


def _are_capsules(features: Features) -> bool:
    return features.grid[1] >= _CAPSULE_ASPECT * features.grid[0]


def _against_peers(features: Features, peers: Mask, threads: int | None) -> tuple[Floats, Floats]:
    """Every bank is built afresh without its fold. One merely stripped of a tablet's entries flatters it."""
    session = open_session(comparison_graph(features), threads=1)
    folds = peers.cumsum() % _FOLDS

    def compare(fold: int) -> dict[int, list[Floats]]:
        bank = vars(Bank.of(features, peers & (folds != fold)))
        members = np.flatnonzero(folds == fold).tolist()
        return {index: session.run(None, features.tablets[index].photographed | bank) for index in members}

    outputs = {}
    with threadpool_limits(1, "blas"):  # The folds use the cores; BLAS's own threads would only fight them.
        for compared in ordered_map(compare, set(folds.tolist()), threads):
            outputs.update(compared)
    cells, cues = map(np.concatenate, zip(*(outputs[index] for index in sorted(outputs)), strict=True))
    return cells, cues


def _limit(distances: Floats) -> float:
    """Beyond the spread of the majority, which the outliers themselves cannot widen."""
    logs = np.log(distances + 1e-3)
    middle = np.median(logs)
    reach = _OUTLIER_DEVIATIONS * 1.4826 * np.median(np.abs(logs - middle))
    return float(np.exp(middle) * np.exp(reach).clip(*_LIMIT_RATIOS))


def _alone_in_showing_a_side(face_gaps: Floats, distances: Floats) -> Mask:
    """The whole face differs from every other, and no spot differs grossly."""
    ratios = distances / np.median(distances)
    return np.asarray((face_gaps > _OTHER_SIDE_GAP) & (ratios > 1) & (ratios < _OTHER_SIDE_RATIO))


def _weights(cues: Floats, limit: float, capsules: bool, *, trimmed: bool = True) -> Floats:
    """Each cue has a room of its own, so that a noisy one does not raise the threshold for the others.

    A tablet at the end of a room is as far off as the worst spot of any good one, and so is not normal.
    """
    spots, gaps = cues[:, 0], cues[:, 1:]
    face = _LEAST_ROLLED_FACE_ROOM if capsules else _LEAST_FACE_ROOM
    least = np.array([face, _LEAST_AREA_ROOM, _LEAST_BOX_ROOM, *[_LEAST_TINT_ROOM] * 3])
    usual = gaps * (gaps <= 2 * np.maximum(np.quantile(gaps, 0.75, axis=0), least)) if trimmed else gaps
    # The fewer the tablets, the further the next may lie beyond them.
    rooms = np.maximum((1.2 + 2 / len(gaps)) * usual.max(axis=0), least)
    bar = max(spots[spots < limit].max(), _LEAST_BAR * np.median(spots))
    return np.append(1, bar / rooms).astype(np.float32)
