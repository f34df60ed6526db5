"""Proxy validation: ranking INT8 recipes on calibration tablets, so that the gate's stay held out."""

import numpy as np

from pvedge.backends.onnx_runtime import open_session
from pvedge.backends.precision import log_odds
from pvedge.deploy.gate import DRIFT_BOUNDS, violations
from pvedge.deploy.tablets import Scores, TabletSet

# An RMS of a fifth of the gate's bound: a Gaussian error exceeds five sigma under once in a million.
TARGET_DRIFT = DRIFT_BOUNDS["int8"] / 5

_MAX_NEAR_THRESHOLD = 48
_SCORE_EPSILON = 1e-4


class ProxyValidator:
    """Estimates a graph's score drift on the calibration tablets that are closest to the threshold.

    It measures in log-odds, because most scores saturate near 0 or 1, which hides their error.
    """

    def __init__(self, tablets: TabletSet, threads: int | None) -> None:
        self._threshold = tablets.manifest.thresholds.defective
        order = np.argsort(
            np.abs(_log_odds(tablets.scores) - _log_odds(np.array(self._threshold))), kind="stable"
        )
        self.near_threshold = tablets.with_items(
            tablets.items[index] for index in order[: min(_MAX_NEAR_THRESHOLD, (len(tablets) + 1) // 2)]
        )
        self._real = tablets.with_items(tablet for tablet in tablets.items if not tablet.drawn)
        self._threads = threads

    def error(self, graph: bytes) -> float:
        """The expected RMS drift of a score at the threshold."""
        gaps = _log_odds(self._scores(graph, self.near_threshold)) - _log_odds(self.near_threshold.scores)
        error = np.sqrt(np.mean(gaps**2)) * self._threshold * (1 - self._threshold)
        return float(np.nan_to_num(error, nan=np.inf))

    def keeps_verdicts(self, graph: bytes) -> bool:
        """Whether the calibration photos themselves would pass the gate."""
        return not any(violations(self._real, self._scores(graph, self._real), DRIFT_BOUNDS["int8"]))

    def _scores(self, graph: bytes, tablets: TabletSet) -> Scores:
        session = open_session(graph, threads=self._threads)
        crops = (tablets.store[tablet.crop_index][None] for tablet in tablets.items)
        return np.array([session.run(["score"], {"crops": crop})[0][0] for crop in crops], np.float64)


def _log_odds(scores: Scores) -> Scores:
    return log_odds(scores, _SCORE_EPSILON)
