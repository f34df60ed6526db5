"""CSV files that open cleanly in a spreadsheet, where users' text stays text."""

import codecs
import csv
import re
from collections.abc import Iterable

from pvedge._internal.files import StrPath, atomic_write

Cell = str | float | None

# A spreadsheet runs a cell that starts like this. In much of Europe a semicolon starts a cell too.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠]|[\t\r])")


def write_csv(rows: Iterable[Iterable[Cell]], path: StrPath) -> None:
    """Write `rows`, whole or not at all."""
    with atomic_write(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "backslashreplace"))  # Excel needs the BOM.
        writer.writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: Cell) -> Cell:
    # The pattern is slow, and a station's log has millions of cells that plainly need nothing.
    if not isinstance(cell, str) or (cell[:1].isalnum() and ";" not in cell):
        return cell
    return _FORMULA.sub(r"\1'", cell)
