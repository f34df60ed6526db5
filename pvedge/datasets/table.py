"""Labels, splits and tablets from a CSV."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pvedge.datasets.columns import NO, YES, Columns, cell, find_columns, label_names
from pvedge.datasets.entries import Entry
from pvedge.datasets.lookup import PhotoLookup
from pvedge.datasets.names import Vocabulary, plain, split_named
from pvedge.datasets.samples import DEFECTIVE, NORMAL, Sample, Split
from pvedge.datasets.sheet import Row, names_photo, read_rows
from pvedge.datasets.tablets import tablet_id, tablets_from_file_names
from pvedge.errors import DatasetError

_REMARKS = ("total", "#", "(", "[", "-")
_NO_TABLET = ("", "-", "?", "na", "n/a", "#n/a", "none", "unknown")


def read_table(table: Entry, lookup: PhotoLookup, vocabulary: Vocabulary) -> list[Sample]:
    """One sample a photo. A photo on several rows has the defect kinds of them all."""
    rows = read_rows(table)
    columns = find_columns(rows, vocabulary, table.name)
    rows = [row for row in rows if row.line > columns.header.line and not _is_remark(row, columns)]
    names = []
    for row in rows:
        with _at_line(table, row):
            names.append(_class_names(row, columns, vocabulary))
    classes = vocabulary.labels({name for row in names for name in row}, table.name)

    samples: dict[str, Sample] = {}
    for row, own in zip(rows, names, strict=True):
        with _at_line(table, row):
            photo = lookup.find(table, cell(row, columns.folder), cell(row, columns.path))
            sample = _sample(photo, [classes[name] for name in own], row, columns)
            _check_flags(sample, row, columns, vocabulary)
            samples[photo.name] = _merged(samples.get(photo.name, sample), sample)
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


def _is_remark(row: Row, columns: Columns) -> bool:
    """A repeated header, a line of prose, a total, or units such as "(text)" under the headings."""
    filled = [text for text in row.cells if text]
    if any(map(names_photo, filled)):
        return False
    is_prose = len(filled) == 1 and not cell(row, columns.label)
    return is_prose or row.cells == columns.header.cells or plain(filled[0]).startswith(_REMARKS)


def _class_names(row: Row, columns: Columns, vocabulary: Vocabulary) -> list[str]:
    if columns.label is not None:
        return label_names(cell(row, columns.label), vocabulary)
    answers = {columns.header.cells[column]: plain(cell(row, column)) for column in columns.flags}
    known = {name: answer for name, answer in answers.items() if vocabulary.label(name)}
    if odd := [name for name, answer in known.items() if answer not in {*YES, *NO, ""}]:
        raise DatasetError(f"{known[odd[0]]!r} under {odd[0]!r} is neither yes nor no; write 1 or 0")
    if ticked := [name for name, answer in known.items() if answer in YES]:
        return ticked
    if not set(known.values()) <= NO:
        return []  # A blank is not a "no".
    meanings = set(map(vocabulary.label, known))
    if NORMAL in meanings or DEFECTIVE in meanings:
        return [name for name in (NORMAL, DEFECTIVE) if name not in meanings]
    # No known defect. A yes under an unknown heading may be one all the same, so it is asked about.
    return [name for name, answer in answers.items() if answer in YES] or [NORMAL]


def _sample(photo: Entry, labels: Sequence[str], row: Row, columns: Columns) -> Sample:
    if not labels:
        raise DatasetError("the photo has no label; fill it in or delete the row")
    if any(row.cells[len(columns.header.cells) :]):
        raise DatasetError("there are more cells than headings; quote a cell that holds the separator")
    used = {columns.path, columns.label, columns.split, columns.tablet}
    groups: Mapping[str, str] = {
        name: cell(row, column)
        for column, name in enumerate(columns.header.cells)
        if name and column not in used
    }
    written = plain(cell(row, columns.tablet))
    tablet = None if written in _NO_TABLET else written
    return Sample(photo, _labels(labels), _split(cell(row, columns.split)), tablet, groups)


def _check_flags(sample: Sample, row: Row, columns: Columns, vocabulary: Vocabulary) -> None:
    """A "status" of ok beside a tick under "chip" may speak of the photo, and not of the tablet."""
    heading = cell(columns.header, columns.label)
    if sample.defective or plain(heading) in ("", "label"):
        return
    ticked = (columns.header.cells[each] for each in columns.flags if plain(cell(row, each)) in YES)
    if defects := [name for name in ticked if vocabulary.label(name) not in (None, NORMAL)]:
        raise DatasetError(
            f"{heading!r} says normal, but {defects[0]!r} is ticked; mend the row, or delete or rename the "
            "column that is not the label"
        )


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
