"""Error rates by verdict and the paper's metrics by score, counted by photo and by physical tablet."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from pvedge.data.splitting import linked_groups
from pvedge.errors import PvedgeError
from pvedge.evaluation.observation import Observation, ranks_and_truth
from pvedge.evaluation.statistics import Counts, Estimate, auroc, exact_upper_bound, wilson
from pvedge.imaging.fingerprint import find_copies
from pvedge.model.evidence import Proof, Tally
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

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Metrics:
    """The metrics of a set of photos. `metrics[name]` is an `Estimate`.

    By verdict: "escape", "false_alarm", "review", "retake". The paper's, by score: "recall", "false_reject",
    "precision", "accuracy", "f1", "f2", "auroc".

    Attributes:
        observations: The photos.
        threshold: The score from which the paper's metrics count a photo as defective.

    Example:
        >>> print(run.metrics["escape"], run.metrics.counts.fn)
    """

    observations: Sequence[Observation]
    threshold: float

    def __getitem__(self, name: str) -> Estimate:
        return self.estimates[name]

    @cached_property
    def counts(self) -> Counts:
        """The confusion counts at the threshold."""
        ranks, defective = ranks_and_truth(self.observations)
        return Counts.of(ranks >= self.threshold, defective)

    @cached_property
    def defective_photos(self) -> Tally:
        """The verdicts on the defective photos."""
        return self._tally(defective=True)

    @cached_property
    def normal_photos(self) -> Tally:
        """The verdicts on the good photos."""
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


def check_confidence(confidence: float) -> None:
    if not 0.5 <= confidence < 1:
        raise PvedgeError(f"cannot use a confidence of {confidence}: give one from 0.5 to under 1, as 0.95")


def prove(errors: int, tablets: int, confidence: float) -> Proof:
    at_most = exact_upper_bound(errors, tablets, confidence)
    return Proof(errors=errors, tablets=tablets, at_most=at_most, confidence=confidence)


@dataclass(frozen=True, eq=False)
class TabletGroups:
    """Photos grouped by physical tablet, since ten photos of one tablet are one independent sample.

    A photo of a tray counts as one tablet, since it has one label.
    """

    photos: tuple[tuple[Observation, ...], ...]

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "TabletGroups":
        """Join the photos that the dataset gives to one tablet, and those that are copies of each other."""
        prints = list(dict.fromkeys(each.fingerprint for each in observations if each.readable))
        copies = dict(zip(prints, find_copies(prints, prints), strict=True))

        def keys(each: Observation) -> list[Hashable]:
            links = [*copies.get(each.fingerprint, ()), *filter(None, (each.sample.tablet, each.fingerprint))]
            return [(each.sample.defective, link) for link in links]

        groups = linked_groups([keys(each) for each in observations])
        return cls(tuple(tuple(observations[index] for index in group) for group in groups))

    @property
    def worst(self) -> list[Observation]:
        """Each tablet's worst-scored photo. A bound on these holds for any one photo of a tablet."""
        return [
            (min if group[0].sample.defective else max)(group, key=lambda each: each.rank)
            for group in self.photos
        ]

    def ranks(self, *, defective: bool) -> list[float]:
        return [each.rank for each in self.worst if each.sample.defective == defective]

    def escapes(self, confidence: float) -> Proof:
        """A defective tablet escapes if any of its photos comes out `normal`."""
        escaped = [any(each.escape for each in group) for group in self._labelled(defective=True)]
        return prove(sum(escaped), len(escaped), confidence)

    def false_alarms(self, confidence: float) -> Proof:
        """A good tablet is a false alarm if any of its photos does not come out `normal`."""
        stopped = [any(each.false_alarm for each in group) for group in self._labelled(defective=False)]
        return prove(sum(stopped), len(stopped), confidence)

    def false_negatives(self, threshold: float, confidence: float) -> Proof:
        ranks = self.ranks(defective=True)
        return prove(sum(rank < threshold for rank in ranks), len(ranks), confidence)

    def false_rejects(self, threshold: float, confidence: float) -> Proof:
        ranks = self.ranks(defective=False)
        return prove(sum(rank >= threshold for rank in ranks), len(ranks), confidence)

    def _labelled(self, *, defective: bool) -> list[tuple[Observation, ...]]:
        return [group for group in self.photos if group[0].sample.defective == defective]
