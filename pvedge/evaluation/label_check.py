"""The photos whose label the model contradicts most firmly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pvedge.evaluation.classes import Naming
from pvedge.evaluation.observation import Observation, joined

MOST_SUSPECTS = 20


@dataclass(frozen=True)
class Suspect:
    observation: Observation
    suggested: str
    doubt: float
    """0 at the border between the two classes, 1 when the model is certain of the other."""

    def __str__(self) -> str:
        return (
            f"labelled {self.observation.label}, looks {self.suggested} (score {self.observation.score:.3f})"
        )


def suspects(observations: Sequence[Observation], naming: Naming, threshold: float) -> list[Suspect]:
    """The most doubtful first. A retake or a review contradicts nothing."""
    naming = replace(naming, min_confidence=0.0)
    found = [
        Suspect(each, joined(naming.predicted(each)), doubt)
        for each in observations
        if each.verdict in ("normal", "defective") and (doubt := _doubt(each, naming, threshold)) > 0
    ]
    return sorted(found, key=lambda each: -each.doubt)[:MOST_SUSPECTS]


def _doubt(observation: Observation, naming: Naming, threshold: float) -> float:
    assert observation.tablet is not None and observation.score is not None
    score, sample = observation.score, observation.sample
    if observation.verdict == "normal":
        return (threshold - score) / threshold if sample.defective else 0.0
    if not sample.defective:
        return (score - threshold) / (1 - threshold) if threshold < 1 else 1.0
    if not set(sample.labels) <= set(naming.kinds):
        return 0.0
    probabilities = observation.tablet.probabilities or {}
    return max(map(probabilities.__getitem__, naming.kinds)) - max(
        map(probabilities.__getitem__, sample.labels)
    )
