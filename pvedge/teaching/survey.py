"""Scoring each tablet of a batch against the others, and telling which do not belong."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from pvedge.backends.onnx_runtime import open_session
from pvedge.modelfile import Geometry
from pvedge.parallel import ordered_map
from pvedge.teaching.bank import Bank, zones
from pvedge.teaching.features import Features, Floats
from pvedge.teaching.graphs import Reference, cell_places, comparison_graph

Mask = NDArray[np.bool_]

FEWEST_TABLETS = 5
FEWEST_PEERS = 4

_FOLDS = 8
_OUTLIER_DEVIATIONS = 3.0
_LEAST_RATIO = 1.23  # To the median distance: near-identical tablets must not make the next an outlier.
_ROOM = 1.5  # A whole face or a shape counts from this multiple of the most that good ones differ.
_MOST_ROUNDS = 3
_LEAST_FILL_ROOM = 0.12  # Of the usual fill. A camera tilted by 25 degrees takes 0.09.


@dataclass(frozen=True, eq=False)
class Survey:
    """Each tablet's distance from a bank of `peers` that was built without it."""

    distances: Floats
    heat: Floats
    limit: float
    """The distance from which a tablet is an outlier."""
    far_limit: float
    """The distance from which it is one beyond doubt, even if the batch is too small to show its spread."""
    peers: Mask
    face_weight: float


def survey(features: Features, geometry: Geometry, trusted: Mask, threads: int | None) -> Survey:
    """Outliers leave the bank round by round, since two like defects would vouch for each other.

    A tablet that is not `trusted` is in no bank, and never meets the trusted one before it.
    """
    patches, summaries = _zoned(features, geometry)
    peers = trusted
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        cells, spots = _against_peers(patches, peers, threads)
        _, faces = _against_peers(summaries, peers, threads)
        limit, far_limit = _limits(spots[trusted])
        usual_spot = spots[trusted & (spots < limit)].max()
        usual_face = faces[trusted & (faces < _ROOM * _limits(faces[trusted])[0])].max()
        face_weight = float(usual_spot / (_ROOM * usual_face + 1e-6))
        distances = np.maximum(spots, face_weight * faces)
        remaining = peers & (distances < far_limit)
        if not (rounds_left and FEWEST_PEERS <= remaining.sum() < peers.sum()):
            break
        peers = remaining
    return Survey(distances, cells[:, cell_places(geometry)], limit, far_limit, peers, face_weight)


def reference(features: Features, geometry: Geometry, members: Mask, found: Survey) -> Reference:
    """What a model keeps of the `members`. Another shape is an outlier however much their faces vary."""
    with threadpool_limits(1, "blas"):
        spots, face = (_bank(zoned, members) for zoned in _zoned(features, geometry))
    fills = features.fill[members, 0]
    fill = float(np.median(fills))
    room = max(_LEAST_FILL_ROOM * fill, _ROOM * float(np.abs(fills - fill).max()))
    return Reference(features.level, spots, face, found.face_weight, fill, found.limit / room)


def _zoned(features: Features, geometry: Geometry) -> tuple[Floats, Floats]:
    """Indexed by tablet, view, zone, patch and channel. A face's summary is the one patch of one zone."""
    return features.patches.take(zones(geometry), axis=2), features.summary[:, :, None, None]


def _bank(zoned: Floats, members: Mask) -> Bank:
    by_zone = np.moveaxis(zoned, 2, 0).compress(members, axis=1)
    return Bank.of(by_zone.reshape(len(by_zone), -1, zoned.shape[-1]))


def _against_peers(zoned: Floats, peers: Mask, threads: int | None) -> tuple[Floats, Floats]:
    """Every bank is built afresh without its fold. One merely stripped of a tablet's entries flatters it."""
    session = open_session(comparison_graph(zoned.shape[2] * zoned.shape[3]), threads=1)
    folds = peers.cumsum() % _FOLDS

    def compare(fold: int) -> dict[int, list[Floats]]:
        bank = vars(_bank(zoned, peers & (folds != fold)))
        members = np.flatnonzero(folds == fold).tolist()
        return {index: session.run(None, {"zoned": zoned[index, :1], **bank}) for index in members}

    outputs = {}
    with threadpool_limits(1, "blas"):  # The folds use the cores; BLAS's own threads would only fight them.
        for compared in ordered_map(compare, set(folds.tolist()), threads):
            outputs.update(compared)
    cells, worst = map(np.concatenate, zip(*(outputs[index] for index in sorted(outputs)), strict=True))
    return cells, worst


def _limits(distances: Floats) -> tuple[float, float]:
    """Beyond the spread of the majority, which the outliers themselves cannot widen.

    The second limit grows as Student's t does, because a handful of tablets understate their spread.
    """
    logs = np.log(distances + 1e-3)
    middle = np.median(logs)
    reach = _OUTLIER_DEVIATIONS * 1.4826 * np.median(np.abs(logs - middle))
    limit, far_limit = np.exp(middle) * np.exp([reach, reach * (1 + 5 / (len(logs) - 2))]).clip(_LEAST_RATIO)
    return float(limit), float(far_limit)
