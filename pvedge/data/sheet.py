"""A CSV file as a spreadsheet saves it, down to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pvedge.data.entries import Entry
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import is_photo_name

MAX_TABLE_BYTES = 64 << 20
MAX_ROWS = 1 << 20  # A spreadsheet's own limit.
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
_MOST_TITLE_ROWS = 100
_DELIMITERS = ",;\t|"
_SUFFIX = re.compile(r"\S\.(?!com|org|net|edu|gov)[a-z][a-z0-9]{2,3}$", re.IGNORECASE)  # Not an e-mail's.
_INVISIBLE = "\ufeff\u200b\u202a"  # Left by joining files, and by pasting from a page or a dialog.


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[str, ...]


def read_rows(table: Entry) -> list[Row]:
    """The rows that are not blank, without padding. At least one of them is a record."""
    text = _text(table)
    if max(map(text.count, "\r\n")) > MAX_ROWS:
        raise DatasetError(f"{table.name} is over the limit of {MAX_ROWS:,} lines: divide it")
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
    try:
        rows = list(_rows(text, delimiter))
    except csv.Error as error:
        raise DatasetError(f"cannot read {table.name} ({error}): save it as CSV UTF-8") from error
    if not any(map(is_record, rows)):
        raise DatasetError(
            f"{table.name} names no photo with a label: give each its whole file name, as img/001.jpg,normal"
        )
    if len(rows) * max(len(row.cells) for row in rows) > MAX_CELLS:
        raise DatasetError(f"{table.name} is over the limit of {MAX_CELLS:,} cells: drop some columns")
    return rows


def names_photo(cell: str) -> bool:
    return _SUFFIX.search(cell) is not None and is_photo_name(re.split(r"[/\\]", cell)[-1])


def is_record(row: Row) -> bool:
    return sum(map(bool, row.cells)) > 1 and any(map(names_photo, row.cells))


def _text(table: Entry) -> str:
    if table.size() > MAX_TABLE_BYTES:
        raise DatasetError(
            f"{table.name} is over the limit of {MAX_TABLE_BYTES >> 20} MiB: drop some columns"
        )
    try:
        return table.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(f"{table.name} is not UTF-8 text: save it as CSV UTF-8") from error
    except PhotoError as error:
        raise DatasetError(str(error)) from error


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := tuple(_bare(cell) for cell in cells)):
            if any(stripped[MAX_COLUMNS:]):
                raise csv.Error(f"line {reader.line_num} is over the limit of {MAX_COLUMNS} columns")
            swallowed = (
                piece for cell in cells for line in cell.splitlines()[1:] for piece in line.split(delimiter)
            )
            if any(map(names_photo, swallowed)):
                raise csv.Error(f"a quote above line {reader.line_num} is never closed")
            yield Row(reader.line_num, stripped[:MAX_COLUMNS])


def _bare(cell: str) -> str:
    text = cell.strip().strip(_INVISIBLE)
    return text[1:-1] if text[:1] == text[-1:] == '"' else text  # Windows' "Copy as path" adds quotes.


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts as it does the header, with a photo in a cell."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows += islice(_rows(text, delimiter), _MOST_TITLE_ROWS)
    named = list(map(is_record, rows))
    if not any(named):
        return 0
    first = named.index(True)
    return sum(named) + (first > 0 and len(rows[first - 1].cells) > 1)
