"""Counting tablets and not photos: ten photos of one tablet are one piece of evidence."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from pvedge.data.splitting import linked_groups
from pvedge.errors import PvedgeError
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.statistics import exact_upper_bound
from pvedge.imaging.fingerprint import find_copies
from pvedge.model.evidence import Proof

CONFIDENCE = 0.95


def check_confidence(confidence: float) -> None:
    if not 0.5 <= confidence < 1:
        raise PvedgeError(f"cannot use a confidence of {confidence}: give one from 0.5 to under 1, as 0.95")


def prove(errors: int, tablets: int, confidence: float) -> Proof:
    at_most = exact_upper_bound(errors, tablets, confidence)
    return Proof(errors=errors, tablets=tablets, at_most=at_most, confidence=confidence)


@dataclass(frozen=True, eq=False)
class Tablets:
    """The photos of each tablet. A photo of a tray counts as one, since it has one label."""

    photos: tuple[tuple[Observation, ...], ...]

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Tablets":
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
        """Each tablet's worst-scored photo. What holds for these holds for any one photo of a tablet."""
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
