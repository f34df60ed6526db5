"""Which column of a CSV holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pvedge.datasets.names import Vocabulary, plain, split_named, words
from pvedge.datasets.sheet import Row, is_record, names_photo
from pvedge.errors import DatasetError

# Headers without case, spaces or punctuation, the likeliest first.
_PATH = words(
    """path filepath imagepath imgpath photopath relativepath fullpath file filename imagefile imagename
    imagefilename image img photo picture name source"""
)
_FOLDER = words("folder directory dir")
_LABEL = words(
    """label labels groundtruth truth truelabel actual class classes classname classlabel category target
    status condition quality result verdict defect defects defecttype defectkind kind type"""
)
_SPLIT = words("split datasplit subset set partition dataset phase usage")
_TABLET = words(
    """tablet tabletid tabletno tabletnumber pill pillid capsule capsuleid specimen specimenid
    sampleid unitid"""
)
YES = frozenset({"1", "1.0", "x", "y", "yes", "true"})
NO = frozenset({"0", "0.0", "n", "no", "false"})


@dataclass(frozen=True)
class Columns:
    """Positions in a row. The class comes from `label`, or where there is none from yes/no `flags`."""

    header: Row
    path: int
    folder: int | None
    label: int | None
    flags: tuple[int, ...]
    split: int | None
    tablet: int | None


def cell(row: Row, column: int | None) -> str:
    return row.cells[column] if column is not None and column < len(row.cells) else ""


def label_names(text: str, vocabulary: Vocabulary) -> list[str]:
    """The class names in a cell such as "chip; crack"."""
    if vocabulary.label(text) in (plain(text), "normal"):
        return [text]
    return [name for name in map(str.strip, re.split(r"[;,|+&\n]", text)) if name]


def find_columns(rows: Sequence[Row], vocabulary: Vocabulary, where: str) -> Columns:
    first = next(filter(is_record, rows))
    header_row = _header([row for row in rows if row.line < first.line], first)
    header, records = header_row.cells, list(filter(is_record, rows))
    keys = [_key(name) for name in header]
    values = [{cell(row, column) for row in records} - {""} for column in range(len(header))]

    def named(synonyms: Iterable[str]) -> list[int]:
        return [column for word in synonyms for column, key in enumerate(keys) if key == word]

    with_photos = [column for column, text in enumerate(first.cells) if names_photo(text)]
    path = next((column for column in named(_PATH) if column in with_photos), with_photos[0])
    yes_no = [column for column, seen in enumerate(values) if seen and set(map(plain, seen)) <= YES | NO]
    classes = [column for column, name in enumerate(header) if vocabulary.label(name)]
    flags = [column for column in yes_no if column in classes]
    candidates = [column for column in named(_LABEL) if values[column] and column not in flags]
    understood = [
        column
        for column in candidates
        if any(vocabulary.label(name) for text in values[column] for name in label_names(text, vocabulary))
    ]
    # "label" is the user's own word for it. Among the others, "class" may as well hold a product.
    likeliest = [column for column in candidates if keys[column] == "label"] + understood
    label = next(iter(likeliest if flags else likeliest + candidates + named(["label"])), None)
    if label is None and not classes:
        raise DatasetError(f"{where} has no label column: put a header row on top, such as path,label")
    splits = [c for c in named(_SPLIT) if keys[c] == "split" or any(map(split_named, values[c]))]
    return Columns(
        header_row,
        path,
        folder=next(iter(named(_FOLDER)), None),
        label=label,
        flags=tuple(sorted({*yes_no, *classes} - set(named(_TABLET)))),
        split=next(iter(splits), None),
        tablet=next(iter(named(_TABLET)), None),
    )


def _header(above: Sequence[Row], first: Row) -> Row:
    """The row above the records that has the most known headings, else the usual order of columns."""

    def headings(row: Row) -> int:
        return sum(_key(name) in _PATH + _LABEL for name in row.cells) if sum(map(bool, row.cells)) > 1 else 0

    if any(map(headings, above)):
        return max(reversed(above), key=headings)
    usual = ("path", "label", "split", "tablet")[: len(first.cells)]
    return Row(0, usual if not above and names_photo(first.cells[0]) else ())


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", plain(name))
