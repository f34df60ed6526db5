"""Opening a dataset from a folder, a zip or a CSV, and choosing its photos for a job."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.data.files import DatasetFile, DiskFile, Listing, list_folder, list_zip
from pvedge.data.layout import read_layout
from pvedge.data.names import Vocabulary, split_named, words
from pvedge.data.samples import NORMAL, SPLITS, DatasetOptions, Sample, Split, Splits, first_few
from pvedge.data.sheet import Sheet, read_sheet
from pvedge.data.splitting import (
    check_trainable,
    find_leaks,
    identical_files,
    label_conflicts,
    linked_groups,
    make_split,
    sharing_key,
)
from pvedge.data.table import PhotoLookup, read_table
from pvedge.data.tablets import own_name
from pvedge.errors import DatasetError

_SamplesAndNotes = tuple[list[Sample], list[str]]

_PREDICTION_COLUMNS = {"model", "verdict", "score"}


class Dataset:
    """Labelled photos, made by `open_dataset`.

    Args:
        name: The path that was opened.
        samples: The photos that were found there.
        notes: What was noticed on the way.
        options: The names of the classes, and how to split.
        resources: What `close` must close.

    Attributes:
        name: The path that was opened.
        samples: Every labelled photo.
        classes: "normal", then the other labels in alphabetical order.
        notes: Messages for the user, such as photos left out or copies across splits.

    Example:
        >>> with open_dataset("tablets") as dataset:
        ...     print(dataset.classes, len(dataset.samples), *dataset.notes)
    """

    def __init__(
        self,
        name: str,
        samples: Sequence[Sample],
        notes: Sequence[str],
        options: DatasetOptions,
        resources: ExitStack,
    ) -> None:
        self._identical = identical_files(samples)
        if disagreeing := label_conflicts(self._identical):
            raise DatasetError(
                f"the same image has two labels: {first_few(disagreeing)}; delete the wrong one "
                "(a CSV can give one photo several defect kinds)"
            )
        self._leaked: set[str] = set()
        if not options.resplit:
            copies, on_copies = find_leaks(self._identical, "The same image is")
            tablets, on_tablets = find_leaks(
                sharing_key([samples], lambda sample: sample.tablet), "One tablet is"
            )
            self._leaked, notes = copies | tablets, [*notes, *on_copies, *on_tablets]

        self.name = name
        self.samples = tuple(_with_copies_as_one_tablet(samples, self._identical))
        self.classes = (NORMAL, *sorted({label for each in samples for label in each.labels} - {NORMAL}))
        self.notes = tuple(notes)
        self._options = options
        self._resources = resources.pop_all()

    def __enter__(self) -> "Dataset":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the dataset's zip, if it has one. Its samples can then no longer be read.

        Example:
            >>> dataset.close()
        """
        self._resources.close()

    def for_training(self) -> Splits:
        """Split the photos for training, keeping the dataset's own splits where it has them.

        Returns:
            Train and val, each with both classes, and test if it is given or there are enough tablets.

        Raises:
            DatasetError: Train or val would lack normal or defective photos.

        Example:
            >>> splits = dataset.for_training()
        """
        for defective, word in ((False, "normal"), (True, "defective")):
            if not any(sample.defective == defective for sample in self.samples):
                raise DatasetError(
                    f"{self.name} has no {word} photo, and a classifier needs both classes: add some"
                    + (", or learn from good photos alone with `pvedge teach`" if defective else "")
                )
        return check_trainable(self._splits())

    def held_out(self, split: Split | None = None) -> tuple[Sample, ...]:
        """Select the photos to evaluate on. A dataset without splits is taken whole.

        Args:
            split: "train", "val" or "test". By default, the most held-out one that there is.

        Returns:
            The split's samples, without those that also lie in a more held-out split.

        Raises:
            DatasetError: There is no such split.

        Example:
            >>> samples = dataset.held_out("val")
        """
        given = {sample.split for sample in self.samples}
        if given == {None} and not self._options.resplit:
            return self.samples
        if split is None and not self._options.resplit:
            split = next(each for each in reversed(SPLITS) if each in given)
        if split in given and not self._options.resplit:
            return tuple(
                each for each in self.samples if each.split == split and each.name not in self._leaked
            )
        splits = self._splits()
        made = {
            "train": splits.train,
            "val": splits.val,
            "test": splits.test,
            None: splits.test or splits.val,
        }
        if not made[split]:
            raise DatasetError(f"{self.name} has no {split or 'test'} split: choose another, or add one")
        return made[split]

    def without_test(self) -> tuple[Sample, ...]:
        """Select the photos that may be used for calibration.

        Returns:
            The samples that are neither in a given test split, nor the same file or tablet as one that is.

        Example:
            >>> samples = dataset.without_test()
        """
        copies = {each.name for group in self._identical if _has_test(group) for each in group}
        tablets = {sample.tablet for sample in self.samples if sample.split == "test"} - {None}
        return tuple(
            sample
            for sample in self.samples
            if sample.split != "test" and sample.name not in copies and sample.tablet not in tablets
        )

    def _splits(self) -> Splits:
        samples = [sample for sample in self.samples if sample.name not in self._leaked]
        given = set() if self._options.resplit else {sample.split for sample in samples}
        fixed = [sample for sample in samples if sample.split in given - {"train", None}]
        pool = [sample for sample in samples if sample.split not in given - {"train", None}]
        notes = list(self.notes)
        if None in given and len(given) > 1:
            unsplit = first_few(sample.name for sample in pool if sample.split is None)
            notes.append(f"In no split, so taken for training: {unsplit}.")
        if "val" in given:
            return Splits.of([*(replace(sample, split="train") for sample in pool), *fixed], notes)

        groups = self._tablets(pool)
        made = Splits.of([*make_split(groups, self._options.seed, with_test=given <= {None}), *fixed], ())
        together = (
            f"{len(pool)} photos were dealt as {len(groups)} tablets"
            if len(groups) < len(pool)
            else "each photo was taken for another tablet (a CSV with a tablet column can say otherwise)"
        )
        sizes = f"{len(made.train)} train, {len(made.val)} val, {len(made.test)} test"
        what = "a split" if given <= {None} else "a val split out of train"
        return replace(
            made, notes=(*notes, f"Made {what} with seed {self._options.seed}: {sizes}; {together}.")
        )

    def _tablets(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        keys: defaultdict[str, list[Hashable]] = defaultdict(list)
        for number, group in enumerate(self._identical):
            for sample in group:
                keys[sample.name].append(number)
        for sample in samples:
            if sample.tablet:
                keys[sample.name].append(own_name(sample.tablet))
        return [
            [samples[index] for index in group] for group in linked_groups([keys[s.name] for s in samples])
        ]


def _has_test(samples: Sequence[Sample]) -> bool:
    return any(sample.split == "test" for sample in samples)


def _with_copies_as_one_tablet(samples: Sequence[Sample], identical: list[list[Sample]]) -> list[Sample]:
    """Copies of a file are one tablet, and must not count as more evidence than one."""
    tablets = {sample.name: group[0].tablet or group[0].name for group in identical for sample in group}
    return [
        replace(sample, tablet=tablets[sample.name])
        if sample.name in tablets and not sample.tablet
        else sample
        for sample in samples
    ]


def open_dataset(path: StrPath, options: DatasetOptions = DatasetOptions()) -> Dataset:  # noqa: B008 (frozen)
    """Open a dataset of labelled photos, without decoding any.

    Args:
        path: A folder, a zip or a CSV file. A zip is read in place until the dataset is closed.
        options: What unknown class names mean, and how to split.

    Returns:
        The dataset, which is a context manager.

    Raises:
        DatasetError: The dataset cannot be read, or a label is missing, unknown or contradicted.

    Example:
        >>> with open_dataset("tablets.zip") as dataset:
        ...     splits = dataset.for_training()
    """
    with ExitStack() as resources:
        samples, notes = _read_samples(Path(path), Vocabulary(options), resources)
        return Dataset(str(path), samples, notes, options, resources)


def _read_samples(path: Path, vocabulary: Vocabulary, resources: ExitStack) -> _SamplesAndNotes:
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
        sheet = read_sheet(DiskFile(str(path), (path.name,), path.absolute()))
        lookup = PhotoLookup(path.parent, lambda: list_folder(path.parent))
        return read_table(sheet, lookup, vocabulary), _encoding_notes(sheet)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise DatasetError(f"{path} is a workbook: save it as CSV UTF-8")
    listing = list_zip(path, resources)
    return _read_listing(listing, PhotoLookup(None, lambda: listing), vocabulary)


def _read_listing(listing: Listing, lookup: PhotoLookup, vocabulary: Vocabulary) -> _SamplesAndNotes:
    """CSV files that list every photo say more than folders can, so they come first."""
    if not listing.photos:
        raise DatasetError(f"{listing.name} holds no photo: give the folder or zip that has them")
    tables, failures, encoding_notes = _read_tables(listing, lookup, vocabulary)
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
            raise DatasetError(f"{first_few(tables)} list the same photos: give the path of one") from None
        notes = [f"Left out, not in {first_few(tables)}: {first_few(unlisted)}."] if unlisted else []
        return listed, notes + encoding_notes

    if any(sample.name not in names for sample in samples) or overlapping:
        unused = [table.name for table in listing.tables]
        notes += [f"Labels are from the folders, not from {first_few(unused)}."] if unused else []
        return samples, notes + encoding_notes
    return _joined(listed, samples), [*notes, f"Labels are from {first_few(tables)}.", *encoding_notes]


def _read_tables(
    listing: Listing, lookup: PhotoLookup, vocabulary: Vocabulary
) -> tuple[dict[str, list[Sample]], list[DatasetError], list[str]]:
    """The samples of each CSV that labels photos, the errors of the others, and notes on encodings."""
    tables, failures, notes = {}, [], []
    for table in listing.tables:
        try:
            sheet = read_sheet(table)
            notes += _encoding_notes(sheet)
            tables[table.name] = _in_named_split(table, _read_labels(sheet, lookup, vocabulary))
        except DatasetError as error:  # The CSV may be about something else.
            failures.append(error)
    return tables, failures, notes


def _encoding_notes(sheet: Sheet) -> list[str]:
    """A wrong guess that raises nothing may still garble a tablet's id or a group's name."""
    return [f"{sheet.encoding_note}."] if sheet.encoding_note else []


def _read_labels(sheet: Sheet, lookup: PhotoLookup, vocabulary: Vocabulary) -> list[Sample]:
    """A file of predictions left beside the photos has labels too, but they may be stale."""
    samples = read_table(sheet, lookup, vocabulary)
    if samples[0].groups.keys() >= _PREDICTION_COLUMNS:
        raise DatasetError(f"{sheet.file.name} holds a model's predictions: to use its labels, give its path")
    return samples


def _in_named_split(table: DatasetFile, samples: list[Sample]) -> list[Sample]:
    """Rows of train.csv, or of test/labels.csv, are in that split unless they say otherwise."""
    names = (*words(table.parts[-1].rpartition(".")[0]), *table.parts[-2:-1])
    split = next(filter(None, map(split_named, names)), None)
    return [replace(sample, split=sample.split or split) for sample in samples]


def _joined(listed: list[Sample], from_folders: list[Sample]) -> list[Sample]:
    """The CSV's samples, with what only the folders tell. The two must agree on what is defective."""
    by_name = {sample.name: sample for sample in from_folders}
    pairs = [(row, by_name.get(row.name, row)) for row in listed]
    if conflicts := [row.name for row, placed in pairs if row.defective != placed.defective]:
        raise DatasetError(
            f"the CSV and the folders give two labels to {first_few(conflicts)}: "
            "mend one, or give the CSV's path"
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
