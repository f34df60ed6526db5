"""From a path to samples: folder, zip or CSV, and whether folders or a CSV inside give the labels."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pvedge.data.archive import list_zip
from pvedge.data.entries import Entry, FileEntry, Listing, list_folder
from pvedge.data.layout import read_layout
from pvedge.data.lookup import PhotoLookup
from pvedge.data.names import Vocabulary, split_named, words
from pvedge.data.samples import Sample, some
from pvedge.data.table import read_table
from pvedge.errors import DatasetError

Reading = tuple[list[Sample], list[str]]  # The samples, and notes for the user.

_PREDICTION_COLUMNS = {"model", "verdict", "score"}


def read_samples(path: Path, vocabulary: Vocabulary, resources: ExitStack) -> Reading:
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError as error:
        raise DatasetError(f"cannot open {path}: {error.strerror}; check the path") from error
    if is_folder:
        listing = list_folder(path)
        return _read_listing(listing, PhotoLookup(path, lambda: listing), vocabulary)
    if not is_file:
        raise DatasetError(f"{path} does not exist: give a folder, a zip or a CSV file")
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        table = FileEntry(str(path), (path.name,), path.absolute())
        return read_table(table, PhotoLookup(path.parent, lambda: list_folder(path.parent)), vocabulary), []
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise DatasetError(f"{path} is a workbook: save it as CSV UTF-8")
    listing = list_zip(path, resources)
    return _read_listing(listing, PhotoLookup(None, lambda: listing), vocabulary)


def _read_listing(listing: Listing, lookup: PhotoLookup, vocabulary: Vocabulary) -> Reading:
    """CSV files that list every photo say more than folders can, so they come first."""
    if not listing.photos:
        raise DatasetError(f"{listing.name} holds no photo: give the folder or zip that has them")
    tables, failures = _read_tables(listing, lookup, vocabulary)
    listed = [sample for samples in tables.values() for sample in samples]
    names = {sample.name for sample in listed}
    unlisted = [photo.name for photo in listing.photos if photo.name not in names]
    overlapping = len(names) < len(listed)
    try:
        samples, notes = read_layout(listing, vocabulary)
    except DatasetError:
        sorted_by_class = any(vocabulary.label(name) for photo in listing.photos for name in photo.parts[:-1])
        if unlisted and (sorted_by_class or not listing.tables):
            raise
        if unlisted and failures:
            raise failures[0] from None
        if overlapping:
            raise DatasetError(f"{some(tables)} list the same photos: give the path of one") from None
        return listed, [f"Left out, not in {some(tables)}: {some(unlisted)}."] if unlisted else []

    if any(sample.name not in names for sample in samples) or overlapping:
        unused = [table.name for table in listing.tables]
        return samples, notes + ([f"Labels are from the folders, not from {some(unused)}."] if unused else [])
    return _joined(listed, samples), [*notes, f"Labels are from {some(tables)}."]


def _read_tables(
    listing: Listing, lookup: PhotoLookup, vocabulary: Vocabulary
) -> tuple[dict[str, list[Sample]], list[DatasetError]]:
    """The CSV files that label photos, and why the others do not: they may be about something else."""
    tables, failures = {}, []
    for table in listing.tables:
        try:
            tables[table.name] = _in_named_split(table, _read_labels(table, lookup, vocabulary))
        except DatasetError as error:
            failures.append(error)
    return tables, failures


def _read_labels(table: Entry, lookup: PhotoLookup, vocabulary: Vocabulary) -> list[Sample]:
    """A file of predictions left beside the photos has labels too, but they may be stale."""
    samples = read_table(table, lookup, vocabulary)
    if samples[0].groups.keys() >= _PREDICTION_COLUMNS:
        raise DatasetError(f"{table.name} holds a model's predictions: to use its labels, give its path")
    return samples


def _in_named_split(table: Entry, samples: list[Sample]) -> list[Sample]:
    """Rows of train.csv, or of test/labels.csv, are in that split unless they say otherwise."""
    names = (*words(table.parts[-1].rpartition(".")[0]), *table.parts[-2:-1])
    split = next(filter(None, map(split_named, names)), None)
    return [replace(sample, split=sample.split or split) for sample in samples]


def _joined(listed: list[Sample], from_folders: list[Sample]) -> list[Sample]:
    """The CSV's samples, with what only the folders tell. The two must agree on what is defective."""
    by_name = {sample.name: sample for sample in from_folders}
    pairs = [(row, by_name.get(row.name, row)) for row in listed]
    if disputed := [row.name for row, placed in pairs if row.defective != placed.defective]:
        raise DatasetError(
            f"the CSV and the folders give two labels to {some(disputed)}: mend one, or give the CSV's path"
        )
    return [
        replace(
            row,
            split=row.split or placed.split,
            tablet=row.tablet or placed.tablet,
            groups={**placed.groups, **row.groups},
        )
        for row, placed in pairs
    ]
