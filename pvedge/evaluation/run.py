"""One model on one dataset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from pvedge.backends import BackendInfo
from pvedge.data.loader import Loader
from pvedge.evaluation.classes import Classes, Naming
from pvedge.evaluation.groups import groups_of
from pvedge.evaluation.label_check import Suspect, suspects
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.observation import Observation
from pvedge.evaluation.requirements import Check, Requirement
from pvedge.evaluation.source import Data
from pvedge.evaluation.tablets import Tablets
from pvedge.model import Manifest


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """Every figure here is over the photos that the model has not seen.

    >>> run.metrics["escape"].high, run.metrics["false_alarm"].value  # doctest: +SKIP
    """

    model: str
    digest: str
    manifest: Manifest = field(repr=False)
    backend: BackendInfo
    data: Data
    loader: Loader
    observations: tuple[Observation, ...] = field(repr=False)
    """Seen or not."""
    columns: tuple[str, ...]
    naming: Naming
    requirements: tuple[Requirement, ...]
    confidence: float

    @property
    def threshold(self) -> float:
        return self.manifest.thresholds.defective

    @cached_property
    def unseen(self) -> list[Observation]:
        return [each for each in self.observations if not each.seen]

    @property
    def left_out(self) -> list[Observation]:
        return [each for each in self.observations if each.seen]

    @property
    def retakes(self) -> list[Observation]:
        return [each for each in self.unseen if each.verdict == "retake"]

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.unseen, self.threshold)

    @cached_property
    def classes(self) -> Classes:
        return Classes.of(self.unseen, self.naming, self.manifest)

    @cached_property
    def tablets(self) -> Tablets:
        return Tablets.of(self.unseen)

    @cached_property
    def checks(self) -> list[Check]:
        return [each.check(self.tablets, self.threshold) for each in self.requirements]

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Seen photos are checked too: a wrong label does most harm in training."""
        return suspects(self.observations, self.naming, self.threshold)

    def breakdown(self, column: str, observations: Sequence[Observation] | None = None) -> dict[str, Metrics]:
        """The metrics for each value of `column`."""
        groups = defaultdict(list)
        for each in self.unseen if observations is None else observations:
            groups[groups_of(each.sample).get(column, "")].append(each)
        return {value: Metrics(groups[value], self.threshold) for value in sorted(groups)}

    def to_json(self) -> dict[str, Any]:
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
                for each in self.suspects
            ],
        }

    def _groups_json(self, column: str) -> dict[str, Any]:
        return {
            value: {name: asdict(getattr(metrics, name)) for name in ("escape", "false_alarm", "counts")}
            | {name: asdict(getattr(metrics.counts, name)) for name in ("recall", "false_reject")}
            for value, metrics in self.breakdown(column).items()
        }
