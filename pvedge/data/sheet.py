"""A CSV file as a spreadsheet saves it: its encoding, its rows, and which column holds what."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pvedge.data.files import DatasetFile
from pvedge.data.names import Vocabulary, normalise_name, split_named, words
from pvedge.data.samples import first_few
from pvedge.errors import DatasetError, PhotoError
from pvedge.imaging import is_photo_name

MAX_TABLE_BYTES = 64 << 20
MAX_ROWS = 1 << 20  # A spreadsheet's own limit.
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000
_MAX_TITLE_ROWS = 100
_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# What Excel saves in the West and in Japan. With more candidates, short files are often guessed wrongly.
_LEGACY_ENCODINGS = {"cp1252": "Windows-1252", "cp932": "Shift-JIS"}
_NON_ASCII_WORD = re.compile(r"[A-Za-z]{0,10}[^\x00-\x7f][^\x00-\x2f;|]{0,20}")
_DELIMITERS = ",;\t|"
_SUFFIX = re.compile(r"\S\.(?!com|org|net|edu|gov)[a-z][a-z0-9]{2,3}$", re.IGNORECASE)  # Not an e-mail's.
_INVISIBLE = "\ufeff\u200b\u202a"  # Left by joining files, and by pasting from a page or a dialog.

# Headings without case, spaces or punctuation, the likeliest first.
_PATH = words(
    """path filepath imagepath imgpath photopath relativepath fullpath file filename imagefile imagename
    imagefilename image img photo picture name source"""
)
_FOLDER = words("folder directory dir")
_LABEL = words(
    """label labels groundtruth truth truelabel actual class classes classname classlabel category target
    status condition quality result verdict defect defects defecttype defectkind kind type
    qcresult inspectionresult passfail okng oknok choice"""
)
_SPLIT = words("split datasplit subset set partition dataset phase usage")
_TABLET = words(
    """tablet tabletid tabletno tabletnumber pill pillid capsule capsuleid specimen specimenid
    sampleid unitid"""
)
_YES = re.compile(r"1([.,]0+)?|x|y|yes|true|[✓✔]")
_NO = re.compile(r"0([.,]0+)?|n|no|false")


@dataclass(frozen=True)
class CsvRow:
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    """A decoded CSV file."""

    file: DatasetFile
    text: str
    encoding_note: str | None  # For a legacy encoding, which can only be guessed.


def read_sheet(file: DatasetFile) -> Sheet:
    import chardet  # Slow to import, and most commands read no CSV.

    if file.size() > MAX_TABLE_BYTES:
        raise DatasetError(f"{file.name} is over the limit of {MAX_TABLE_BYTES >> 20} MiB: drop some columns")
    try:
        data = file.read()
        encoding = chardet.detect(
            data,
            max_bytes=MAX_TABLE_BYTES,
            include_encodings=[*_UNICODE_ENCODINGS, *_LEGACY_ENCODINGS],
            no_match_encoding="cp932",
            compat_names=False,
        )["encoding"]
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise DatasetError(
            f"{file.name} is not UTF-8, UTF-16, Windows-1252 or Shift-JIS text: save it as CSV UTF-8"
        ) from error
    except PhotoError as error:
        raise DatasetError(str(error)) from error
    if encoding not in _LEGACY_ENCODINGS:
        return Sheet(file, text, None)
    example = _NON_ASCII_WORD.search(text)
    note = (
        f"{file.name} is not UTF-8, so its encoding was guessed as {_LEGACY_ENCODINGS[encoding]}: "
        f"if {repr(example[0]) if example else 'its text'} is garbled, save it as CSV UTF-8"
    )
    return Sheet(file, text, note)


def read_rows(sheet: Sheet) -> list[CsvRow]:
    """The rows that are not blank, without padding. At least one of them is a record."""
    table, text = sheet.file, sheet.text
    if max(map(text.count, "\r\n")) > MAX_ROWS:
        raise DatasetError(f"{table.name} is over the limit of {MAX_ROWS:,} lines: divide it")
    delimiter = max(_DELIMITERS, key=lambda delimiter: _delimiter_score(text, delimiter))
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


def is_record(row: CsvRow) -> bool:
    return sum(map(bool, row.cells)) > 1 and any(map(names_photo, row.cells))


def _rows(text: str, delimiter: str) -> Iterator[CsvRow]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(stripped := tuple(_stripped(cell) for cell in cells)):
            if any(stripped[MAX_COLUMNS:]):
                raise csv.Error(f"line {reader.line_num} is over the limit of {MAX_COLUMNS} columns")
            swallowed = (
                piece for cell in cells for line in cell.splitlines()[1:] for piece in line.split(delimiter)
            )
            if any(map(names_photo, swallowed)):
                raise csv.Error(f"a quote above line {reader.line_num} is never closed")
            yield CsvRow(reader.line_num, stripped[:MAX_COLUMNS])


def _stripped(cell: str) -> str:
    text = cell.strip().strip(_INVISIBLE)
    return text[1:-1] if text[:1] == text[-1:] == '"' else text  # Windows' "Copy as path" adds quotes.


def _delimiter_score(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts as it does the header, with a photo in a cell."""
    rows: list[CsvRow] = []
    with suppress(csv.Error):
        rows += islice(_rows(text, delimiter), _MAX_TITLE_ROWS)
    named = list(map(is_record, rows))
    if not any(named):
        return 0
    first = named.index(True)
    return sum(named) + (first > 0 and len(rows[first - 1].cells) > 1)


