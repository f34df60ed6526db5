"""K-fold scoring: each tablet of a batch against a memory bank that was built without it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from pvedge._internal.parallel import ordered_map
from pvedge.backends.onnx_runtime import open_session
from pvedge.teaching.features import Features, Floats, Mask
from pvedge.teaching.graphs import comparison_graph
from pvedge.teaching.memory_bank import memory_bank

_FOLDS = 6


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A row for each tablet of the batch."""

    cells: Floats
    """The distance of each cell of its crop."""
    components: Floats
    """The distances of its worst cells, of its whole face, and of its traits of colour and area."""

    def distances(self, weights: Floats) -> Floats:
        """Each tablet's largest weighted component, from which the graph makes its score."""
        return np.asarray((self.components * weights).max(axis=1))


def cross_validate(
    features: Features, members: Mask, groups: NDArray[np.intp], threads: int | None
) -> HeldOut:
    """Only `members` enter a bank, and tablets of one group are held out together.

    Each fold's bank is built afresh. Dropping a tablet's entries would leave it in the whitening.
    """
    session = open_session(comparison_graph(features), threads=1)
    folds = np.searchsorted(np.unique(groups[members]), groups) % _FOLDS

    def compare(fold: int) -> dict[int, list[Floats]]:
        bank, compared = memory_bank(features, members & (folds != fold)), {}
        for index in np.flatnonzero(folds == fold).tolist():
            inputs = {name: each.astype(np.float32) for name, each in features.tablets[index].outputs.items()}
            compared[index] = session.run(None, inputs | bank)
        return compared

    outputs = {}
    with threadpool_limits(1, "blas"):  # The folds use the cores; BLAS's own threads would only fight them.
        for compared in ordered_map(compare, set(folds.tolist()), threads):
            outputs.update(compared)
    cells, components = map(np.concatenate, zip(*(outputs[index] for index in sorted(outputs)), strict=True))
    return HeldOut(cells.reshape(-1, *features.grid), components)
