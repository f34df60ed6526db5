"""The two error rates of a set of photos, by verdict, and the paper's metrics, by score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from pvedge.evaluation.observation import Observation, ranks_and_truth
from pvedge.evaluation.statistics import Counts, Estimate, auroc, wilson
from pvedge.model.evidence import Tally
from pvedge.results.decision import WORST_FIRST

BY_VERDICT = {
    "escape": "escapes",
    "false_alarm": "false alarms",
    "review": "review rate",
    "retake": "retake rate",
}
"""An escape is a defective photo that comes out `normal`. A false alarm is a good photo that does not."""

AT_THRESHOLD = {
    "recall": "recall",
    "false_reject": "false rejects",
    "precision": "precision",
    "accuracy": "accuracy",
    "f1": "F1",
    "f2": "F2",
    "auroc": "AUROC",
}
"""The paper's metrics. Positive is `score >= threshold`, and a retake is an error."""

TITLES = BY_VERDICT | AT_THRESHOLD
"""Each metric's name in JSON and in requirements, and its name in tables."""


@dataclass(frozen=True, eq=False)
class Metrics:
    """`metrics["escape"]` is an `Estimate`, for each name in `TITLES`."""

    observations: Sequence[Observation]
    threshold: float

    def __getitem__(self, name: str) -> Estimate:
        return self.estimates[name]

    @cached_property
    def counts(self) -> Counts:
        ranks, defective = ranks_and_truth(self.observations)
        return Counts.of(ranks >= self.threshold, defective)

    @cached_property
    def defective_photos(self) -> Tally:
        return self._tally(defective=True)

    @cached_property
    def normal_photos(self) -> Tally:
        return self._tally(defective=False)

    @property
    def escape_count(self) -> int:
        return sum(each.escape for each in self.observations)

    @property
    def false_alarm_count(self) -> int:
        return sum(each.false_alarm for each in self.observations)

    @property
    def escape(self) -> Estimate:
        return wilson(self.escape_count, self.counts.positives)

    @property
    def false_alarm(self) -> Estimate:
        return wilson(self.false_alarm_count, self.counts.negatives)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        counts, defective, normal = self.counts, self.defective_photos, self.normal_photos
        others = {
            "escape": self.escape,
            "false_alarm": self.false_alarm,
            "review": wilson(defective.review + normal.review, counts.total),
            "retake": wilson(defective.retake + normal.retake, counts.total),
            "auroc": auroc(*ranks_and_truth(self.observations)),
        }
        return {name: others.get(name) or getattr(counts, name) for name in TITLES}

    @property
    def mean_ms(self) -> float | None:
        """From the file to its verdict, over the files that could be read."""
        times = [each.elapsed_ms for each in self.observations if each.readable]
        return fmean(times) if times else None

    def to_json(self) -> dict[str, Any]:
        tallies = {"defective": self.defective_photos, "normal": self.normal_photos}
        return {
            **{name: asdict(estimate) for name, estimate in self.estimates.items()},
            "counts": asdict(self.counts),
            "verdicts": {
                label: {verdict: getattr(tally, verdict) for verdict in WORST_FIRST}
                for label, tally in tallies.items()
            },
            "mean_ms": self.mean_ms,
        }

    def _tally(self, *, defective: bool) -> Tally:
        found = Counter(each.verdict for each in self.observations if each.sample.defective == defective)
        return Tally(**{verdict: found[verdict] for verdict in WORST_FIRST})
