"""The order in which a tablet earns `normal`: a sound picture, within the range, and like the good ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pvedge.errors import Problem
from pvedge.locating.crops import hottest_point
from pvedge.locating.neighbours import size_problems
from pvedge.model import Manifest
from pvedge.model.operating_range import OperatingRange
from pvedge.results.decision import Decision, verdict_of
from pvedge.results.judging.picture import format_problem, range_problem
from pvedge.results.judging.scorer import Scored
from pvedge.results.judging.tablet import (
    FRAGMENT,
    anomaly_problem,
    colour_problem,
    place_of,
    same_table,
    shape_problem,
)

_NOT_FINITE = Problem("fault", "the model gave no finite score: take the photo again")
_GENERAL_LABELS = ("normal", "defective")


@dataclass(frozen=True)
class Rules:
    """A model's thresholds and limits. One without an operating range decides by its scores alone."""

    manifest: Manifest
    operating_range: OperatingRange | None

    def decide(self, tablets: Sequence[Scored]) -> list[Decision]:
        """The decision on each tablet of one photo."""
        sizes: dict[Scored, Problem | None] = {}
        if self.operating_range and len(tablets) > 1:
            whole = {
                each: detection
                for each in tablets
                if (detection := each.inputs.roi.detection)
                and not (self._unusable(each) or self._foreign(each))
            }
            problems = size_problems(list(whole.values()), self.operating_range.size_tolerance)
            sizes = dict(zip(whole, problems, strict=True))
        return [self._with_held(each, sizes.get(each)) for each in tablets]

    def decide_one(self, tablet: Scored, size: Problem | None = None) -> Decision:
        """`size` is what the comparison with its neighbours found."""
        if problem := self._unusable(tablet):
            return Decision("retake", *problem)
        measures, limits = tablet.inputs.measures, self.operating_range
        verdict = verdict_of(tablet.score, self.manifest.thresholds)
        # These put a tablet outside the range too, and no retake would cure them.
        problem = self._foreign(tablet) or size or (colour_problem(measures, limits) if limits else None)
        if not problem:
            problem = self._by_scores(tablet, verdict == "defective")
            # So can a large defect, by its colour. The table then shows that the light is as it was.
            if limits and (
                outside := range_problem(
                    measures, limits, light=not (problem and same_table(measures, limits))
                )
            ):
                return Decision("retake", *outside)
        if not problem:
            return Decision("normal")
        return Decision("review" if verdict == "normal" else verdict, *problem)

    def _with_held(self, tablet: Scored, size: Problem | None) -> Decision:
        decision = self.decide_one(tablet, size)
        if decision.verdict == "normal":
            return decision
        # No threshold is negative, so this asks what the other checks alone would say.
        held = (
            decision.verdict == "retake"
            or self.decide_one(replace(tablet, score=-1), size).verdict != "normal"
        )
        return decision._replace(held=held)

    def _unusable(self, tablet: Scored) -> Problem | None:
        problem, measures = tablet.inputs.roi.problem(self.manifest.limits), tablet.inputs.measures
        # A black or a white frame has no colour either, and a mono one can mislead the locator.
        if self.operating_range and measures and not (problem and problem.cause == "light"):
            problem = format_problem(measures, self.operating_range) or problem
        finite = all(map(math.isfinite, (tablet.score, tablet.anomaly_score or 0, *measures.values())))
        return problem or (None if finite else _NOT_FINITE)

    def _foreign(self, tablet: Scored) -> Problem | None:
        if tablet.inputs.roi.is_fragment(self.manifest.limits):
            return FRAGMENT
        return shape_problem(tablet.inputs.measures, self.operating_range) if self.operating_range else None

    def _by_scores(self, tablet: Scored, sure: bool) -> Problem | None:
        manifest, roi, measures = self.manifest, tablet.inputs.roi, tablet.inputs.measures
        thresholds, detector, limits = manifest.thresholds, manifest.detector, self.operating_range
        assert roi.detection is not None
        whole, local = None, None
        if (
            detector
            and tablet.anomaly_heat is not None
            and (anomaly := tablet.anomaly_score or 0) >= detector.threshold
        ):
            whole = anomaly_problem(anomaly, tablet.anomaly_heat, detector.threshold, measures, limits)
            local = hottest_point(tablet.anomaly_heat, roi.window(detector.geometry))
            figures = f"anomaly score {anomaly:.2f}, limit {detector.threshold:.2f}"
        if tablet.score >= thresholds.review and not whole:
            if manifest.kind == "taught":
                whole = anomaly_problem(tablet.score, tablet.heat, thresholds.review, measures, limits)
            local = hottest_point(tablet.heat, roi.window(manifest.geometry))
            figures = (
                f"score {tablet.score:.2f}, limit {thresholds.defective if sure else thresholds.review:.2f}"
            )
        if local is None:
            return None
        if whole:
            return Problem(whole.cause, f"{whole.reason} ({figures})")
        # A network that does not say where it looked has a heat map of one cell.
        known = tablet.heat.size > 1 or tablet.score < thresholds.review
        place = f" {place_of(local, roi.detection.outline)}" if known else ""
        return Problem(
            "damage", f"{'' if sure else 'possible '}damage{place}{self._kind(tablet)} ({figures})"
        )

    def _kind(self, tablet: Scored) -> str:
        """A classifier's likeliest kind of defect, where it learnt kinds and itself sees one."""
        if tablet.probabilities is None or tablet.score < self.manifest.thresholds.review:
            return ""
        label = self.manifest.labels[1 + int(tablet.probabilities[1:].argmax())]
        return "" if label in _GENERAL_LABELS else f": {label}"
