"""`pvedge screen`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pvedge._internal.files import check_writable
from pvedge._internal.progress import track
from pvedge.cli import options
from pvedge.cli.output import coloured, counted, note, print_json, printable
from pvedge.imaging import find_photos
from pvedge.results.result import Screening


@click.command()
@options.photos
@options.framing
@options.annotate
@options.bit_depth
@options.threads
@options.as_json
def screen(
    photos: tuple[Path, ...], annotate: Path | None, threads: int | None, as_json: bool, **choices: Any
) -> None:
    """Mark the odd tablets out of a batch, with no model. A PHOTO may be a folder.

    Exits 1 if there is an outlier, or something could not be compared.
    """
    from pvedge import teaching
    from pvedge.results.annotation import saving_pictures

    paths = find_photos(photos)
    if annotate:
        check_writable(annotate / "picture")
    batch = teaching.screen(paths, threads=threads, progress=True, **choices)
    if annotate:
        saving = saving_pictures(batch, paths, annotate, bit_depth=choices["bit_depth"], threads=threads)
        batch = list(track(saving, "Drawing", len(paths), show=True))
    rows = [row for photo in batch for row in _rows(photo)]
    if as_json:
        for photo in batch:
            print_json(photo.to_json())
    elif rows:
        click.secho("finding       score  tablet", bold=True)
        click.echo("\n".join(rows))
    compared = [tablet for photo in batch for tablet in photo.tablets if tablet.score is not None]
    outliers = sum(tablet.outlier for tablet in compared)
    skipped = f", {len(rows) - outliers} not compared" if len(rows) > outliers else ""
    note(
        f"{counted(outliers, 'outlier')} among {counted(len(compared), 'tablet')}{skipped}. "
        "The others are only like their batch, which can be all bad."
    )
    sys.exit(bool(rows))


def _rows(photo: Screening) -> Iterator[str]:
    def row(word: str, score: float | None, where: str, reason: str | None) -> str:
        cells = (coloured(word, 12), "    -" if score is None else f"{score:.3f}", printable(where))
        return "  ".join((*cells, click.style(printable(reason), dim=True)) if reason else cells)

    if photo.reason:
        yield row("not compared", None, photo.source, photo.reason)
    for number, tablet in enumerate(photo.tablets, 1):
        if tablet.outlier or tablet.score is None:
            where = f"{photo.source} #{number} at {list(tablet.box)}"
            yield row("outlier" if tablet.outlier else "not compared", tablet.score, where, tablet.reason)
