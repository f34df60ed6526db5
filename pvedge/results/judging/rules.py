"""The decision rules. `normal` needs a sound picture, within the operating range, of a good tablet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pvedge.errors import Problem
from pvedge.locating.crops import hottest_point
from pvedge.locating.measures import is_mono
from pvedge.locating.neighbours import size_problems
from pvedge.model import Geometry, Manifest
from pvedge.model.operating_range import OperatingRange
from pvedge.results.decision import Decision, verdict_of
from pvedge.results.judging.picture import format_problem, range_problem, shows_format
from pvedge.results.judging.predictor import Prediction
from pvedge.results.judging.tablet import (
    FRAGMENT,
    anomaly_problem,
    colour_problem,
    place_of,
    rig_problem,
    same_table,
    shape_problem,
)

_NOT_FINITE = Problem("fault", "the model gave no finite score: take the photo again")
_GENERAL_LABELS = ("normal", "defective")


@dataclass(frozen=True, eq=False)
class _Alarm:
    """A score that reached its threshold."""

    heat: NDArray[np.float32]
    geometry: Geometry
    overall: Problem | None
    """What is wrong with the tablet as a whole; None if one place is to blame."""
    figures: str


@dataclass(frozen=True)
class Rules:
    """A model's thresholds and limits. One without an operating range decides by its scores alone."""

    manifest: Manifest
    operating_range: OperatingRange | None

    def decide(self, tablets: Sequence[Prediction]) -> list[Decision]:
        """The decision on each tablet of one photo."""
        sizes: dict[Prediction, Problem | None] = {}
        right_format = any(map(self._shows_format, tablets))
        # On a rig, each tablet is held to the taught size instead.
        if self.operating_range and len(tablets) > 1 and not self.manifest.rig:
            whole = {
                each: detection
                for each in tablets
                if (detection := each.inputs.roi.detection)
                and not (self._picture_problem(each, right_format) or self._shape_problem(each))
            }
            problems = size_problems(list(whole.values()), self.operating_range.size_tolerance)
            sizes = dict(zip(whole, problems, strict=True))
        return [self._with_held(each, sizes.get(each), right_format) for each in tablets]

    def decide_one(
        self, tablet: Prediction, size: Problem | None = None, right_format: bool = False
    ) -> Decision:
        """`size` and `right_format` are what the other tablets of the photo show."""
        if problem := self._picture_problem(tablet, right_format):
            return Decision("retake", *problem)
        measures, limits = tablet.inputs.measures, self.operating_range
        verdict = verdict_of(tablet.score, self.manifest.thresholds)
        # A wrong shape, size or colour may put a tablet outside the range, and no retake would cure it.
        problem = self._shape_problem(tablet) or size
        if limits and not problem:
            problem = rig_problem(measures, limits) or colour_problem(measures, limits)
        if not problem:
            problem = self._score_problem(tablet, verdict == "defective")
            # A large defect shifts the tablet's colour too. An unchanged table shows that the light did not.
            if limits and (
                outside := range_problem(
                    measures, limits, light=not (problem and same_table(measures, limits))
                )
            ):
                return Decision("retake", *outside)
        if not problem:
            # Another tablet may change the cause that is given, but never lets this one pass.
            wrong = format_problem(measures, limits) if limits and measures else None
            return Decision("retake", *wrong) if wrong else Decision("normal")
        return Decision("review" if verdict == "normal" else verdict, *problem)

    def _with_held(self, tablet: Prediction, size: Problem | None, right_format: bool) -> Decision:
        decision = self.decide_one(tablet, size, right_format)
        if decision.verdict == "normal":
            return decision
        # No threshold is negative, so this asks what the other checks alone would say.
        held = (
            decision.verdict == "retake"
            or self.decide_one(replace(tablet, score=-1), size, right_format).verdict != "normal"
        )
        return decision._replace(held=held)

    def _shows_format(self, tablet: Prediction) -> bool:
        measures, limits = tablet.inputs.measures, self.operating_range
        if not (limits and measures) or self._is_unclear(tablet) or self._shape_problem(tablet):
            return False
        return shows_format(measures, limits)

    def _is_unclear(self, tablet: Prediction) -> bool:
        detection = tablet.inputs.roi.detection
        return detection is None or not detection.confidence >= self.manifest.limits.min_confidence

    def _picture_problem(self, tablet: Prediction, right_format: bool) -> Problem | None:
        problem, measures = tablet.inputs.roi.problem(self.manifest.limits), tablet.inputs.measures
        # A black or a white frame has no colour either, and a mono one can mislead the locator.
        excused = right_format or (problem and problem.cause == "light")
        # The colour of something unclear may be the table's, and says nothing of the channels' order.
        if (
            self.operating_range
            and measures
            and not excused
            and (is_mono(measures) or not self._is_unclear(tablet))
        ):
            problem = format_problem(measures, self.operating_range) or problem
        finite = all(map(math.isfinite, (tablet.score, tablet.anomaly_score or 0, *measures.values())))
        return problem or (None if finite else _NOT_FINITE)

    def _shape_problem(self, tablet: Prediction) -> Problem | None:
        if tablet.inputs.roi.is_fragment(self.manifest.limits):
            return FRAGMENT
        return shape_problem(tablet.inputs.measures, self.operating_range) if self.operating_range else None

    def _score_problem(self, tablet: Prediction, defective: bool) -> Problem | None:
        """What the model's score says. The detector's goes first where it blames the whole tablet."""
        anomaly, own = self._detector_alarm(tablet), self._model_alarm(tablet, defective)
        alarm = anomaly if anomaly and anomaly.overall else own or anomaly
        if alarm is None:
            return None
        if alarm.overall:
            return Problem(alarm.overall.cause, f"{alarm.overall.reason} ({alarm.figures})")
        roi, place = tablet.inputs.roi, ""
        assert roi.detection is not None
        if alarm.heat.size > 1:  # A network that does not say where it looked has a heat map of one cell.
            place = " " + place_of(
                hottest_point(alarm.heat, roi.window(alarm.geometry)), roi.detection.outline
            )
        damage = "damage" if defective else "possible damage"
        return Problem("damage", f"{damage}{place}{self._kind(tablet)} ({alarm.figures})")

    def _model_alarm(self, tablet: Prediction, defective: bool) -> _Alarm | None:
        manifest, thresholds, overall = self.manifest, self.manifest.thresholds, None
        if tablet.score < thresholds.review:
            return None
        if manifest.kind == "taught":
            measures, limits = tablet.inputs.measures, self.operating_range
            overall = anomaly_problem(tablet.score, tablet.heat, thresholds.review, measures, limits)
        limit = thresholds.defective if defective else thresholds.review
        return _Alarm(tablet.heat, manifest.geometry, overall, f"score {tablet.score:.2f}, limit {limit:.2f}")

    def _detector_alarm(self, tablet: Prediction) -> _Alarm | None:
        detector, score, heat = self.manifest.detector, tablet.anomaly_score, tablet.anomaly_heat
        if detector is None or score is None or heat is None or score < detector.threshold:
            return None
        overall = anomaly_problem(
            score, heat, detector.threshold, tablet.inputs.measures, self.operating_range
        )
        return _Alarm(
            heat, detector.geometry, overall, f"anomaly score {score:.2f}, limit {detector.threshold:.2f}"
        )

    def _kind(self, tablet: Prediction) -> str:
        """A classifier's likeliest kind of defect, where it learnt kinds and itself sees one."""
        if tablet.probabilities is None or tablet.score < self.manifest.thresholds.review:
            return ""
        label = self.manifest.labels[1 + int(tablet.probabilities[1:].argmax())]
        return "" if label in _GENERAL_LABELS else f": {label}"
