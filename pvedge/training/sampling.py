"""Which examples an epoch shows, and in what order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.imaging import Pixels
from pvedge.training.augmentation import VERSIONS, Augmentation
from pvedge.training.examples import CropDataset

# An item is VERSIONS * (round * examples + index) + version. Version 0 is the crop without augmentation.
Items = NDArray[np.intp]

# Keeps the streams of one seed apart.
_VARIANTS, _ORDER = range(1, 3)


@dataclass(frozen=True, eq=False)
class BatchSampler:
    """The training batches. They follow from seed and epoch alone, so a resumed run sees the same."""

    examples: CropDataset
    batch_size: int
    seed: int
    even: bool
    rounds: int = 1
    """How many epochs pass before one shows the same variants again."""

    @property
    def steps_per_epoch(self) -> int:
        # A last batch of one joins the batch before it: batch normalisation cannot train on one.
        return max(1, math.ceil((VERSIONS * len(self.examples) - 1) / self.batch_size))

    def batches(self, epoch: int) -> list[Items]:
        rng = np.random.default_rng([self.seed, _ORDER, epoch])
        targets = self.examples.targets.repeat(VERSIONS, axis=0)
        items = np.concatenate(list(_evenly(targets, rng))) if self.even else np.arange(len(targets))
        items += epoch % self.rounds * len(targets)
        return np.split(rng.permutation(items), self.batch_size * np.arange(1, self.steps_per_epoch))

    def load(self, items: Items) -> tuple[Pixels, NDArray[np.bool_]]:
        """The crops and targets of a batch."""
        indices = items // VERSIONS % len(self.examples)
        crops = self.examples.crops(indices)
        for row in np.flatnonzero(items % VERSIONS):
            variant = Augmentation.draw(np.random.default_rng([self.seed, _VARIANTS, items[row]]))
            crops[row] = variant.apply(crops[row])
        return crops, self.examples.targets[indices]


def _evenly(targets: NDArray[np.bool_], rng: np.random.Generator) -> Iterator[Items]:
    """As many items as there are rows: half normal, and the other half even between the kinds of defect.

    The halves are what 0.40 was chosen on. No item repeats before its whole class has been drawn.
    """
    normal, *kinds = (np.flatnonzero(column) for column in targets.T if column.any())
    defects = len(targets) // 2
    yield np.resize(rng.permutation(normal), len(targets) - defects)
    for place, kind in enumerate(rng.permutation(len(kinds))):
        yield np.resize(rng.permutation(kinds[kind]), (defects + place) // len(kinds))
