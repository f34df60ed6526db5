"""Checking a taught model's thresholds on photos of real defects."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from pvedge.data import DEFECTIVE
from pvedge.data.loader import LoadedPhoto, Loader
from pvedge.imaging import Photo, Source
from pvedge.inspector import Inspector
from pvedge.model import Model, SeenImage, Thresholds
from pvedge.results.result import Result
from pvedge.teaching.features import Floats

_MOST_FLAGGED_SHARE = 0.1  # Of the good tablets, to catch a known defect.


@dataclass(frozen=True)
class DefectCheck:
    """The thresholds after a check on defective photos."""

    thresholds: Thresholds
    seen: tuple[SeenImage, ...] = ()
    missed: tuple[str, ...] = ()
    unusable: tuple[tuple[str, str], ...] = ()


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
