"""`pvedge evaluate`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pvedge import evaluation
from pvedge._internal.files import check_output
from pvedge.cli import options
from pvedge.cli.output import counted, note, print_facts, print_json, print_table, printable
from pvedge.data.samples import SPLITS
from pvedge.errors import PvedgeError
from pvedge.evaluation import Evaluation, Run, tables
from pvedge.evaluation.metrics import CONFIDENCE
from pvedge.evaluation.source import EVERY_SPLIT
from pvedge.evaluation.tables import ErrorSummary

_NAMED_AT_MOST = 10

confidence = click.option(
    "--confidence", default=CONFIDENCE, metavar="LEVEL", help="Of each one-sided bound."
)
split_choice = click.Choice([*SPLITS, EVERY_SPLIT])


@click.command()
@options.models
@click.option(
    "--data",
    required=True,
    multiple=True,
    metavar="DATA",
    type=options.PATH,
    help="A folder, a zip or a CSV. Repeat to compare with the first.",
)
@click.option("--split", type=split_choice, help="The part of DATA to use.  [default: the most held-out]")
@click.option("--report", metavar="FILE.html", type=options.PATH, help="Write a self-contained report.")
@click.option("--predictions", metavar="FILE.csv", type=options.PATH, help="Write a row for each photo.")
@click.option("--require", multiple=True, metavar="TEST", help="Exit 1 unless proven, as 'escape<=0.05'.")
@confidence
@click.option("--record", is_flag=True, help="Store the evidence in the model file.")
@click.option("--by", multiple=True, metavar="COLUMN", help="Break down by a CSV column, subfolder or label.")
@click.option(
    "--min-confidence", default=0.0, metavar="P", help="A top probability under P is not classified."
)
@options.measuring
def evaluate(
    models: tuple[Path, ...],
    data: tuple[Path, ...],
    report: Path | None,
    predictions: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Measure models on labelled photos that they have not seen.

    An escape is a defective photo that comes out normal. A false alarm is a good photo that does not. The
    PharmaVision paper's metrics follow. Several models are compared in pairs.

    Exits 1 if a requirement is not proven.
    """
    for output in filter(None, (report, predictions)):
        check_output(output, *models, *data)
    if report and report == predictions:
        raise PvedgeError(f"the report and the predictions would both go to {report}: give two names")
    result = evaluation.evaluate(models, data, progress=True, **choices)
    for text in dict.fromkeys(text for run in result.runs for text in run.data.notes):
        note(text)
    if choices["record"]:
        note(f"Recorded the evidence in {', '.join(map(str, models))}.")
    try:  # Write and print both: a closed pipe must not cost the files, nor a full disk the figures.
        _write(result, report, predictions)
    finally:
        if as_json:
            for line in result.to_json():
                print_json(line)
        else:
            _print(result)
    sys.exit(not result.passed)


def _write(result: Evaluation, report: Path | None, predictions: Path | None) -> None:
    if predictions:
        evaluation.write_predictions(result, predictions)
        note(f"Wrote {predictions}.")
    if report:
        from pvedge.evaluation.report import write_report

        write_report(result, report, progress=True)
        note(f"Wrote {report}.")


def _print(result: Evaluation) -> None:
    for index, run in enumerate(result.runs):
        click.echo("\n" * bool(index), nl=False)
        _print_run(run)
    if len(result.runs) > 1:
        for table in (
            tables.overview_table,
            tables.paper_overview_table,
            tables.pairs_table,
            tables.drops_table,
        ):
            _print_table(table(result))
    for run in result.runs:
        for check in run.checks:
            where = f"{run.model} on {run.data}: " if len(result.runs) > 1 else ""
            click.secho(f"\n{printable(where)}{check}", fg="green" if check.met else "red", bold=True)


def _print_run(run: Run) -> None:
    metrics, summary = run.metrics, ErrorSummary(run.metrics)
    counts, thresholds = metrics.counts, run.manifest.thresholds
    speed = f", {metrics.mean_ms:.1f} ms a photo" if metrics.mean_ms else ""
    print_facts(
        [
            ("model", run.model),
            ("threshold", f"{thresholds.defective:.4g}; review from {thresholds.review:.4g}"),
            ("data", f"{run.data}: {counted(counts.total, 'unseen photo')}"),
            ("backend", f"{run.backend.name} on {run.backend.device}{speed}"),
        ]
    )
    click.echo()
    for error_rate in (summary.escapes, summary.false_alarms):
        click.echo(f"{click.style(str(error_rate), bold=True)} {error_rate.detail}".rstrip())
    if summary.in_production:
        click.echo(summary.in_production)
    _print_table(tables.rates_table(metrics))
    for column in run.columns:
        _print_table(tables.breakdown_table(column, run.breakdown(column)))
    _print_table(tables.paper_table(metrics))
    _print_table(tables.classes_table(run.classes))
    _print_photos("Retakes", [(each.sample.name, f"{each.cause}: {each.reason}") for each in run.retakes])
    _print_photos("Seen before, so left out", [(each.sample.name, str(each.seen)) for each in run.left_out])
    _print_photos("Labels to check", [(each.observation.sample.name, str(each)) for each in run.label_issues])


def _print_table(table: tables.Table) -> None:
    if table.rows:
        click.echo()
        if table.caption:
            click.secho(table.caption, dim=True)
        print_table(table.header, table.rows, left=table.words)


def _print_photos(title: str, photos: Sequence[tuple[str, str]]) -> None:
    if not photos:
        return
    click.secho(f"\n{title}: {len(photos):,}", bold=True)
    for name, remark in photos[:_NAMED_AT_MOST]:
        click.echo(f"  {printable(name)}  {click.style(printable(remark), dim=True)}")
    if len(photos) > _NAMED_AT_MOST:
        click.echo(f"  and {len(photos) - _NAMED_AT_MOST:,} more, which --json lists")
