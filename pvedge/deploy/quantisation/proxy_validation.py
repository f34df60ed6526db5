"""Judging an INT8 recipe on the calibration side, so that the gate's tablets play no part in choosing it."""

import numpy as np

from pvedge.backends.onnx_runtime import open_session
from pvedge.backends.rechecking import log_odds
from pvedge.deploy.cases import Cases, Scores
from pvedge.deploy.gate import DRIFT_BOUNDS, faults

# A fifth of the gate's bound, which a normal error then passes all but once in a million.
GOOD_ENOUGH = DRIFT_BOUNDS["int8"] / 5

_MOST_NEAR = 48
_SUREST_SCORE = 1e-4


class Rehearsal:
    """Most scores lie so near 0 or 1 that they hide an error, so this measures it in log-odds."""

    def __init__(self, cases: Cases, threads: int | None) -> None:
        self._threshold = cases.manifest.thresholds.defective
        order = np.argsort(
            np.abs(_log_odds(cases.scores) - _log_odds(np.array(self._threshold))), kind="stable"
        )
        self.near = cases.of(cases.items[index] for index in order[: min(_MOST_NEAR, (len(cases) + 1) // 2)])
        self._real = cases.of(case for case in cases.items if not case.drawn)
        self._threads = threads

    def error(self, graph: bytes) -> float:
        """The drift to expect of a score at the threshold: a root mean square."""
        gaps = _log_odds(self._scores(graph, self.near)) - _log_odds(self.near.scores)
        error = np.sqrt(np.mean(gaps**2)) * self._threshold * (1 - self._threshold)
        return float(np.nan_to_num(error, nan=np.inf))

    def keeps_verdicts(self, graph: bytes) -> bool:
        """Whether the calibration photos themselves would pass the gate."""
        return not any(faults(self._real, self._scores(graph, self._real), DRIFT_BOUNDS["int8"]))

    def _scores(self, graph: bytes, cases: Cases) -> Scores:
        session = open_session(graph, threads=self._threads)
        crops = (cases.store[case.number][None] for case in cases.items)
        return np.array([session.run(["score"], {"crops": crop})[0][0] for crop in crops], np.float64)


def _log_odds(scores: Scores) -> Scores:
    return log_odds(scores, _SUREST_SCORE)
