"""The split of a dataset that is evaluated, and the columns by which its results are broken down."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pvedge.data import Dataset, DatasetOptions, Sample
from pvedge.data.samples import SPLITS, first_few
from pvedge.errors import DatasetError
from pvedge.evaluation.observation import joined

EVERY_SPLIT = "all"

LABEL = "label"
_MOST_VALUES = 50  # A column with more holds ids or remarks, and is shown only when asked for.


def names(given: Sequence[str]) -> tuple[str, ...]:
    """One name or several. A string is a sequence too, of letters."""
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class DatasetSplit:
    """The split of a dataset that a run used: enough to name its photos, and to reopen them for a report."""

    path: str
    options: DatasetOptions
    split: str | None
    notes: tuple[str, ...]

    @classmethod
    def take(
        cls, dataset: Dataset, options: DatasetOptions, split: str | None
    ) -> tuple["DatasetSplit", tuple[Sample, ...]]:
        """The photos of `split`: by default the most held-out one, and all when there are no splits."""
        if split not in (None, EVERY_SPLIT, *SPLITS):
            raise DatasetError(f"there is no split {split!r}: choose {', '.join(SPLITS)} or {EVERY_SPLIT}")
        named = next((each for each in SPLITS if each == split), None)
        samples = dataset.samples if split == EVERY_SPLIT else dataset.held_out(named)
        if not samples:
            raise DatasetError(f"every {split} photo of {dataset.name} is in another split too: add others")
        splits = {sample.split for sample in samples}
        notes = dataset.notes
        unsplit = [sample.name for sample in dataset.samples if sample.split is None]
        if unsplit and split is None and None not in splits:
            notes += (f"In no split, so measured only with --split {EVERY_SPLIT}: {first_few(unsplit)}.",)
        return cls(dataset.name, options, splits.pop() if len(splits) == 1 else None, notes), samples

    def __str__(self) -> str:
        return self._with_split(self.path)

    @property
    def short_name(self) -> str:
        """The dataset's base name and split, as valid UTF-8."""
        return self._with_split(Path(self.path).resolve().name).encode(errors="replace").decode()

    def relative(self, sample: Sample) -> str:
        """The photo's name within the dataset."""
        roots = (
            f"{root}{slash}" for root in (Path(self.path), Path(self.path).parent) for slash in ("/", os.sep)
        )
        return sample.name.removeprefix(next(filter(sample.name.startswith, roots), ""))

    def _with_split(self, name: str) -> str:
        return f"{name} ({self.split})" if self.split else name


def groups_of(sample: Sample) -> Mapping[str, str]:
    return {LABEL: joined(sample.labels), **sample.groups}


def check_columns(asked: Sequence[str], samples: Sequence[Sample]) -> None:
    known = list(_values(samples))
    if unknown := [name for name in asked if name.casefold() not in map(str.casefold, known)]:
        raise DatasetError(
            f"the data has no column {unknown[0]!r} to break down by: choose {', '.join(known)}"
        )


def choose_columns(asked: Sequence[str], samples: Sequence[Sample]) -> tuple[str, ...]:
    """The columns `asked` for, and those that tell more than whether a photo is defective."""
    wanted = {name.casefold() for name in asked}
    told = [_partition([sample.defective for sample in samples])]
    chosen = []
    for name, values in _values(samples).items():
        partition = _partition(values)
        if name.casefold() in wanted or (1 < len(set(values)) <= _MOST_VALUES and partition not in told):
            chosen.append(name)
            told.append(partition)
    return tuple(chosen)


def _values(samples: Sequence[Sample]) -> dict[str, list[str]]:
    columns: defaultdict[str, list[str]] = defaultdict(lambda: [""] * len(samples))
    for index, sample in enumerate(samples):
        for name, value in groups_of(sample).items():
            columns[name][index] = value
    return columns


def _partition(values: Sequence[object]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]
