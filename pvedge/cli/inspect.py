"""`pvedge inspect`."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pvedge._internal.progress import track
from pvedge.cli import options
from pvedge.cli.output import coloured, counted, note, print_json, printable, writing_to_file
from pvedge.imaging import find_photos
from pvedge.inspector import Inspector
from pvedge.results.decision import WORST_FIRST, Verdict, worst
from pvedge.results.result import Result, Tablet

if TYPE_CHECKING:
    from pvedge.station.records import LoggedTablet, Record


@click.command()
@options.model
@options.photos
@options.framing
@options.expect
@options.annotate
@options.backend
@options.threads
@options.bit_depth
@options.as_json
def inspect(
    model: Path,
    photos: tuple[Path, ...],
    annotate: Path | None,
    backend: str,
    threads: int | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Give a verdict on each photo. A PHOTO may be a folder.

    Exits 0 only if every photo is normal.
    """
    paths = find_photos(photos)
    with Inspector(model, backend, threads=threads) as inspector:
        started = time.perf_counter()
        results = inspector.inspect_many(paths, **choices)
        if annotate:
            from pvedge.results.annotation import saving_pictures

            results = saving_pictures(
                results, paths, annotate, bit_depth=choices["bit_depth"], threads=threads
            )
        counts = print_results(track(results, "Inspecting", len(paths), show=writing_to_file()), as_json)
        took = (
            f"{time.perf_counter() - started:.2f} s, {inspector.backend.name} on {inspector.backend.device}"
        )
    note(f"{counted(len(paths), 'photo')}: {tally(counts)} ({took})")
    sys.exit(worst(counts) != "normal")


def print_results(results: Iterable[Result], as_json: bool = False) -> Counter[Verdict]:
    """Print each result as it comes, and count the verdicts."""
    counts: Counter[Verdict] = Counter()
    for result in results:
        if as_json:
            print_json(result.to_json())
        else:
            if not counts:
                click.secho("verdict    score  tablets  photo", bold=True)
            click.echo("\n".join(result_rows(result)))
        counts[result.verdict] += 1
    return counts


def tally(counts: Counter[Verdict]) -> str:
    """`2 defective, 9 normal`."""
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in WORST_FIRST if counts[verdict])


def result_rows(result: "Result | Record") -> list[str]:
    """A line for the photo, and one for each of a tray's tablets that is not normal, or is measured."""
    tablets: Sequence[Tablet | LoggedTablet] = result.tablets
    top = max((tablet.score for tablet in tablets if tablet.score is not None), default=None)
    where = printable(result.source) + (_size(tablets[0]) if len(tablets) == 1 else "")
    rows = [_row(coloured(result.verdict, 9), top, str(len(tablets)), where, result)]
    if len(tablets) > 1:
        rows += [
            _row(
                coloured(tablet.verdict, 9),
                tablet.score,
                "",
                f"  #{number} at {list(tablet.box)}{_size(tablet)}",
                tablet,
            )
            for number, tablet in enumerate(tablets, 1)
            if tablet.verdict != "normal" or tablet.length_mm is not None
        ]
    return rows


def _size(tablet: "Tablet | LoggedTablet") -> str:
    return "" if tablet.length_mm is None else f"  {tablet.length_mm:.2f} x {tablet.width_mm:.2f} mm"


def _row(
    verdict: str,
    score: float | None,
    count: str,
    where: str,
    judged: "Result | Record | Tablet | LoggedTablet",
) -> str:
    cause = f"[{judged.cause}] " if judged.cause else ""  # A log of format 1 has none.
    why = click.style(f"  {cause}{printable(judged.reason)}", dim=True) if judged.reason else ""
    return f"{verdict}  {'-' if score is None else f'{score:.3f}':>5}  {count:>7}  {where}{why}"
