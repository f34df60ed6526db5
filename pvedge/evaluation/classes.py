"""The results by class: which class each photo is given, and how each class fares."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pvedge.data import DEFECTIVE, NORMAL
from pvedge.evaluation.observation import Observation, joined
from pvedge.evaluation.statistics import Confusion, Counts, Estimate, macro_f1, wilson
from pvedge.model import Manifest

_PRESENT = 0.5  # A multi-label output from which its kind of defect is named.

Labels = tuple[str, ...]


@dataclass(frozen=True)
class Naming:
    """The classes in which a model and a dataset can be compared."""

    kinds: Labels
    """The model's kinds of defect; empty unless the dataset names one of them too."""
    multi_label: bool
    min_confidence: float

    @classmethod
    def of(cls, manifest: Manifest, observations: Sequence[Observation], min_confidence: float) -> "Naming":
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
class Classes:
    results: tuple[ClassResult, ...]
    confusion: Confusion
    """Several kinds on one tablet are a row or a column of their own."""

    @classmethod
    def of(cls, observations: Sequence[Observation], naming: Naming, manifest: Manifest) -> "Classes":
        actual = [naming.actual(each.sample.labels) for each in observations]
        predicted = [naming.predicted(each) for each in observations]
        learnt = (image for image in manifest.seen if image.role in ("trained", "taught"))
        trained_on = Counter(label for image in learnt for label in naming.actual(image.labels))

        def result(label: str) -> ClassResult:
            counts = Counts.of([label in each for each in predicted], [label in each for each in actual])
            unclassified = sum(
                label in truth and not said for truth, said in zip(actual, predicted, strict=True)
            )
            return ClassResult(label, trained_on[label], counts, wilson(unclassified, counts.positives))

        occurring = {*actual, *predicted, *((kind,) for kind in naming.kinds or (DEFECTIVE,))} - {
            (),
            (NORMAL,),
        }
        labels = (NORMAL, *sorted({label for each in occurring for label in each}))
        names = (NORMAL, *map(joined, sorted(occurring, key=lambda each: (len(each), each))))
        confusion = Confusion.of(names, map(joined, actual), (joined(each) or None for each in predicted))
        return cls(tuple(map(result, labels)), confusion)

    @property
    def macro_f1(self) -> float | None:
        return macro_f1(each.counts for each in self.results)

    def to_json(self) -> dict[str, Any]:
        classes = [each.to_json() for each in self.results]
        return {"classes": classes, "macro_f1": self.macro_f1, "confusion": asdict(self.confusion)}
