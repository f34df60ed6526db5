"""The paper's metrics over a set of photos. Positive is `score >= threshold`; a retake is an error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from pvedge.decision import WORST_FIRST
from pvedge.evaluation.observation import Observation, ranks_and_truth
from pvedge.modelfile.evidence import Tally
from pvedge.statistics import Counts, Estimate, auroc, wilson

TITLES = {
    "recall": "recall",
    "false_reject": "false rejects",
    "precision": "precision",
    "accuracy": "accuracy",
    "f1": "F1",
    "f2": "F2",
    "auroc": "AUROC",
    "review": "review rate",
    "retake": "retake rate",
}
"""Each metric's name in JSON and in requirements, and its name in tables."""


@dataclass(frozen=True, eq=False)
class Metrics:
    """`metrics["recall"]` is an `Estimate`, for each name in `TITLES`."""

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

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        counts, defective, normal = self.counts, self.defective_photos, self.normal_photos
        others = {
            "auroc": auroc(*ranks_and_truth(self.observations)),
            "review": wilson(defective.review + normal.review, counts.total),
            "retake": wilson(defective.retake + normal.retake, counts.total),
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
            "counts": asdict(self.counts),
            **{name: asdict(estimate) for name, estimate in self.estimates.items()},
            "verdicts": {
                label: {verdict: getattr(tally, verdict) for verdict in WORST_FIRST}
                for label, tally in tallies.items()
            },
            "mean_ms": self.mean_ms,
        }

    def _tally(self, *, defective: bool) -> Tally:
        found = Counter(each.verdict for each in self.observations if each.sample.defective == defective)
        return Tally(**{verdict: found[verdict] for verdict in WORST_FIRST})
