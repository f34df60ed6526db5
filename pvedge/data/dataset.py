"""Opening a dataset, and choosing its photos for a job."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.data.copies import check_trainable, contradictions, identical_files, leaks, shared
from pvedge.data.names import Vocabulary
from pvedge.data.reading import read_samples
from pvedge.data.samples import NORMAL, SPLITS, DatasetOptions, Sample, Split, Splits, some
from pvedge.data.splitting import linked_groups, make_split
from pvedge.data.tablets import own_name
from pvedge.errors import DatasetError


class Dataset:
    """Labelled photos. `notes` hold what the user should hear of: photos left out, copies across splits."""

    def __init__(
        self,
        name: str,
        samples: Sequence[Sample],
        notes: Sequence[str],
        options: DatasetOptions,
        resources: ExitStack,
    ) -> None:
        self._identical = identical_files(samples)
        if disagreeing := contradictions(self._identical):
            raise DatasetError(
                f"the same image has two labels: {some(disagreeing)}; delete the wrong one "
                "(a CSV can give one photo several defect kinds)"
            )
        self._leaked: set[str] = set()
        if not options.resplit:
            copies, on_copies = leaks(self._identical, "The same image is")
            tablets, on_tablets = leaks(shared([samples], lambda sample: sample.tablet), "One tablet is")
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
        self._resources.close()

    def for_training(self) -> Splits:
        """Train and val, each with both classes, and a test part if there is or can be one."""
        for defective, word in ((False, "normal"), (True, "defective")):
            if not any(sample.defective == defective for sample in self.samples):
                raise DatasetError(
                    f"{self.name} has no {word} photo, and a classifier needs both classes: add some"
                    + (", or learn from good photos alone with `pvedge teach`" if defective else "")
                )
        return check_trainable(self._splits())

    def held_out(self, split: Split | None = None) -> tuple[Sample, ...]:
        """The photos to measure on: `split`, or by default the most held-out one that there is.

        A dataset without splits is taken whole, as it is when the user points at one split's folder.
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
        """The photos that are neither in a given test split, nor the same file or tablet as one that is."""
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
            unsplit = some(sample.name for sample in pool if sample.split is None)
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
    """Open a folder, a zip or a CSV. No photo is decoded, and a zip is read in place until `close`."""
    with ExitStack() as resources:
        samples, notes = read_samples(Path(path), Vocabulary(options), resources)
        return Dataset(str(path), samples, notes, options, resources)
