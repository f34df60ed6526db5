"""`pvedge watch`."""

import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from pvedge.cli import options
from pvedge.cli.inspect import result_rows, tally
from pvedge.cli.output import counted, fail, note, print_json, printable
from pvedge.errors import PvedgeError
from pvedge.station.records import Event, Record
from pvedge.station.sources import open_source
from pvedge.station.station import KEEP_MB, Station

_GOOD_NEWS = ("source_back", "broker_back", "drift_over")


@click.command()
@options.model
@click.argument("source")
@click.option(
    "--log", metavar="FILE.db", required=True, type=options.PATH, help="The log to make or continue."
)
@click.option("--once", is_flag=True, help="Stop when the source has no more.")
@click.option("--deadline", "deadline_ms", type=float, metavar="MS", help="A later answer is a retake.")
@click.option("--lot", help="The lot to record with each part.")
@click.option("--name", help="This station's name.  [default: HOSTNAME-FILE]")
@click.option("--mqtt", metavar="URL", help="Publish to mqtt://HOST[:PORT][/TOPIC], or mqtts:// for TLS.")
@click.option(
    "--keep-mb", type=float, default=KEEP_MB, metavar="MB", help="Room for pictures of what was not normal."
)
@options.framing
@options.expect
@options.backend
@options.threads
@options.bit_depth
@options.as_json
def watch(model: Path, source: str, log: Path, once: bool, as_json: bool, **settings: Any) -> None:
    """Inspect each part as it comes, and log it.

    SOURCE is a folder, a video file, a camera (0, or /dev/video0) or an rtsp:// address. A restart continues
    where the log ends. A run that ends by itself exits 0 only if all that it inspected is normal.
    """
    open_source(source)  # A mistyped source must not leave a new log behind.
    on_result = (lambda record: print_json(record.to_json())) if as_json else RecordTable().print
    station = Station(model, log, on_result=on_result, on_event=_print_event, **settings)
    try:
        with _stopping_on_signals(station.stop) as signals, station:
            station.watch(source, once=once)
    except BrokenPipeError as error:  # click would exit 1 without a word, which is a verdict's status.
        sys.stdout = io.StringIO()  # Python's last flush would fail again.
        raise PvedgeError("the output is no longer read: `pvedge log --list` has what it missed") from error
    except PvedgeError as error:
        if station.hung:
            _exit_at_once(error)
        raise
    status = station.status()
    counts = +Counter(status.counts)
    total = f"{counted(counts.total(), 'part')}: {tally(counts)}" if counts else "no new parts"
    note(f"{total}; {counted(status.skipped, 'frame')} skipped" if status.skipped else total)
    if signals and (once or Path(source).is_file()):
        raise click.Abort
    sys.exit(not signals and counts.total() > counts["normal"])


class RecordTable:
    """Prints records as they come, under one heading."""

    def __init__(self) -> None:
        self._started = False

    def print(self, record: Record, remark: str = "") -> None:
        if not self._started:
            click.secho(f"{'id':>7}  {'time (UTC)':19}  verdict    score  tablets  source", bold=True)
            self._started = True
        lead = f"{record.id:>7}  {short_time(record.time)}  "
        named = replace(record, source=f"{record.part_id} {record.source}") if record.part_id else record
        first, *rest = result_rows(named)
        click.echo("\n".join([lead + first + remark, *(" " * len(lead) + row for row in rest)]))


def short_time(time: str) -> str:
    """A timestamp to the second."""
    return time[:19].replace("T", " ")


def _exit_at_once(error: PvedgeError) -> NoReturn:
    """The log is closed by now. An ordinary exit runs the backend's clean-up, which would hang too."""
    try:
        fail(str(error), 2)
    finally:
        os._exit(2)


def _print_event(event: Event) -> None:
    if event.kind == "started":
        note(event.message)
    elif event.kind != "stopped":
        word = click.style(f"{event.kind}:", fg="green" if event.kind in _GOOD_NEWS else "yellow", bold=True)
        click.echo(f"{short_time(event.time)} {word} {printable(event.message)}", err=True)


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[list[int]]:
    """The first signal lets the parts in the queue finish. The second kills, which the log survives."""
    received: list[int] = []
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, _: object) -> None:
        received.append(number)
        for each in before:
            signal.signal(each, signal.SIG_DFL)
        stop()

    for number in before:
        signal.signal(number, handle)
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
