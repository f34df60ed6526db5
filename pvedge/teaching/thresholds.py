"""A taught model's thresholds: from its good tablets, and checked on whatever bad ones there are."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from pvedge.data import DEFECTIVE
from pvedge.data.loader import LoadedPhoto, Loader
from pvedge.imaging import Photo, Source
from pvedge.inspector import Inspector
from pvedge.model import Model, SeenImage, Thresholds
from pvedge.results.result import Result
from pvedge.teaching.features import Floats

_FLAGGED_SHARE = 0.03
_MOST_FLAGGED_SHARE = 0.1  # Of the good tablets, to catch a known defect.
_BAND = 0.05
# Tablets of one photo score almost alike, and the next photo's focus alone would flag them all.
_LEAST_ODDS = 1.5  # The odds of the review threshold over those of the median good score.


@dataclass(frozen=True)
class DefectCheck:
    """The thresholds after a check on defective photos."""

    thresholds: Thresholds
    seen: tuple[SeenImage, ...] = ()
    missed: tuple[str, ...] = ()
    unusable: tuple[tuple[str, str], ...] = ()


def thresholds_from_good(scores: Floats) -> Thresholds:
    """Of n ascending scores, a new good tablet reaches the k-th highest with chance k / (n + 1)."""
    ranked = float(scores[-max(int(_FLAGGED_SHARE * (len(scores) + 1)), 1)])
    middle = float(np.median(scores))
    review = max(ranked, _LEAST_ODDS * middle / (1 + (_LEAST_ODDS - 1) * middle))
    defective = min(max(review + _BAND, float(scores[-1]) + _BAND / 3), 1)
    origin = f"{len(scores)} good tablets, each scored without itself"
    return Thresholds(defective=defective, review=review, origin=origin)


def flagged(scores: Floats, thresholds: Thresholds) -> int:
    """How many of the good tablets would not be normal."""
    return sum(score >= thresholds.review for score in scores.tolist())


def check_on_defects(
    model: Model, sources: Sequence[Source], loader: Loader, good_scores: Floats
) -> DefectCheck:
    """Inspect defective photos. Lower the review threshold to catch escapes, if it flags few good ones."""

    def inspect(loaded: LoadedPhoto, photo: Photo | None) -> tuple[str, tuple[Result, SeenImage] | str]:
        if photo is None:
            return loaded.name, loaded.problem.reason if loaded.problem else ""
        result = inspector.inspect_with(photo, loader.options)
        if result.verdict == "retake":
            return loaded.name, str(result.reason)
        return loaded.name, (result, loaded.seen_as("thresholded", (DEFECTIVE,)))

    with Inspector(model, "onnxruntime", threads=1) as inspector:
        outcomes = list(loader.map(inspect, sources, "Inspecting defects"))
    judged = [(name, *outcome) for name, outcome in outcomes if not isinstance(outcome, str)]
    passed = [
        (name, max(tablet.score or 0 for tablet in result.tablets))
        for name, result, _ in judged
        if result.verdict == "normal"
    ]
    thresholds = model.manifest.thresholds
    floor = float(good_scores[-int(_MOST_FLAGGED_SHARE * len(good_scores)) - 1])
    if within_reach := [score for _, score in passed if score > floor]:
        review = (
            min(within_reach) + float(good_scores[good_scores < min(within_reach)].max(initial=floor))
        ) / 2
        origin = f"{thresholds.origin}; review lowered to catch {len(within_reach)} known defective"
        thresholds = msgspec.structs.replace(thresholds, review=review, origin=origin)
    return DefectCheck(
        thresholds,
        seen=tuple(seen for _, _, seen in judged),
        missed=tuple(name for name, score in passed if score < thresholds.review),
        unusable=tuple((name, outcome) for name, outcome in outcomes if isinstance(outcome, str)),
    )
