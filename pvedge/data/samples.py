"""What a dataset is made of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pvedge.data.entries import Entry

NORMAL = "normal"
DEFECTIVE = "defective"

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")  # From the least held out to the most.


@dataclass(frozen=True)
class DatasetOptions:
    """The user's answers: folder or label names that mean each class, and whether to split afresh."""

    normal: tuple[str, ...] = ()
    defective: tuple[str, ...] = ()
    resplit: bool = False
    seed: int = 7


@dataclass(frozen=True)
class Sample:
    """One labelled photo."""

    entry: Entry
    labels: tuple[str, ...]  # ("normal",), ("defective",), or one or more defect kinds.
    split: Split | None = None
    tablet: str | None = None  # Shared by the photos of one tablet; None when nothing tells.
    groups: Mapping[str, str] = field(default_factory=dict, hash=False)  # What results break down by.

    @property
    def name(self) -> str:
        """The photo's path, through the zip if there is one. Unique in its dataset."""
        return self.entry.name

    @property
    def defective(self) -> bool:
        return self.labels != (NORMAL,)

    def read(self) -> bytes:
        """The file's bytes, or a PhotoError. Safe on any thread."""
        return self.entry.read()


@dataclass(frozen=True)
class Splits:
    """Parts that share no image and no tablet. `notes` say what was done to them, for the user to read."""

    train: tuple[Sample, ...]
    val: tuple[Sample, ...]
    test: tuple[Sample, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: Iterable[Sample], notes: Iterable[str]) -> "Splits":
        listed = list(samples)
        train, val, test = (tuple(each for each in listed if each.split == split) for split in SPLITS)
        return cls(train, val, test, tuple(notes))


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a one-line message."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
