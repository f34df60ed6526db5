"""What `evaluate` returns: a run for each model and dataset, and the comparisons between them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

from pvedge.backends import BackendInfo
from pvedge.data.loader import Loader
from pvedge.evaluation.classes import ClassificationReport, ClassMapping, LabelIssue, find_label_issues
from pvedge.evaluation.metrics import Metrics, TabletGroups
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.requirements import Requirement, RequirementCheck
from pvedge.evaluation.source import DatasetSplit, groups_of
from pvedge.evaluation.statistics import Comparison, compare, holm
from pvedge.model import Manifest

DROPS = ("accuracy", "precision", "recall", "f1", "auroc")


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """One model on one dataset. Every figure is over the photos that the model has not seen.

    Attributes:
        model: The model's path.
        digest: The SHA-256 of all in the model that decides a verdict.
        manifest: The model's labels, thresholds and history.
        backend: What ran the model, and where.
        data: The dataset and its split.
        loader: How the photos were read.
        observations: Each photo's label and verdict, including the photos that the model has seen.
        columns: What the results are broken down by.
        class_mapping: The classes that the model and the dataset have in common.
        requirements: What was given as `require`.
        confidence: The level of each one-sided bound.

    Example:
        >>> run = pvedge.evaluate("aspirin.pvedge", "photos").runs[0]
        >>> print(run.metrics["escape"].high, run.metrics["false_alarm"].value)
    """

    model: str
    digest: str
    manifest: Manifest = field(repr=False)
    backend: BackendInfo
    data: DatasetSplit
    loader: Loader
    observations: tuple[Observation, ...] = field(repr=False)
    columns: tuple[str, ...]
    class_mapping: ClassMapping
    requirements: tuple[Requirement, ...]
    confidence: float

    @property
    def threshold(self) -> float:
        """The score from which a tablet is defective."""
        return self.manifest.thresholds.defective

    @cached_property
    def unseen(self) -> list[Observation]:
        """The photos that the figures are made from."""
        return [each for each in self.observations if not each.seen]

    @property
    def left_out(self) -> list[Observation]:
        """The photos that the model has seen."""
        return [each for each in self.observations if each.seen]

    @property
    def retakes(self) -> list[Observation]:
        """The unseen photos that came out `retake`."""
        return [each for each in self.unseen if each.verdict == "retake"]

    @cached_property
    def metrics(self) -> Metrics:
        """The error rates and the paper's metrics, as in `metrics["escape"]`."""
        return Metrics(self.unseen, self.threshold)

    @cached_property
    def classes(self) -> ClassificationReport:
        """Recall, precision and F1 for each class, and the confusion matrix."""
        return ClassificationReport.of(self.unseen, self.class_mapping, self.manifest)

    @cached_property
    def tablets(self) -> TabletGroups:
        """The unseen photos, grouped by physical tablet."""
        return TabletGroups.of(self.unseen)

    @cached_property
    def checks(self) -> list[RequirementCheck]:
        """Each requirement, and whether the tablets prove it."""
        return [each.check(self.tablets, self.threshold) for each in self.requirements]

    @cached_property
    def label_issues(self) -> list[LabelIssue]:
        """The labels that look wrong. Seen photos are included: a wrong label does most harm in training."""
        return find_label_issues(self.observations, self.class_mapping, self.threshold)

    def breakdown(self, column: str, observations: Sequence[Observation] | None = None) -> dict[str, Metrics]:
        """Compute the metrics for each value of a column.

        Args:
            column: A CSV column, "subfolder" or "label".
            observations: The photos to count. By default, the unseen ones.

        Returns:
            The metrics by value, sorted. Photos without a value are under "".

        Example:
            >>> for label, metrics in run.breakdown("label").items():
            ...     print(label, metrics["escape"])
        """
        groups = defaultdict(list)
        for each in self.unseen if observations is None else observations:
            groups[groups_of(each.sample).get(column, "")].append(each)
        return {value: Metrics(groups[value], self.threshold) for value in sorted(groups)}

    def to_json(self) -> dict[str, Any]:
        """Convert the run to plain data.

        Returns:
            Its line of `pvedge evaluate --json`, without the comparisons with other runs.

        Example:
            >>> print(run.to_json()["counts"])
        """
        return {
            "model": self.model,
            "data": self.data.path,
            "split": self.data.split,
            **self.metrics.to_json(),
            "threshold": self.threshold,
            "model_digest": self.digest,
            "backend": self.backend.name,
            "device": self.backend.device,
            **self.classes.to_json(),
            "groups": {column: self._groups_json(column) for column in self.columns},
            "requirements": [asdict(check) for check in self.checks],
            "left_out": [{"source": each.sample.name, **vars(each.seen)} for each in self.left_out],
            "retakes": [
                {"source": each.sample.name, "cause": each.cause, "reason": each.reason}
                for each in self.retakes
            ],
            "label_check": [
                {"source": each.observation.sample.name, "label": each.observation.label}
                | {"suggested": each.suggested, "score": each.observation.score}
                for each in self.label_issues
            ],
        }

    def _groups_json(self, column: str) -> dict[str, Any]:
        return {
            value: {name: asdict(getattr(metrics, name)) for name in ("escape", "false_alarm", "counts")}
            | {name: asdict(getattr(metrics.counts, name)) for name in ("recall", "false_reject")}
            for value, metrics in self.breakdown(column).items()
        }


