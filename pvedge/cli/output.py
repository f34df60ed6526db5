"""Results on stdout, notes on stderr. File names and labels are printed as text, whatever they hold."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import click

_COLOURS = {"normal": "green", "review": "yellow", "retake": "blue", "defective": "red", "outlier": "red"}


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out so that they cannot forge a result."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def coloured(verdict: str, width: int = 0) -> str:
    """A verdict in its colour, padded to `width`."""
    return click.style(verdict.ljust(width), fg=_COLOURS.get(verdict), bold=verdict in _COLOURS)


def counted(count: int, noun: str) -> str:
    """`1 photo`, `2 photos`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def writing_to_file() -> bool:
    """Whether results go to a file. On a terminal, even by a pipe, they would run into a progress bar."""
    return sys.stdout.seekable() and not sys.stdout.isatty()


def note(text: str) -> None:
    """Print a message that is not a result, to stderr."""
    # A progress bar stands in for sys.stderr to keep notes above it, and `err=True` would write past that.
    click.echo(printable(text), file=sys.stderr)


def print_json(fields: Mapping[str, Any]) -> None:
    """One object on one line."""
    click.echo(json.dumps(fields, allow_nan=False))


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    """Names and their values, in two columns."""
    rows = [(printable(name), printable(value)) for name, value in facts]
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        click.echo(f"{click.style(name.ljust(width), bold=True)}  {value}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """A table whose first `left` columns are words and whose others are numbers. No cell is ever cut."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + gaps[column] if column < left else gaps[column] + cell for column, cell in enumerate(line)
        ]
        click.secho("  ".join(cells).rstrip(), bold=number == 0)


def fail(message: str, status: int) -> NoReturn:
    """End the command with one line on stderr."""
    click.echo(f"{click.style('error:', fg='red', bold=True)} {printable(message)}", err=True)
    sys.exit(status)
