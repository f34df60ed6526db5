"""A run's tables over its unseen photos, or over all of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pvedge.data import NORMAL
from pvedge.evaluation import Run, tables
from pvedge.evaluation.classes import Classes
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.observation import Observation
from pvedge.results.decision import WORST_FIRST, Verdict

NOT_CLASSIFIED = "not classified"


@dataclass(frozen=True)
class Cell:
    count: int
    share: float
    """Of its row."""
    tone: str
    filter: Mapping[str, str]
    """The fields of the photos that it opens."""


@dataclass(frozen=True)
class Matrix:
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Cell]]


@dataclass(frozen=True)
class Scope:
    name: str
    metrics: Metrics
    verdicts: Matrix
    kinds: Matrix | None
    """Only where it says more than `verdicts`."""
    classes: tables.Table
    breakdowns: Sequence[tables.Table]


def scopes(run: Run) -> list[Scope]:
    unseen = _scope("unseen", run, run.metrics)
    return (
        [unseen, _scope("all", run, Metrics(run.observations, run.threshold))] if run.left_out else [unseen]
    )


def _scope(name: str, run: Run, metrics: Metrics) -> Scope:
    photos = metrics.observations
    classes = Classes.of(photos, run.naming, run.manifest)
    return Scope(
        name,
        metrics,
        _verdicts(photos),
        _kinds(classes) if run.naming.kinds or run.naming.min_confidence else None,
        tables.classes_table(classes),
        [tables.breakdown_table(column, run.breakdown(column, photos)) for column in run.columns],
    )


def _verdicts(photos: Sequence[Observation]) -> Matrix:
    counts, totals = Counter((each.label, each.verdict) for each in photos), Counter(e.label for e in photos)
    columns = WORST_FIRST[::-1]

    def cell(label: str, verdict: Verdict) -> Cell:
        tone = "right" if (verdict == "normal") == (label == NORMAL) else "wrong"
        count = counts[label, verdict]
        return Cell(count, count / totals[label], tone, {"label": label, "verdict": verdict})

    labels = sorted(totals, key=lambda label: (label != NORMAL, label))
    return Matrix(columns, {label: [cell(label, verdict) for verdict in columns] for label in labels})


def _kinds(classes: Classes) -> Matrix:
    confusion = classes.confusion
    rows = {}
    for actual, classified, rest in zip(
        confusion.labels, confusion.rows, confusion.unclassified, strict=True
    ):
        if total := sum(classified) + rest:
            rows[actual] = [
                Cell(count, count / total, _tone(actual, found), {"actual": actual, "found": found})
                for found, count in zip((*confusion.labels, ""), (*classified, rest), strict=True)
            ]
    return Matrix((*confusion.labels, NOT_CLASSIFIED), rows)


def _tone(actual: str, found: str) -> str:
    return "right" if found == actual else "wrong" if found else "held"
