"""A classifier's labels, and the targets that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvedge.data import DEFECTIVE, NORMAL, DatasetOptions, Sample
from pvedge.data.names import Vocabulary, normalise_name
from pvedge.errors import PvedgeError


@dataclass(frozen=True)
class Labels:
    """The network's outputs, "normal" first."""

    names: tuple[str, ...]
    multi_label: bool

    @classmethod
    def of(cls, samples: Sequence[Sample], *, with_kinds: bool) -> "Labels":
        """The labels that the training photos can teach."""
        if not with_kinds:
            return cls((NORMAL, DEFECTIVE), multi_label=False)
        kinds = sorted({label for sample in samples for label in sample.labels} - {NORMAL})
        return cls((NORMAL, *kinds), any(len(sample.labels) > 1 for sample in samples))

    def targets(self, samples: Sequence[Sample]) -> NDArray[np.bool_]:
        """Samples x labels. A defect of a kind that has no output is still not normal."""
        if self.names == (NORMAL, DEFECTIVE):
            return np.array([(not sample.defective, sample.defective) for sample in samples])
        return np.array([[name in sample.labels for name in self.names] for sample in samples])


def checkpoint_labels(classes: Sequence[str]) -> tuple[str, ...]:
    """pvedge's labels for a checkpoint's classes, in the checkpoint's order."""
    names = classes.split(",") if isinstance(classes, str) else classes
    vocabulary = Vocabulary(DatasetOptions())
    labels = tuple(vocabulary.label(name) or normalise_name(name) for name in names)
    if NORMAL not in labels or len(labels) < 2 or len(set(labels)) < len(labels) or "" in labels:
        raise PvedgeError(
            f"cannot use the classes {','.join(names)!r}: name each output once, in the checkpoint's order, "
            "and call the good one normal; the paper's code has defective,normal"
        )
    return labels
