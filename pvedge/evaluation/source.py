"""A dataset, and the part of it that is inspected."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pvedge.data import Dataset, DatasetOptions, Sample
from pvedge.data.samples import SPLITS, some
from pvedge.errors import DatasetError

EVERY_SPLIT = "all"


def names(given: Sequence[str]) -> tuple[str, ...]:
    """One name or several. A string is a sequence too, of letters."""
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True)
class Data:
    """Enough to name the photos, and to open them again for a report."""

    path: str
    options: DatasetOptions
    split: str | None
    notes: tuple[str, ...]

    @classmethod
    def take(
        cls, dataset: Dataset, options: DatasetOptions, split: str | None
    ) -> tuple["Data", tuple[Sample, ...]]:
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
            notes += (f"In no split, so measured only with --split {EVERY_SPLIT}: {some(unsplit)}.",)
        return cls(dataset.name, options, splits.pop() if len(splits) == 1 else None, notes), samples

    def __str__(self) -> str:
        return self._with_split(self.path)

    @property
    def short_name(self) -> str:
        """Without the folders above it, and fit to store whatever bytes the name holds."""
        return self._with_split(Path(self.path).resolve().name).encode(errors="replace").decode()

    def relative(self, sample: Sample) -> str:
        """The photo's name within the dataset."""
        roots = (
            f"{root}{slash}" for root in (Path(self.path), Path(self.path).parent) for slash in ("/", os.sep)
        )
        return sample.name.removeprefix(next(filter(sample.name.startswith, roots), ""))

    def _with_split(self, name: str) -> str:
        return f"{name} ({self.split})" if self.split else name
