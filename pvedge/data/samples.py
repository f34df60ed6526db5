"""What a dataset is made of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pvedge.data.files import DatasetFile

NORMAL = "normal"
DEFECTIVE = "defective"

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")  # From the least held out to the most.


@dataclass(frozen=True)
class DatasetOptions:
    """How to interpret and split a dataset.

    Args:
        normal: Further folder names or labels that mean good tablets.
        defective: Further folder names or labels that mean defective tablets.
        resplit: Pool the dataset's own splits and split afresh.
        seed: The seed of any split that pvedge makes.

    Example:
        >>> options = DatasetOptions(normal=("0",), defective=("1",))
    """

    normal: tuple[str, ...] = ()
    defective: tuple[str, ...] = ()
    resplit: bool = False
    seed: int = 7


@dataclass(frozen=True)
class Sample:
    """One labelled photo.

    Attributes:
        entry: Its file, on disk or in a zip.
        labels: ("normal",), ("defective",), or one or more defect kinds.
        split: "train", "val", "test", or None if it is in no split.
        tablet: An id that the photos of one tablet share, or None if it is unknown.
        groups: Its subfolder or other CSV columns, by which results are broken down.

    Example:
        >>> defective = [sample.name for sample in dataset.samples if sample.defective]
    """

    entry: DatasetFile
    labels: tuple[str, ...]
    split: Split | None = None
    tablet: str | None = None
    groups: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def name(self) -> str:
        """The photo's path, through the zip if there is one. Unique in its dataset."""
        return self.entry.name

    @property
    def defective(self) -> bool:
        """Whether it has any label other than "normal"."""
        return self.labels != (NORMAL,)

    def read(self) -> bytes:
        """Read the photo's file. Safe on any thread.

        Returns:
            The file's bytes.

        Raises:
            PhotoError: The file is gone, unreadable or too large.

        Example:
            >>> pixels = pvedge.read_image(sample.read())
        """
        return self.entry.read()


@dataclass(frozen=True)
class Splits:
    """Train, val and test sets that share no image and no tablet.

    Attributes:
        train: The samples to train on.
        val: The samples that choose the epoch and the threshold.
        test: The samples kept for measuring. It may be empty.
        notes: Messages for the user on how the splits were made.

    Example:
        >>> splits = dataset.for_training()
        >>> len(splits.train), len(splits.val), len(splits.test)
    """

    train: tuple[Sample, ...]
    val: tuple[Sample, ...]
    test: tuple[Sample, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: Iterable[Sample], notes: Iterable[str]) -> "Splits":
        """Group samples by their `split`.

        Args:
            samples: The samples. Those in no split are dropped.
            notes: Messages for the user.

        Returns:
            The splits.

        Example:
            >>> splits = Splits.of(dataset.samples, dataset.notes)
        """
        listed = list(samples)
        train, val, test = (tuple(each for each in listed if each.split == split) for split in SPLITS)
        return cls(train, val, test, tuple(notes))


def first_few(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a one-line message."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
