"""Several runs side by side: models against each other, and datasets against the first."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from pvedge.evaluation.run import Run
from pvedge.evaluation.statistics import Comparison, compare, holm

DROPS = ("accuracy", "precision", "recall", "f1", "auroc")


@dataclass(frozen=True)
class Pair:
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
    """What `evaluate` found."""

    runs: tuple[Run, ...]
    """Each model on the first dataset, then each on the next."""

    @property
    def passed(self) -> bool:
        """Whether every model meets every requirement on every dataset."""
        return all(check.met for run in self.runs for check in run.checks)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every two models on each dataset. Holm's correction is over the pairs of one dataset."""
        datasets = dict.fromkeys(run.data for run in self.runs)
        return [pair for data in datasets for pair in _pairs([run for run in self.runs if run.data == data])]

    def drop(self, run: Run) -> dict[str, float | None]:
        """How far the paper's metrics lie under the same model's on the first dataset; empty for that one."""
        first = next(each for each in self.runs if each.model == run.model)
        values = {
            name: (first.metrics[name].value, run.metrics[name].value) for name in DROPS if run is not first
        }
        return {
            name: None if was is None or now is None else was - now for name, (was, now) in values.items()
        }

    def to_json(self) -> list[dict[str, Any]]:
        """The lines that `--json` prints: one for each run."""
        return [
            run.to_json()
            | {"comparisons": [pair.to_json() for pair in self.pairs if run in (pair.a, pair.b)]}
            | {"drop": self.drop(run) or None}
            for run in self.runs
        ]


def _pairs(runs: Sequence[Run]) -> list[Pair]:
    couples = list(combinations(runs, 2))
    compared = [_compare(a, b) for a, b in couples]
    mcnemar = holm([comparison.mcnemar_p for _, comparison in compared])
    bootstrap = holm([comparison.bootstrap_p for _, comparison in compared])
    return [
        Pair(*couple, *result, *corrected)
        for couple, result, *corrected in zip(couples, compared, mcnemar, bootstrap, strict=True)
    ]


def _compare(a: Run, b: Run) -> tuple[int, Comparison]:
    both = [(x, y) for x, y in zip(a.observations, b.observations, strict=True) if not (x.seen or y.seen)]
    flagged = [x.rank >= a.threshold for x, _ in both], [y.rank >= b.threshold for _, y in both]
    return len(both), compare(*flagged, [x.sample.defective for x, _ in both])
