"""How near a threshold a bf16 score may come before it is computed again in FP32."""

import numpy as np

from pvedge.backends.rechecking import doubtful_scores, log_odds
from pvedge.deploy.cases import Cases, Scores
from pvedge.deploy.gate import DRIFT_BOUNDS, MOST_MEAN_DRIFT

_LEAST_MARGIN = 1.0  # Where every score is near 0 or 1, none shows its error.
_ERRORS_TO_SPARE = 2
_SUREST_SCORE = 1e-5  # Nearer to 0 or 1, float32 itself is too coarse.
_GROWTH = 1.1


def recheck_margin(cases: Cases, narrow: Scores) -> float:
    """In log-odds: twice the worst error of the `narrow` scores, or more if the others still drift too far.

    They get half of what the gate allows, since it judges other tablets.
    """
    finite = np.isfinite(narrow)  # The others are rechecked at any margin.
    narrow, exact = narrow[finite], cases.scores[finite]
    errors = np.abs(log_odds(narrow, _SUREST_SCORE) - log_odds(exact, _SUREST_SCORE))
    margin = max(_LEAST_MARGIN, _ERRORS_TO_SPARE * float(errors.max(initial=0)))
    while True:
        low, high = doubtful_scores(cases.manifest.thresholds, margin)
        drift = np.abs(narrow - exact)[(narrow < low) | (narrow > high)]
        if (
            drift.max(initial=0) <= DRIFT_BOUNDS["bf16"] / 2
            and drift.sum() <= len(cases) * MOST_MEAN_DRIFT / 2
        ):
            return margin
        margin *= _GROWTH
