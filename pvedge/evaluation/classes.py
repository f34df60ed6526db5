"""Results by class: predicted classes, the classification report, and labels that look wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from pvedge.data import DEFECTIVE, NORMAL
from pvedge.evaluation.observation import Observation, joined
from pvedge.evaluation.statistics import ConfusionMatrix, Counts, Estimate, macro_f1, wilson
from pvedge.model import Manifest

_PRESENT = 0.5  # A multi-label output at or above this predicts its kind of defect.

Labels = tuple[str, ...]

MAX_LABEL_ISSUES = 20


@dataclass(frozen=True)
class ClassMapping:
    """Maps a dataset's labels and a model's outputs to the classes that they have in common."""

    kinds: Labels
    """The model's kinds of defect; empty unless the dataset names one of them too."""
    multi_label: bool
    min_confidence: float

    @classmethod
    def of(
        cls, manifest: Manifest, observations: Sequence[Observation], min_confidence: float
    ) -> "ClassMapping":
        kinds = manifest.labels[1:]
        labelled = {label for each in observations for label in each.sample.labels} - {DEFECTIVE}
        multi_label = bool(manifest.network and manifest.network.multi_label)
        return cls(kinds if labelled.intersection(kinds) else (), multi_label, min_confidence)

    def actual(self, labels: Labels) -> Labels:
        return labels if self.kinds or labels == (NORMAL,) else (DEFECTIVE,)

    def predicted(self, observation: Observation) -> Labels:
        """Empty means not classified. The threshold tells normal from defective, as it does in use."""
        if observation.verdict == "retake" or observation.tablet is None:
            return ()
        probabilities = observation.tablet.probabilities or {}
        if max(probabilities.values(), default=1.0) < self.min_confidence:
            return ()
        if observation.verdict != "defective":
            return (NORMAL,)
        if not self.kinds:
            return (DEFECTIVE,)
        present = {kind for kind in self.kinds if self.multi_label and probabilities[kind] >= _PRESENT}
        return tuple(sorted({max(self.kinds, key=probabilities.__getitem__), *present}))


@dataclass(frozen=True)
class ClassResult:
    """One class against the rest. A photo that is not classified lowers its recall."""

    label: str
    trained_on: int
    counts: Counts
    not_classified: Estimate

    @property
    def found(self) -> int:
        return self.counts.tp + self.counts.fp

    @property
    def labelled(self) -> int:
        return self.counts.positives

    def to_json(self) -> dict[str, Any]:
        rates = {name: asdict(getattr(self.counts, name)) for name in ("recall", "precision", "f1")}
        sizes = {"found": self.found, "trained_on": self.trained_on, "labelled": self.labelled}
        return {"label": self.label, **sizes, "not_classified": asdict(self.not_classified), **rates}


@dataclass(frozen=True)
class ClassificationReport:
    results: tuple[ClassResult, ...]
    confusion: ConfusionMatrix
    """Each combination of kinds on one tablet has its own row and column."""

    @classmethod
    def of(
        cls, observations: Sequence[Observation], class_mapping: ClassMapping, manifest: Manifest
    ) -> "ClassificationReport":
        actual = [class_mapping.actual(each.sample.labels) for each in observations]
        predicted = [class_mapping.predicted(each) for each in observations]
        learnt = (image for image in manifest.seen if image.role in ("trained", "taught"))
        trained_on = Counter(label for image in learnt for label in class_mapping.actual(image.labels))

        def result(label: str) -> ClassResult:
            counts = Counts.of([label in each for each in predicted], [label in each for each in actual])
            unclassified = sum(
                label in truth and not said for truth, said in zip(actual, predicted, strict=True)
            )
            return ClassResult(label, trained_on[label], counts, wilson(unclassified, counts.positives))

        occurring = {*actual, *predicted, *((kind,) for kind in class_mapping.kinds or (DEFECTIVE,))} - {
            (),
            (NORMAL,),
        }
        labels = (NORMAL, *sorted({label for each in occurring for label in each}))
        names = (NORMAL, *map(joined, sorted(occurring, key=lambda each: (len(each), each))))
        confusion = ConfusionMatrix.of(
            names, map(joined, actual), (joined(each) or None for each in predicted)
        )
        return cls(tuple(map(result, labels)), confusion)

    @property
    def macro_f1(self) -> float | None:
        return macro_f1(each.counts for each in self.results)

    def to_json(self) -> dict[str, Any]:
        classes = [each.to_json() for each in self.results]
        return {"classes": classes, "macro_f1": self.macro_f1, "confusion": asdict(self.confusion)}


@dataclass(frozen=True)
class LabelIssue:
    observation: Observation
    suggested: str
    margin: float
    """0 at the decision boundary, 1 when the model is certain of the other class."""

    def __str__(self) -> str:
        return (
            f"labelled {self.observation.label}, looks {self.suggested} (score {self.observation.score:.3f})"
        )


def find_label_issues(
    observations: Sequence[Observation], class_mapping: ClassMapping, threshold: float
) -> list[LabelIssue]:
    """The labels that the model contradicts most confidently, worst first; no retakes or reviews."""
    class_mapping = replace(class_mapping, min_confidence=0.0)
    found = [
        LabelIssue(each, joined(class_mapping.predicted(each)), margin)
        for each in observations
        if each.verdict in ("normal", "defective") and (margin := _margin(each, class_mapping, threshold)) > 0
    ]
    return sorted(found, key=lambda each: -each.margin)[:MAX_LABEL_ISSUES]


def _margin(observation: Observation, class_mapping: ClassMapping, threshold: float) -> float:
    assert observation.tablet is not None and observation.score is not None
    score, sample = observation.score, observation.sample
    if observation.verdict == "normal":
        return (threshold - score) / threshold if sample.defective else 0.0
    if not sample.defective:
        return (score - threshold) / (1 - threshold) if threshold < 1 else 1.0
    if not set(sample.labels) <= set(class_mapping.kinds):
        return 0.0
    probabilities = observation.tablet.probabilities or {}
    return max(map(probabilities.__getitem__, class_mapping.kinds)) - max(
        map(probabilities.__getitem__, sample.labels)
    )
