"""The tables that the terminal and the report both show, as text."""

from collections.abc import Mapping
from dataclasses import dataclass

from pvedge.evaluation.classes import Classes
from pvedge.evaluation.metrics import TITLES, Metrics
from pvedge.evaluation.results import DROPS, Evaluation, Pair
from pvedge.statistics import Estimate

_OVERVIEW = ("recall", "false_reject", "f1")


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    words: int = 1
    """How many columns, from the left, hold words and not numbers."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def metrics_table(metrics: Metrics) -> Table:
    rows = [[title, percent(metrics[name].value), _interval(metrics[name])] for name, title in TITLES.items()]
    return Table(["metric", "value", "95% interval"], rows)


def classes_table(classes: Classes) -> Table:
    rows = [
        [
            each.label,
            *(f"{count:,}" for count in (each.found, each.trained_on, each.labelled)),
            *(
                percent(rate.value)
                for rate in (each.not_classified, each.counts.recall, each.counts.precision)
            ),
            percent(each.counts.f1.value),
        ]
        for each in classes.results
    ]
    header = ["class", "found", "trained on", "labelled", "not classified", "recall", "precision", "F1"]
    return Table(header, [*rows, ["macro mean", *[""] * 6, percent(classes.macro_f1)]])


def breakdown_table(column: str, groups: Mapping[str, Metrics]) -> Table:
    def row(value: str, metrics: Metrics) -> list[str]:
        counts, tallies = metrics.counts, (metrics.defective_photos, metrics.normal_photos)
        return [
            value or "(blank)",
            *_share(counts.tp, counts.positives, counts.recall),
            *_share(counts.fp, counts.negatives, counts.false_reject),
            f"{sum(each.review for each in tallies):,}",
            f"{sum(each.retake for each in tallies):,}",
        ]

    header = [column, "caught", "recall", "good rejected", "false rejects", "review", "retake"]
    return Table(header, [row(*group) for group in groups.items()])


def overview_table(evaluation: Evaluation) -> Table:
    rows = [
        [run.model, str(run.data), f"{len(run.unseen):,}", *(str(run.metrics[name]) for name in _OVERVIEW)]
        for run in evaluation.runs
    ]
    return Table(["model", "data", "photos", *(TITLES[name] for name in _OVERVIEW)], rows, words=2)


def pairs_table(evaluation: Evaluation) -> Table:
    header = ["A", "B", "data", "only A right", "only B right", "McNemar p", "Holm", "F1 of A - B", "Holm"]
    return Table(header, [_pair_row(pair) for pair in evaluation.pairs], words=3)


def drops_table(evaluation: Evaluation) -> Table:
    """Each model on each later dataset, with the change from the first in points."""
    rows = [
        [run.model, str(run.data), *(_fallen(run.metrics[name].value, fall) for name, fall in drop.items())]
        for run in evaluation.runs
        if (drop := evaluation.drop(run))
    ]
    return Table(["model", "data", *(f"{TITLES[name]} (drop)" for name in DROPS)], rows, words=2)


def _interval(estimate: Estimate) -> str:
    return "-" if estimate.value is None else f"{estimate.low:.1%} to {estimate.high:.1%}"


def _share(count: int, total: int, estimate: Estimate) -> tuple[str, str]:
    return (f"{count:,} of {total:,}", str(estimate)) if total else ("-", "-")


def _fallen(value: float | None, drop: float | None) -> str:
    return percent(value) + ("" if drop is None else f" ({100 * drop:.1f})")


def _pair_row(pair: Pair) -> list[str]:
    test, gap = pair.comparison, pair.comparison.f1_difference
    points = (
        "-"
        if gap.value is None
        else f"{100 * gap.value:+.1f} ({100 * gap.low:+.1f} to {100 * gap.high:+.1f})"
    )
    return [
        *(pair.a.model, pair.b.model, str(pair.a.data), f"{test.only_a_right:,}", f"{test.only_b_right:,}"),
        *(f"{test.mcnemar_p:.2g}", f"{pair.mcnemar_holm:.2g}", points, f"{pair.bootstrap_holm:.2g}"),
    ]
