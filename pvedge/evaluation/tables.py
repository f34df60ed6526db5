"""The summary and the tables that the terminal and the report both show, as text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pvedge.evaluation.classes import ClassificationReport
from pvedge.evaluation.metrics import AT_THRESHOLD, BY_VERDICT, TITLES, Metrics
from pvedge.evaluation.results import DROPS, Evaluation, ModelPair
from pvedge.evaluation.statistics import Counts, Estimate
from pvedge.model.evidence import Tally

LOT_SIZE = 10_000
DEFECT_RATE = 0.01
_STRAY_SHARE = 0.1  # Of photos with a second tablet, or something like one, in view.

_PAPER = "The paper's metrics, at the threshold"


@dataclass(frozen=True)
class ErrorStatement:
    """Escapes or false alarms, as a sentence and a rate."""

    headline: str
    rate: Estimate
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline}." if self.rate.value is None else f"{self.headline}, or {self.rate}."


@dataclass(frozen=True)
class ErrorSummary:
    """A run's escapes and false alarms in plain words, and what they would come to in production."""

    metrics: Metrics

    @property
    def escapes(self) -> ErrorStatement:
        metrics, tally = self.metrics, self.metrics.defective_photos
        if not tally.total:
            return ErrorStatement("No photo is defective, so nothing is known about escapes", metrics.escape)
        share = f"{metrics.escape_count:,} of {tally.total:,} defective {self._noun}"
        return ErrorStatement(
            f"Escapes: {share} came out normal", metrics.escape, _not_normal("Caught", tally)
        )

    @property
    def false_alarms(self) -> ErrorStatement:
        metrics, tally = self.metrics, self.metrics.normal_photos
        if not tally.total:
            return ErrorStatement(
                "No photo is good, so nothing is known about false alarms", metrics.false_alarm
            )
        share = f"{metrics.false_alarm_count:,} of {tally.total:,} good {self._noun}"
        headline = f"False alarms: {share} did not come out normal"
        return ErrorStatement(headline, metrics.false_alarm, _not_normal("Stopped", tally))

    @property
    def in_production(self) -> str:
        escape, false_alarm = self.metrics.escape, self.metrics.false_alarm
        if escape.value is None or false_alarm.value is None:
            return ""
        defects, good = LOT_SIZE * DEFECT_RATE, LOT_SIZE * (1 - DEFECT_RATE)
        text = (
            f"If {DEFECT_RATE:.0%} of {LOT_SIZE:,} {self._noun} are defective, "
            f"expect {_about(escape, defects)} of those {defects:.0f} to escape, "
            f"and {_about(false_alarm, good)} false alarms."
        )
        caught, alarms = defects * (1 - escape.value), good * false_alarm.value
        if caught and alarms:
            text += f" About {caught / (caught + alarms):.0%} of what is stopped would be defective."
        return text

    @cached_property
    def _noun(self) -> str:
        """The noun for what is counted: "tablets", unless there are trays or several photos of a tablet."""
        photos = self.metrics.observations
        named = [each.sample.tablet for each in photos if each.sample.tablet]
        trays = sum(each.tablets > 1 for each in photos) > _STRAY_SHARE * len(photos)
        return "photos" if trays or len(set(named)) < len(named) else "tablets"


def _not_normal(lead: str, tally: Tally) -> str:
    counts = {"defective": tally.defective, "review": tally.review, "retake": tally.retake}
    verdicts = ", ".join(f"{count:,} as {verdict}" for verdict, count in counts.items() if count)
    return verdicts and f"{lead}: {verdicts}."


