"""Samples from a CSV: the photo, labels, split and tablet of each row."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PureWindowsPath

from pvedge.data.files import MAX_DEPTH, DatasetFile, DiskFile, Listing, Parts
from pvedge.data.names import Vocabulary, normalise_name, split_named
from pvedge.data.samples import DEFECTIVE, NORMAL, Sample, Split
from pvedge.data.sheet import (
    Columns,
    CsvRow,
    Sheet,
    cell,
    find_columns,
    heading,
    label_names,
    names_photo,
    parse_yes_no,
    read_rows,
)
from pvedge.data.tablets import tablet_id, tablets_from_file_names
from pvedge.errors import DatasetError

_REMARKS = ("total", "#", "(", "[", "-")
_NO_TABLET = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")


class PhotoLookup:
    """Finds the photo that a CSV row means, even if the CSV was written on another machine.

    It tries the path as written, then the one photo whose path ends the same way, in any letter case.
    `top` is the dataset's folder on disk. It is None for a zip, whose CSV reaches nothing outside it.
    """

    def __init__(self, top: Path | None, listing: Callable[[], Listing]) -> None:
        self._top = top
        self._listing = listing
        self._written: dict[str, Parts] = {}

    def find(self, table: DatasetFile, folder: str, written: str) -> DatasetFile:
        if not written:
            raise DatasetError("the path is blank; fill it in or delete the row")
        written = written.replace("\\", "/")
        paths = [posixpath.join(folder.replace("\\", "/"), written), written] if folder else [written]
        for search in (self._exactly, self._by_ending):
            for path in paths:
                if photo := search(table, path):
                    return photo
        raise DatasetError(f"cannot find {written!r}; give paths from the folder that holds the CSV")

    def _exactly(self, table: DatasetFile, written: str) -> DatasetFile | None:
        inner = posixpath.normpath(posixpath.join(*table.parts[:-1], written))
        if self._top is None:
            return self._by_parts.get(tuple(inner.split("/")))
        inner = inner.removeprefix(f"{self._top.absolute().as_posix()}/")  # So that a photo has one name.
        path, parts = self._top / inner, tuple(inner.split("/"))
        # Unlike Path.is_file, this answers False for a name that is too long.
        return DiskFile(str(path), parts, path.absolute()) if os.path.isfile(path) else None  # noqa: PTH113

    def _by_ending(self, table: DatasetFile, written: str) -> DatasetFile | None:
        path = PureWindowsPath(written)
        wanted = tuple(normalise_name(part) for part in path.parts if part != "..")[-MAX_DEPTH:]
        beside = _plain(table.parts[:-1])
        # Another machine's leading folders are dropped. A relative path keeps its last one, or a missing
        # defective/1.jpg would be taken for the 1.jpg beside the CSV.
        starts = range(len(wanted) if path.anchor else max(1, len(wanted) - 1))
        whole = (self._endings.get(("/", *beside, *wanted[start:])) for start in starts)
        found = next(whole, None) or self._endings.get(wanted) or next(filter(None, whole), [])
        if len(found) > 1:
            raise DatasetError(
                f"{written!r} could be {found[0].name} or {found[1].name}; give its folder too"
            )
        if found and self._written.setdefault(found[0].name, wanted) != wanted:
            raise DatasetError(f"cannot find {written!r}, and {found[0].name} has its own row; mend the path")
        return found[0] if found else None

    @cached_property
    def _by_parts(self) -> dict[Parts, DatasetFile]:
        return {photo.parts: photo for photo in self._listing().photos}

    @cached_property
    def _endings(self) -> dict[Parts, list[DatasetFile]]:
        endings = defaultdict(list)
        for photo in self._by_parts.values():
            rooted = ("/", *_plain(photo.parts))
            for start in range(len(rooted)):
                endings[rooted[start:]].append(photo)
        return dict(endings)


def _plain(parts: Parts) -> Parts:
    return tuple(map(normalise_name, parts))


def read_table(sheet: Sheet, lookup: PhotoLookup, vocabulary: Vocabulary) -> list[Sample]:
    """One sample a photo. A photo on several rows has the defect kinds of them all."""
    try:
        return _samples(sheet.file, read_rows(sheet), lookup, vocabulary)
    except DatasetError as error:
        if sheet.encoding_note:  # A wrong guess shows as a missing photo or an unknown label.
            raise DatasetError(f"{error} ({sheet.encoding_note})") from error
        raise


def _samples(
    table: DatasetFile, rows: Sequence[CsvRow], lookup: PhotoLookup, vocabulary: Vocabulary
) -> list[Sample]:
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
            _check_columns_agree(sample, row, columns, vocabulary)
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
def _at_line(table: DatasetFile, row: CsvRow) -> Iterator[None]:
    try:
        yield
    except DatasetError as error:
        raise DatasetError(f"{table.name}, line {row.line}: {error}") from error


def _is_remark(row: CsvRow, columns: Columns, vocabulary: Vocabulary) -> bool:
    """A repeated header, a line of prose, a total, or units such as "(text)" under the headings."""
    filled, label = [text for text in row.cells if text], cell(row, columns.label)
    if row.cells == columns.header.cells:
        return True
    if any(map(names_photo, filled)) or vocabulary.label(label):  # "#REF!,chip" has lost its photo.
        return False
    return (len(filled) == 1 and not label) or normalise_name(filled[0]).startswith(_REMARKS)


def _class_names(row: CsvRow, columns: Columns, vocabulary: Vocabulary) -> list[str]:
    if any(row.cells[len(columns.header.cells) :]):
        raise DatasetError("there are more cells than headings; quote a cell that holds the separator")
    if columns.label is not None:
        return label_names(cell(row, columns.label), vocabulary)
    written = {heading(columns, column): normalise_name(cell(row, column)) for column in columns.flags}
    known = {name: text for name, text in written.items() if vocabulary.label(name)}
    meanings = set(map(vocabulary.label, known))
    for name, text in known.items():
        # Under "ok" alone, an x is as likely a cross as a tick.
        if (text and parse_yes_no(text) is None) or (text == "x" and meanings == {NORMAL}):
            raise DatasetError(f"{text!r} under {name!r} is neither yes nor no; write 1 or 0")
    if ticked := [name for name, text in known.items() if parse_yes_no(text)]:
        return ticked
    if "" in known.values():
        return []  # A blank is not a "no".
    if NORMAL in meanings or DEFECTIVE in meanings:
        return [name for name in (NORMAL, DEFECTIVE) if name not in meanings]
    # No known defect. A yes under an unknown heading may still be one, so the user is asked.
    return [name for name, text in written.items() if parse_yes_no(text)] or [NORMAL]


def _sample(photo: DatasetFile, labels: Sequence[str], row: CsvRow, columns: Columns) -> Sample:
    if not labels:
        raise DatasetError("the photo has no label; fill it in or delete the row")
    used = {columns.path, columns.label, columns.split, columns.tablet}
    headings = enumerate(columns.header.cells)
    groups = {name: cell(row, column) for column, name in headings if name and column not in used}
    split, tablet = _split(cell(row, columns.split)), _tablet(cell(row, columns.tablet))
    return Sample(photo, _labels(labels), split, tablet, groups)


def _check_columns_agree(sample: Sample, row: CsvRow, columns: Columns, vocabulary: Vocabulary) -> None:
    """Refuse a "status" of ok beside a tick under "chip": it may rate the photo, not the tablet."""
    if (
        sample.defective
        or columns.label is None
        or normalise_name(heading(columns, columns.label)) == "label"
    ):
        return
    for column in (*columns.flags, *columns.other_labels):
        name, text = heading(columns, column), cell(row, column)
        meaning, said = vocabulary.label(name), parse_yes_no(text)
        named = set(map(vocabulary.label, label_names(text, vocabulary))) - {None, NORMAL}
        if named or (meaning and said is (meaning != NORMAL)):
            raise DatasetError(
                f"{heading(columns, columns.label)!r} says normal, but {name!r} says {text!r}; mend the row, "
                "or rename the column that decides to label"
            )


def _tablet(text: str) -> str | None:
    if normalise_name(text) in _NO_TABLET:
        return None
    return re.sub(r"^(\d+)[.,]0$", r"\1", normalise_name(text))  # A column with a blank is saved as decimals.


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
