"""`pvedge log`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

import click

from pvedge.cli import options
from pvedge.cli.output import counted, note, print_facts, print_json, printable
from pvedge.cli.watch import RecordTable, short_time
from pvedge.data.samples import first_few
from pvedge.station.log import InspectionLog, LogSummary, ReviewDecision
from pvedge.station.pictures import picture_folder
from pvedge.station.records import Record

_MOST_SHOWN = 10


@click.command()
@click.argument("path", metavar="FILE.db", type=options.PATH)
@click.option("--since", metavar="TIME", help="From a date or time (UTC by default), or an age such as 8h.")
@click.option("--until", metavar="TIME", help="Up to, and without, this one.")
@click.option("--lot", help="Only this lot.")
@click.option("--list", "listing", is_flag=True, help="List the records.")
@click.option("--undecided", is_flag=True, help="List the reviews that wait for a decision.")
@click.option("--csv", metavar="FILE.csv", type=options.PATH, help="Write the records to a spreadsheet.")
@click.option(
    "--decide",
    type=(int, click.Choice(["accept", "reject"])),
    metavar="ID accept|reject",
    help="Record a person's decision on a review.",
)
@click.option("--by", "person", metavar="NAME", help="Who decides.  [default: the logged-in user]")
@click.option("--note", "remark", metavar="TEXT", help="Why.")
@options.as_json
def log(
    path: Path,
    listing: bool,
    undecided: bool,
    csv: Path | None,
    decide: tuple[int, Literal["accept", "reject"]] | None,
    person: str | None,
    remark: str | None,
    as_json: bool,
    **selection: Any,
) -> None:
    """Summarise a station's log, export it, or decide on a review. The station may be running."""
    if decide and (listing or undecided or csv or any(selection.values())):
        raise click.UsageError("--decide goes only with --by, --note and --json.")
    if not decide and (person or remark):
        raise click.UsageError("--by and --note go only with --decide.")
    with InspectionLog(path) as opened:
        if decide:
            _print_decision(decide[0], opened.decide(*decide, person=person, note=remark), as_json)
            return
        if csv:
            opened.write_csv(csv, undecided=undecided, **selection)
            note(f"Wrote {csv}")
        if listing or undecided:
            _print_records(opened.records(undecided=undecided, **selection), path, as_json)
        elif as_json:
            print_json(opened.summary(**selection).to_json())
        else:
            print_facts(_facts(opened.summary(**selection)))


def _print_decision(record_id: int, made: ReviewDecision, as_json: bool) -> None:
    if as_json:
        print_json({"id": record_id, **vars(made)})
    else:
        click.echo(f"record {record_id}: {_describe(made)}")


def _describe(made: ReviewDecision) -> str:
    return printable(f"{made.decision}ed by {made.person}" + (f" ({made.note})" if made.note else ""))


def _print_records(
    records: Iterable[tuple[Record, ReviewDecision | None]], path: Path, as_json: bool
) -> None:
    table, count = RecordTable(), 0
    for record, made in records:
        count += 1
        if as_json:
            print_json(record.to_json() | {"decision": made and vars(made)})
        elif made:
            table.print(record, f"  {_describe(made)}")
        elif record.verdict == "review" and record.picture:
            table.print(record, f"  see {printable(str(picture_folder(path) / record.picture))}")
        else:
            table.print(record)
    note(counted(count, "record"))


def _facts(summary: LogSummary) -> Iterator[tuple[str, str]]:
    yield "parts", f"{summary.parts:,}, with {counted(summary.tablets, 'tablet')}"
    if summary.first and summary.last:
        yield "period", f"{short_time(summary.first)} to {short_time(summary.last)} UTC"
        yield from _verdict_facts(summary)
        if summary.causes:
            yield "causes", ", ".join(f"{count:,} {cause}" for cause, count in summary.causes.items())
        yield "model", first_few(digest[:12] for digest in summary.model_digests)
    if summary.lots:
        yield "lot", first_few(summary.lots)
    if summary.skipped:
        yield "skipped", f"{counted(summary.skipped, 'live frame')}, never inspected"
    if earlier := summary.events[:-_MOST_SHOWN]:
        yield "events", f"{len(earlier):,} earlier ones are in --json"
    for event in summary.events[-_MOST_SHOWN:]:
        yield event.kind, f"{short_time(event.time)}  {event.message}"


def _verdict_facts(summary: LogSummary) -> Iterator[tuple[str, str]]:
    width = len(f"{summary.parts:,}")
    reviews = ", ".join(f"{count:,} {word}" for word, count in summary.reviews.items() if count)
    for verdict, count in reversed(summary.counts.items()):
        text = f"{count:>{width},}  {count / summary.parts:7.2%}"
        yield verdict, f"{text}  {reviews}" if verdict == "review" and reviews else text
