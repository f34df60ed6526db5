"""Labels, splits and tablets from a CSV."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pvedge.data.columns import Columns, answer, cell, find_columns, heading, label_names
from pvedge.data.entries import Entry
from pvedge.data.lookup import PhotoLookup
from pvedge.data.names import Vocabulary, plain, split_named
from pvedge.data.samples import DEFECTIVE, NORMAL, Sample, Split
from pvedge.data.sheet import Row, names_photo, read_rows
from pvedge.data.tablets import tablet_id, tablets_from_file_names
from pvedge.errors import DatasetError

_REMARKS = ("total", "#", "(", "[", "-")
_NO_TABLET = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")


def read_table(table: Entry, lookup: PhotoLookup, vocabulary: Vocabulary) -> list[Sample]:
    """One sample a photo. A photo on several rows has the defect kinds of them all."""
    rows = read_rows(table)
    columns = find_columns(rows, vocabulary, table.name)
    below = (row for row in rows if row.line > columns.header.line)
    listed = []
    for row in (row for row in below if not _is_remark(row, columns, vocabulary)):
        with _at_line(table, row):
            photo = lookup.find(table, cell(row, columns.folder), cell(row, columns.path))
            listed.append((row, photo, _class_names(row, columns, vocabulary)))
    classes = vocabulary.labels({name for _, _, names in listed for name in names}, table.name)

    samples: dict[str, Sample] = {}
    for row, photo, names in listed:
        with _at_line(table, row):
            sample = _sample(photo, [classes[name] for name in names], row, columns)
            _check_undisputed(sample, row, columns, vocabulary)
            samples[photo.name] = _merged(samples[photo.name], sample) if photo.name in samples else sample
    if columns.tablet is not None:
        return list(samples.values())
    tablets = tablets_from_file_names([sample.entry.parts for sample in samples.values()])
    return [
        replace(sample, tablet=tablet_id((*sample.entry.parts[:-1], tablets[sample.entry.parts])))
        if sample.entry.parts in tablets
        else sample
        for sample in samples.values()
    ]


@contextmanager
def _at_line(table: Entry, row: Row) -> Iterator[None]:
    try:
        yield
    except DatasetError as error:
        raise DatasetError(f"{table.name}, line {row.line}: {error}") from error


def _is_remark(row: Row, columns: Columns, vocabulary: Vocabulary) -> bool:
    """A repeated header, a line of prose, a total, or units such as "(text)" under the headings."""
    filled, label = [text for text in row.cells if text], cell(row, columns.label)
    if row.cells == columns.header.cells:
        return True
    if any(map(names_photo, filled)) or vocabulary.label(label):  # "#REF!,chip" has lost its photo.
        return False
    return (len(filled) == 1 and not label) or plain(filled[0]).startswith(_REMARKS)


def _class_names(row: Row, columns: Columns, vocabulary: Vocabulary) -> list[str]:
    if any(row.cells[len(columns.header.cells) :]):
        raise DatasetError("there are more cells than headings; quote a cell that holds the separator")
    if columns.label is not None:
        return label_names(cell(row, columns.label), vocabulary)
    written = {heading(columns, column): plain(cell(row, column)) for column in columns.flags}
    known = {name: text for name, text in written.items() if vocabulary.label(name)}
    meanings = set(map(vocabulary.label, known))
    for name, text in known.items():
        # Under "ok" alone, an x is as likely a cross as a tick.
        if (text and answer(text) is None) or (text == "x" and meanings == {NORMAL}):
            raise DatasetError(f"{text!r} under {name!r} is neither yes nor no; write 1 or 0")
    if ticked := [name for name, text in known.items() if answer(text)]:
        return ticked
    if "" in known.values():
        return []  # A blank is not a "no".
    if NORMAL in meanings or DEFECTIVE in meanings:
        return [name for name in (NORMAL, DEFECTIVE) if name not in meanings]
    # No known defect. A yes under an unknown heading may be one all the same, so it is asked about.
    return [name for name, text in written.items() if answer(text)] or [NORMAL]


def _sample(photo: Entry, labels: Sequence[str], row: Row, columns: Columns) -> Sample:
    if not labels:
        raise DatasetError("the photo has no label; fill it in or delete the row")
    used = {columns.path, columns.label, columns.split, columns.tablet}
    headings = enumerate(columns.header.cells)
    groups = {name: cell(row, column) for column, name in headings if name and column not in used}
    split, tablet = _split(cell(row, columns.split)), _tablet(cell(row, columns.tablet))
    return Sample(photo, _labels(labels), split, tablet, groups)


def _check_undisputed(sample: Sample, row: Row, columns: Columns, vocabulary: Vocabulary) -> None:
    """A "status" of ok beside a tick under "chip" may speak of the photo, and not of the tablet."""
    if sample.defective or columns.label is None or plain(heading(columns, columns.label)) == "label":
        return
    for column in (*columns.flags, *columns.other_labels):
        name, text = heading(columns, column), cell(row, column)
        meaning, said = vocabulary.label(name), answer(text)
        named = set(map(vocabulary.label, label_names(text, vocabulary))) - {None, NORMAL}
        if named or (meaning and said is (meaning != NORMAL)):
            raise DatasetError(
                f"{heading(columns, columns.label)!r} says normal, but {name!r} says {text!r}; mend the row, "
                "or rename the column that decides to label"
            )


def _tablet(text: str) -> str | None:
    if plain(text) in _NO_TABLET:
        return None
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain(text))  # A column with a blank is saved as decimals.


def _labels(labels: Sequence[str]) -> tuple[str, ...]:
    if NORMAL in labels and set(labels) != {NORMAL}:
        raise DatasetError("the photo is labelled both normal and defective; keep one")
    return tuple(sorted(set(labels) - {DEFECTIVE})) or (DEFECTIVE,)


def _split(text: str) -> Split | None:
    split = split_named(text)
    if text and not split:
        raise DatasetError(f"{text!r} is not a split; write train, val or test")
    return split


def _merged(first: Sample, second: Sample) -> Sample:
    if (first.split, first.tablet) != (second.split, second.tablet):
        raise DatasetError(f"{first.name} is listed above with another split or tablet; keep one row")
    if first.defective != second.defective:
        raise DatasetError(f"{first.name} is listed above with the opposite label; keep one row")
    return replace(first, labels=_labels(first.labels + second.labels))