def _about(rate: Estimate, count: float) -> str:
    assert rate.value is not None
    most = math.ceil(count * rate.high)  # Rounding could promise "up to 0".
    if not rate.value:
        return f"up to {most:,}"
    return f"about {count * rate.value:,.0f} ({count * rate.low:,.0f} to {most:,})"


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    words: int = 1
    """How many columns, from the left, hold words and not numbers."""
    caption: str = ""
    """What the table counts by, where that is not the verdict."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def rates_table(metrics: Metrics) -> Table:
    return _estimates_table("by verdict", BY_VERDICT, metrics)


def paper_table(metrics: Metrics) -> Table:
    return _estimates_table("metric", AT_THRESHOLD, metrics, paper_counts(metrics.counts, metrics.threshold))


def paper_counts(counts: Counts, threshold: float) -> str:
    cells = f"tp {counts.tp:,}, fn {counts.fn:,}, fp {counts.fp:,}, tn {counts.tn:,}"
    return f"{_PAPER} (score >= {threshold:.4g}; a retake is an error): {cells}."


def classes_table(classes: ClassificationReport) -> Table:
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
    rows.append(["macro mean", *[""] * 6, percent(classes.macro_f1)])
    return Table(header, rows, caption=f"{_PAPER}, for each class against the rest.")


def breakdown_table(column: str, groups: Mapping[str, Metrics]) -> Table:
    def row(value: str, metrics: Metrics) -> list[str]:
        counts, tallies = metrics.counts, (metrics.defective_photos, metrics.normal_photos)
        return [
            value or "(blank)",
            *_share(metrics.escape_count, counts.positives, metrics.escape),
            *_share(metrics.false_alarm_count, counts.negatives, metrics.false_alarm),
            f"{sum(each.review for each in tallies):,}",
            f"{sum(each.retake for each in tallies):,}",
            percent(counts.recall.value),
            percent(counts.false_reject.value),
        ]

    header = [
        column,
        "escapes",
        "rate",
        "false alarms",
        "rate",
        "review",
        "retake",
        "recall",
        "false rejects",
    ]
    caption = "Recall and false rejects are the paper's, at the threshold."
    return Table(header, [row(*group) for group in groups.items()], caption=caption)


def overview_table(evaluation: Evaluation) -> Table:
    return _runs_table(evaluation, ("escape", "false_alarm"))


def paper_overview_table(evaluation: Evaluation) -> Table:
    return _runs_table(evaluation, ("recall", "false_reject", "f1"), f"{_PAPER}.")


def pairs_table(evaluation: Evaluation) -> Table:
    header = ["A", "B", "data", "only A right", "only B right", "McNemar p", "Holm", "F1 of A - B", "Holm"]
    rows = [_pair_row(pair) for pair in evaluation.pairs]
    return Table(header, rows, words=3, caption="The paper's tests, at each model's threshold.")


def drops_table(evaluation: Evaluation) -> Table:
    """Each model on each later dataset, with the change from the first in points."""
    rows = [
        [run.model, str(run.data), *(_fallen(run.metrics[name].value, fall) for name, fall in drop.items())]
        for run in evaluation.runs
        if (drop := evaluation.drop(run))
    ]
    header = ["model", "data", *(f"{TITLES[name]} (drop)" for name in DROPS)]
    return Table(header, rows, words=2, caption=f"{_PAPER}, and the points lost from the first dataset.")


def _estimates_table(heading: str, titles: Mapping[str, str], metrics: Metrics, caption: str = "") -> Table:
    rows = [[title, percent(metrics[name].value), _interval(metrics[name])] for name, title in titles.items()]
    return Table([heading, "value", "95% interval"], rows, caption=caption)


def _runs_table(evaluation: Evaluation, names: Sequence[str], caption: str = "") -> Table:
    rows = [
        [run.model, str(run.data), f"{len(run.unseen):,}", *(str(run.metrics[name]) for name in names)]
        for run in evaluation.runs
    ]
    header = ["model", "data", "photos", *(TITLES[name] for name in names)]
    return Table(header, rows, words=2, caption=caption)


def _interval(estimate: Estimate) -> str:
    return "-" if estimate.value is None else f"{estimate.low:.1%} to {estimate.high:.1%}"


def _share(count: int, total: int, estimate: Estimate) -> tuple[str, str]:
    return (f"{count:,} of {total:,}", str(estimate)) if total else ("-", "-")


def _fallen(value: float | None, drop: float | None) -> str:
    return percent(value) + ("" if drop is None else f" ({100 * drop:.1f})")


def _pair_row(pair: ModelPair) -> list[str]:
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
