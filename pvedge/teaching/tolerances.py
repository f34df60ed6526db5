"""How far good tablets lie from the memory bank, and so how far a new one may."""

import math
from statistics import NormalDist

import numpy as np

from pvedge.teaching.features import Floats

DAMAGE_RATIO = 1.5
"""Plain damage lies beyond this multiple of the median distance, so no limit does."""

_FLAGGED_SHARE = 0.04
_FEW_FLAGGED = 0.7  # Over n + 1: the share for a batch too small to show the one above.
_RARE_SHARE = 0.002
_WINSORISED_DEVIATIONS = 3
_LEAST_DEVIATION = 0.04  # Of the logarithm. Turning one tablet changes its distance by about so much.
_LEAST_FACE_RATIO = 2.0  # Times the median.
# Lamps differ more from red to blue than in green. A camera tilted by 25 degrees changes the area by 0.1.
_LEAST_TRAITS = np.array([0.045, 0.012, 0.1])


def review_limit(distances: Floats) -> float:
    """The distance from which a few good tablets in a hundred are flagged."""
    return _prediction_bound(distances, max(_FLAGGED_SHARE, _FEW_FLAGGED / (len(distances) + 1)))


def rare_limit(distances: Floats) -> float:
    """The distance that hardly any good tablet reaches."""
    return _prediction_bound(distances, _RARE_SHARE)


def component_weights(components: Floats, limit: float) -> Floats:
    """What scales the median patch distance to 1, and each other component's tolerance to the patch `limit`.

    The others have wide tolerances of their own, so that they add few false alarms.
    """
    patch, face, traits = components[:, 0], components[:, 1], components[:, 2:]
    face_tolerance = max(_LEAST_FACE_RATIO * np.median(face), rare_limit(face))
    # Twice the wider gaps between good tablets. One lone tablet must not open the way to its colour.
    trait_tolerances = 2 * np.quantile(traits, 0.95, axis=0).clip(_LEAST_TRAITS / 2, _LEAST_TRAITS)
    return np.asarray(limit / np.median(patch) / np.r_[limit, face_tolerance, trait_tolerances], np.float32)


def _prediction_bound(distances: Floats, chance: float) -> float:
    """What a new log-normal distance exceeds with this `chance`.

    The distances are winsorised, so a damaged tablet among them hardly raises it.
    """
    logs, count = np.log(distances, dtype=float), len(distances)
    middle = np.median(logs)
    reach = _WINSORISED_DEVIATIONS * max(1.4826 * np.median(np.abs(logs - middle)), _LEAST_DEVIATION)
    logs = logs.clip(middle - reach, middle + reach)
    deviation = max(logs.std(ddof=1), _LEAST_DEVIATION)
    z = NormalDist().inv_cdf(1 - chance)
    student_t = z + (z**3 + z) / (4 * (count - 1))  # The first term of Fisher's expansion.
    return math.exp(logs.mean() + student_t * deviation * math.sqrt(1 + 1 / count))