@dataclass(frozen=True)
class ModelPair:
    """Two models on the photos of one dataset that neither has seen."""

    a: Run
    b: Run
    photos: int
    comparison: Comparison
    mcnemar_holm: float
    bootstrap_holm: float

    def to_json(self) -> dict[str, Any]:
        corrected = {"mcnemar_holm": self.mcnemar_holm, "bootstrap_holm": self.bootstrap_holm}
        return {
            "a": self.a.model,
            "b": self.b.model,
            "photos": self.photos,
            **asdict(self.comparison),
            **corrected,
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found.

    Attributes:
        runs: Each model on the first dataset, then each on the next.

    Example:
        >>> for run in pvedge.evaluate(["old.pvedge", "new.pvedge"], "photos").runs:
        ...     print(run.model, run.metrics["escape"])
    """

    runs: tuple[Run, ...]

    @property
    def passed(self) -> bool:
        """Whether every model meets every requirement on every dataset."""
        return all(check.met for run in self.runs for check in run.checks)

    @cached_property
    def pairs(self) -> list[ModelPair]:
        """Every two models on each dataset. Holm's correction is over the pairs of one dataset."""
        datasets = dict.fromkeys(run.data for run in self.runs)
        return [pair for data in datasets for pair in _pairs([run for run in self.runs if run.data == data])]

    def drop(self, run: Run) -> dict[str, float | None]:
        """Compare a run with the same model's run on the first dataset.

        Args:
            run: One of `runs`.

        Returns:
            How much lower each of the paper's metrics is, or None if undefined. Empty for the first dataset.

        Example:
            >>> print(evaluation.drop(evaluation.runs[-1])["recall"])
        """
        first = next(each for each in self.runs if each.model == run.model)
        values = {
            name: (first.metrics[name].value, run.metrics[name].value) for name in DROPS if run is not first
        }
        return {
            name: None if was is None or now is None else was - now for name, (was, now) in values.items()
        }

    def to_json(self) -> list[dict[str, Any]]:
        """Convert the evaluation to plain data.

        Returns:
            The lines that `pvedge evaluate --json` prints: one for each run.

        Example:
            >>> print(evaluation.to_json()[0]["auroc"])
        """
        return [
            run.to_json()
            | {"comparisons": [pair.to_json() for pair in self.pairs if run in (pair.a, pair.b)]}
            | {"drop": self.drop(run) or None}
            for run in self.runs
        ]


def _pairs(runs: Sequence[Run]) -> list[ModelPair]:
    couples = list(combinations(runs, 2))
    compared = [_compare(a, b) for a, b in couples]
    mcnemar = holm([comparison.mcnemar_p for _, comparison in compared])
    bootstrap = holm([comparison.bootstrap_p for _, comparison in compared])
    return [
        ModelPair(*couple, *result, *corrected)
        for couple, result, *corrected in zip(couples, compared, mcnemar, bootstrap, strict=True)
    ]


def _compare(a: Run, b: Run) -> tuple[int, Comparison]:
    both = [(x, y) for x, y in zip(a.observations, b.observations, strict=True) if not (x.seen or y.seen)]
    flagged = [x.rank >= a.threshold for x, _ in both], [y.rank >= b.threshold for _, y in both]
    return len(both), compare(*flagged, [x.sample.defective for x, _ in both])