@dataclass(frozen=True)
class Columns:
    """Positions in a row. The class comes from `label`, or where there is none from yes/no `flags`."""

    header: CsvRow
    path: int
    folder: int | None
    label: int | None
    flags: tuple[int, ...]
    other_labels: tuple[int, ...]  # Other columns that hold class names.
    split: int | None
    tablet: int | None


def cell(row: CsvRow, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def heading(columns: Columns, column: int) -> str:
    return _without_hint(cell(columns.header, column))


def parse_yes_no(text: str) -> bool | None:
    """A yes or a no; None for anything else, a blank too."""
    return (
        True
        if _YES.fullmatch(normalise_name(text))
        else False
        if _NO.fullmatch(normalise_name(text))
        else None
    )


def label_names(text: str, vocabulary: Vocabulary) -> list[str]:
    """The class names in a cell such as "chip; crack"."""
    if vocabulary.label(text) in (normalise_name(text), "normal"):
        return [text]
    return [name for name in map(str.strip, re.split(r"[;,|+&\n]", text)) if name]


def find_columns(rows: Sequence[CsvRow], vocabulary: Vocabulary, where: str) -> Columns:
    records = list(filter(is_record, rows))
    header = _header([row for row in rows if row.line < records[0].line], records[0])
    keys = [_key(name) for name in header.cells]
    values = [{cell(row, column) for row in records} - {""} for column in range(len(keys))]

    def named(synonyms: Iterable[str]) -> list[int]:
        return [column for word in synonyms for column, key in enumerate(keys) if key == word]

    yes_no = [column for column, seen in enumerate(values) if seen and None not in map(parse_yes_no, seen)]
    classes = [column for column, name in enumerate(header.cells) if vocabulary.label(_without_hint(name))]
    flags = [column for column in yes_no if column in classes]
    candidates = [column for column in named(_LABEL) if values[column] and column not in flags]
    understood = [
        column
        for column in candidates
        if any(vocabulary.label(name) for text in values[column] for name in label_names(text, vocabulary))
    ]
    # A column headed "label" wins. Others must hold known class names: "class" may hold a product.
    likeliest = [column for column in candidates if keys[column] == "label"] + understood
    label = _first(likeliest if flags else likeliest + candidates + named(["label"]))
    if label is None and not classes:
        cure = (
            f"rename one of {first_few(map(repr, header.cells))} to label"
            if keys
            else "put path,label on top"
        )
        raise DatasetError(f"{where} has no label column: {cure}")
    path = _path_column(records[0], named(_PATH), where)
    used = [path, *(classes if label is None else [label])]
    if twice := [column for column in used if cell(header, column) and keys.count(keys[column]) > 1]:
        raise DatasetError(f"{where} has two columns {header.cells[twice[0]]!r}: keep one, and a photo a row")
    return Columns(
        header,
        path,
        folder=_first(named(_FOLDER)),
        label=label,
        flags=tuple(sorted({*yes_no, *classes} - set(named(_TABLET)))),
        other_labels=tuple(column for column in understood if column != label),
        split=_split_column(keys, values, named(_SPLIT)),
        tablet=_first(named(_TABLET)),
    )


def _first(columns: Iterable[int]) -> int | None:
    return next(iter(columns), None)


def _path_column(record: CsvRow, named: Sequence[int], where: str) -> int:
    with_photos = [column for column, text in enumerate(record.cells) if names_photo(text)]
    path = _first(column for column in named if column in with_photos)
    if path is None and len(with_photos) > 1:
        raise DatasetError(
            f"{where}, line {record.line}: there are several photos; give each a row, or head its column path"
        )
    return with_photos[0] if path is None else path


def _split_column(keys: Sequence[str], values: Sequence[set[str]], named: Sequence[int]) -> int | None:
    """A column of split names counts under any heading: ignoring it would mix train and test."""
    by_heading = [each for each in named if keys[each] == "split" or any(map(split_named, values[each]))]
    by_values = [each for each, seen in enumerate(values) if len(seen) > 1 and all(map(split_named, seen))]
    return _first(by_heading + by_values)


def _header(above: Sequence[CsvRow], first: CsvRow) -> CsvRow:
    """The row above the records that has the most known headings, else the usual order of columns."""

    def headings(row: CsvRow) -> int:
        return sum(_key(name) in _PATH + _LABEL for name in row.cells) if sum(map(bool, row.cells)) > 1 else 0

    if any(map(headings, above)):
        return max(reversed(above), key=headings)
    usual = ("path", "label", "split", "tablet")[: len(first.cells)]
    return CsvRow(0, usual if not above and names_photo(first.cells[0]) else ())


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", normalise_name(_without_hint(name)))


def _without_hint(name: str) -> str:
    """The heading in "Defective? (Y/N)". Other brackets, as in "label (predicted)", change its meaning."""
    return re.sub(r"\(\w+ ?/ ?\w+\)$", "", name).rstrip(" ?")
